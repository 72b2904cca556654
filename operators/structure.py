"""Changes to a template's sections and settings. They call no model.

A template may join several prompts, with names such as `initiation.role` and `improvement.role`.
Sections and settings with the same base name change together, so that fewer variants need measuring.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from random import Random

from epic.core.prompt import Prompt, Section, Value
from epic.core.registry import register
from epic.operators.examples import EXAMPLE_GENES, describe_examples
from epic.operators.words.guards import placeholders

_CLAUSE = re.compile(r"(?<=[.,;:])\s+|\n")
_FILLER = re.compile(r"\b(?:an?|the|this|these|please|just|only|very)\s+(?=\w)", re.IGNORECASE)


def base_name(name: str) -> str:
    """Return a section's or setting's name without the part that it belongs to."""
    return name.partition(".")[2] or name


def part(name: str) -> str:
    """Return which of the joined prompts a name belongs to, or "" in a template of one prompt."""
    return name.partition(".")[0] if "." in name else ""


def drop(prompt: Prompt, rng: Random) -> Prompt:
    """Remove a random section."""
    name = base_name(rng.choice(prompt.sections).name)
    return replace(prompt, sections=tuple(s for s in prompt.sections if base_name(s.name) != name))


def restore(original: Prompt, prompt: Prompt, rng: Random) -> Prompt:
    """Bring back a section that was dropped or reworded."""
    lost = [section for section in original.sections if section not in prompt.sections]
    name = base_name(rng.choice(lost).name) if lost else None
    for section in lost:
        if base_name(section.name) == name:
            prompt = with_section(prompt, section, original)
    return prompt


def with_section(prompt: Prompt, section: Section, order: Prompt) -> Prompt:
    """Replace the section with the same name, or else insert it after the one that it follows in `order`."""
    names = [s.name for s in prompt.sections]
    if section.name in names:
        return replace(
            prompt, sections=tuple(section if s.name == section.name else s for s in prompt.sections)
        )
    earlier = [s.name for s in order.sections[: order.sections.index(section)] if s.name in names]
    at = names.index(earlier[-1]) + 1 if earlier else 0
    return replace(prompt, sections=(*prompt.sections[:at], section, *prompt.sections[at:]))


def reorder(prompt: Prompt, rng: Random) -> Prompt:
    """Move a random section to another position within its part."""
    moved = rng.choice(prompt.sections)
    rest = [section for section in prompt.sections if section != moved]
    beside = [index for index, section in enumerate(rest) if part(section.name) == part(moved.name)]
    if not beside:
        return prompt
    rest.insert(rng.choice([*beside, beside[-1] + 1]), moved)
    return replace(prompt, sections=tuple(rest))


def change_setting(choices: Mapping[str, Sequence[Value]], prompt: Prompt, rng: Random) -> Prompt:
    """Give one setting another of its choices. A number moves by at most two steps."""
    name, old = rng.choice([setting for setting in prompt.settings if base_name(setting[0]) in choices])
    others = [value for value in choices[base_name(name)] if value != old]
    if not isinstance(old, str):
        lower, higher = [v for v in others if float(v) < old], [v for v in others if float(v) > old]
        others = lower[-2:] + higher[:2]
    new = rng.choice(others)
    settings = ((n, new if base_name(n) == base_name(name) else value) for n, value in prompt.settings)
    return replace(prompt, settings=tuple(settings))


def redraw_settings(choices: Mapping[str, Sequence[Value]], prompt: Prompt, rng: Random) -> Prompt:
    """Redraw about a third of the settings from all their choices, since some only pay together."""
    names = dict.fromkeys(base_name(name) for name, _ in prompt.settings)
    new = {name: rng.choice(choices[name]) for name in names if name in choices and rng.random() < 1 / 3}
    return replace(prompt, settings=tuple((n, new.get(base_name(n), value)) for n, value in prompt.settings))


def shorten(prompt: Prompt, rng: Random) -> Prompt:
    """Cut one clause from a section, or its filler words."""
    section = rng.choice(prompt.sections)
    text, starts = section.text, [0, *(gap.end() for gap in _CLAUSE.finditer(section.text))]
    versions = [
        (text[:start] + text[end:]).strip().removesuffix(",")
        for start, end in zip(starts, [*starts[1:], len(text)], strict=True)
        if not re.search(r"[{`]", text[start:end])
    ]
    bare = _FILLER.sub("", text)
    if bare != text and placeholders(bare) == placeholders(text):
        versions.append(bare[:1].upper() + bare[1:])
    usable = [version for version in versions if version]
    return reworded(prompt, section, rng.choice(usable)) if usable else prompt


def reworded(prompt: Prompt, section: Section, text: str) -> Prompt:
    """Give a section a new text, and likewise its copies in the other parts."""
    for other in prompt.sections:
        if (base_name(other.name), other.text) == (base_name(section.name), section.text):
            prompt = prompt.with_text(other.name, text)
    return prompt


@register("crossover", "sections")
def cross(one: Prompt, other: Prompt, rng: Random) -> Prompt:
    """Take each section, or its absence, and each setting from either parent, in the first one's order."""
    theirs = dict(other.settings)
    names = [*(section.name for section in (*one.sections, *other.sections)), *theirs]
    taken = {name for name in dict.fromkeys(map(base_name, names)) if rng.random() < 0.5}
    present = {section.name for section in other.sections}
    child = replace(
        one,
        sections=tuple(s for s in one.sections if s.name in present or base_name(s.name) not in taken),
        settings=tuple(
            (name, theirs.get(name, value) if base_name(name) in taken else value)
            for name, value in one.settings
        ),
    )
    for section in other.sections:
        if base_name(section.name) in taken:
            child = with_section(child, section, other)
    return child


def differences(before: Prompt, after: Prompt) -> list[str]:
    """Return a short phrase for each difference between two prompts."""
    old, new = ({section.name: section.text for section in prompt.sections} for prompt in (before, after))
    was, now = dict(before.settings), dict(after.settings)
    steps = {
        name: f"{_shown(was[name])} -> {_shown(now[name])}"
        for name in now
        if name not in EXAMPLE_GENES and was.get(name, now[name]) != now[name]
    }
    found = []
    for name, step in steps.items():
        alike = all(steps.get(other) == step for other in was if base_name(other) == base_name(name))
        found.append(f"{base_name(name) if alike else name} {step}")
    found += [
        f"{name} {_shown(now[name])}"
        for name in now
        if name not in (*was, *EXAMPLE_GENES) and now[name] != ""
    ]
    found += [f"dropped {base_name(name)}" for name in old if name not in new]
    found += [f"added {base_name(name)}" for name in new if name not in old]
    for name in (name for name in new if old.get(name, new[name]) != new[name]):
        found.append(f"{'extended' if old[name] in new[name] else 'reworded'} {base_name(name)}")
    places = {section.name: section.place or "user" for section in before.sections}
    moved = (s for s in after.sections if (s.place or "user") != places.get(s.name, "user"))
    found += [f"{base_name(section.name)} as {section.place or 'user'} text" for section in moved]
    if before.demonstrations != after.demonstrations or any(was.get(n) != now.get(n) for n in EXAMPLE_GENES):
        found.append(describe_examples(after))
    reordered = [name for name in old if name in new] != [name for name in new if name in old]
    return list(dict.fromkeys(found)) + (["reordered"] if reordered else [])


def _shown(value: Value) -> str:
    return repr(value) if isinstance(value, str) and not value.isalnum() else str(value)
