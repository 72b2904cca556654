"""Reads and writes a learnt section: a heading, and one entry on each line after it."""

from collections.abc import Sequence
from dataclasses import replace

from epic.core.prompt import Prompt, Section
from epic.operators.genome import HINTS, RULES
from epic.operators.passages import may_part
from epic.operators.words.guards import placeholders

_HEADINGS = {RULES: "Rules:", HINTS: "Typical words:"}
_BULLET = "\n- "


def kind_of(name: str) -> str:
    """Return RULES or HINTS for the name of a learnt section, such as `explore.rules`, and "" for others."""
    kind = name.rpartition(".")[2]
    return kind if kind in _HEADINGS else ""


def entries(prompt: Prompt, name: str) -> list[str]:
    """Return the entries of the learnt section with this name. A prompt that lacks the section has none."""
    return [entry for s in prompt.sections if s.name == name for entry in s.text.split(_BULLET)[1:]]


def learnt(prompt: Prompt) -> dict[str, list[str]]:
    """Return the entries of each learnt section, by its name."""
    return {s.name: entries(prompt, s.name) for s in prompt.sections if kind_of(s.name)}


def with_entries(prompt: Prompt, name: str, new: Sequence[str]) -> Prompt:
    """Return the prompt with these entries in the named section. With no entries, the section is removed."""
    text = _BULLET.join([_HEADINGS[kind_of(name)], *dict.fromkeys(new)])
    if not new:
        return replace(prompt, sections=tuple(s for s in prompt.sections if s.name != name))
    if any(section.name == name for section in prompt.sections):
        return prompt.with_text(name, text)
    index, beside = _position(prompt, name.removesuffix(kind_of(name)))
    section = Section(name, text, place=beside.place if beside and beside.place != "reply" else None)
    return replace(prompt, sections=(*prompt.sections[:index], section, *prompt.sections[index:]))


def without_learnt(prompt: Prompt) -> Prompt:
    """Return the prompt with no learnt section."""
    return replace(prompt, sections=tuple(s for s in prompt.sections if not kind_of(s.name)))


def with_learnt(prompt: Prompt, donor: Prompt) -> Prompt:
    """Return the prompt with the donor's learnt entries."""
    for name, own in learnt(donor).items():
        prompt = with_entries(prompt, name, own)
    return prompt


def _position(prompt: Prompt, prefix: str) -> tuple[int, Section | None]:
    """Return where a new list goes, and the section whose place it shares.

    It goes before the first placeholder, so that every item's request shares it as a cached prefix.
    It never parts an input from its caption or from the marks around it.
    """
    own = [index for index, section in enumerate(prompt.sections) if section.name.startswith(prefix)]
    if not own:
        return len(prompt.sections), None
    sections = [prompt.sections[index] for index in own]
    texts = [section.text for section in sections]
    at = next((n for n, s in enumerate(sections) if placeholders(s.text) or s.place == "reply"), len(own))
    while 0 < at < len(own) and not may_part("\n\n".join(texts[:at]), "\n\n".join(texts[at:])):
        at -= 1
    if not at:
        return own[0], sections[0]
    return own[at - 1] + 1, sections[at - 1]
