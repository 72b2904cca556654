"""Turns a prompt and one item's values into what is sent."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from epic.core.calls import Message, Request
from epic.core.prompt import Demonstration, Place, Prompt, Section

PLACEHOLDER = re.compile(r"\{(\w+)\}")
COLUMN = re.compile(r"\{(\{[^{}]*\}|\w[^{}\n\"':,]*)\}")
"""A placeholder in a user's own prompt, which may hold spaces. `{{text}}` stands for `{text}`."""


class Rendered(NamedTuple):
    messages: tuple[Message, ...]
    prefill: str


def mode_of(section: Section) -> str:
    """The mode that a name such as `request:infill` keeps its section to, or ""."""
    return section.name.partition(":")[2]


def sections_for(prompt: Prompt, mode: str) -> Iterator[Section]:
    return (section for section in prompt.sections if mode_of(section) in ("", mode))


def slots(section: Section, placeholder: re.Pattern[str] = PLACEHOLDER) -> list[str]:
    """The names of the section's placeholders."""
    return [name for name in placeholder.findall(section.text) if not name.startswith("{")]


def place_of(section: Section) -> Place:
    is_role = section.name.partition(":")[0].rpartition(".")[2] == "role" and not slots(section)
    return section.place or ("system" if is_role else "user")


def without_reply_start(prompt: Prompt) -> Prompt:
    """For a model whose reply cannot be started: those sections end the user's text."""
    ordered = sorted(prompt.sections, key=lambda section: section.place == "reply")
    return replace(
        prompt, sections=tuple(replace(s, place="user") if s.place == "reply" else s for s in ordered)
    )


def messages(prompt: Prompt, mode: str, values: Mapping[str, str]) -> tuple[Message, ...]:
    """The messages alone, for a caller that starts the reply itself."""
    return render(prompt, values, mode=mode, prefill=False).messages


def render(
    prompt: Prompt,
    values: Mapping[str, str],
    *,
    mode: str = "",
    prefill: bool,
    item: str = "",
    placeholder: re.Pattern[str] = PLACEHOLDER,
    hidden: Collection[Demonstration] = (),
    keep_empty: bool = False,
) -> Rendered:
    """The messages and the start of the reply.

    A worked example repeats the prompt from its first placeholder on, and adds its answer. It is never shown
    to its own `item`, nor if it is `hidden`. Without `prefill`, the sections that would start the reply end
    the user's text. With `keep_empty`, a section whose values are empty keeps its blank lines, as it would in
    a template that is filled in as a whole.
    """
    laid_out = prompt if prefill else without_reply_start(prompt)
    sections = [replace(section, place=place_of(section)) for section in sections_for(laid_out, mode)]
    chat = sorted((s for s in sections if s.place != "system"), key=lambda section: section.place == "reply")
    first = next((n for n, section in enumerate(chat) if slots(section, placeholder)), len(chat))
    opening, repeated = chat[:first], chat[first:]

    def filled(part: Sequence[Section], place: Place, given: Mapping[str, str]) -> list[str]:
        texts = [(s, _fill_section(s, given, placeholder)) for s in part if s.place == place]
        return [text for s, text in texts if text or (keep_empty and s.text.strip())]

    user, reply = filled(opening, "user", values), filled(opening, "reply", values)
    turns: list[Message] = []
    examples = shown_examples(prompt, values, item, hidden)
    inline = bool(examples) and dict(prompt.settings).get("example_style") == "inline"
    asks_in_reply = bool(repeated) and repeated[0].place == "reply"
    for example in examples:
        asked, started = (filled(repeated, place, dict(example.values)) for place in ("user", "reply"))
        if inline:
            start = "\n".join([*asked, *started])
            cued = bool(started) or not slots(repeated[-1], placeholder) if repeated else False
            (reply if asks_in_reply else user).append(_answered(start if cued else f"{start}\n", example))
        else:
            said = _answered("\n".join([*reply, *started]), example)
            turns += [Message("user", "\n\n".join([*user, *asked])), Message("assistant", said)]
            user = user if asks_in_reply else []
    asked, started = (filled(repeated, place, values) for place in ("user", "reply"))
    if inline:  # The item must look like the examples before it.
        asked, started = (["\n".join(texts)] if texts else [] for texts in (asked, started))
    system = "\n\n".join(filled(sections, "system", values))
    return Rendered(
        (
            *([Message("system", system)] if system else []),
            *turns,
            Message("user", "\n\n".join(user + asked)),
        ),
        ("\n\n" if inline else "\n").join(reply + started),
    )


def request_for(prompt: Prompt, rendered: Rendered, max_tokens: int, seed: int = 0) -> Request:
    """The request, with the prompt's own decoding settings where it has any."""
    settings: dict[str, Any] = dict(prompt.settings)
    temperature = settings.get("temperature", 0.0)
    return Request(
        rendered.messages,
        settings.get("max_tokens", max_tokens),
        temperature,
        settings.get("samples", 1) if temperature else 1,
        seed if temperature else 0,
        rendered.prefill,
        (settings["stop"],) if settings.get("stop") else (),
        settings.get("reasoning_effort", ""),
    )


def shown_examples(
    prompt: Prompt, values: Mapping[str, str], item: str, hidden: Collection[Demonstration] = ()
) -> list[Demonstration]:
    """The first `shots` of the prompt's demonstrations, or those nearest to the item, the nearest last."""
    settings: dict[str, Any] = dict(prompt.settings)
    if not (shots := settings.get("shots", len(prompt.demonstrations))):
        return []
    pool: Sequence[Demonstration] = prompt.demonstrations
    nearest = settings.get("example_choice") == "nearest"
    if nearest and pool:
        from epic.operators.words.retrieval import by_similarity  # NumPy is slow to import.

        pool = by_similarity(prompt.demonstrations, values)
    others = [one for one in pool if one not in hidden and not _is_about(one, values, item)][:shots]
    return others[::-1] if nearest else others


def _is_about(example: Demonstration, values: Mapping[str, str], item: str) -> bool:
    return (bool(item) and example.item == item) or all(values.get(n) == text for n, text in example.values)


def fill(text: str, values: Mapping[str, str], placeholder: re.Pattern[str]) -> str:
    """Return the text with its placeholders filled in one pass, so that braces in a value stay plain text."""
    return placeholder.sub(lambda m: m[1] if m[1].startswith("{") else values.get(m[1], ""), text)


def _fill_section(section: Section, values: Mapping[str, str], placeholder: re.Pattern[str]) -> str:
    """The section's text, or "" if it has nothing to show."""
    # In a user's own prompt, an instruction may share its section with a column that is empty.
    names = [] if placeholder is COLUMN else slots(section, placeholder)
    if not section.text.strip() or (names and not any(values.get(name) for name in names)):
        return ""
    return fill(section.text, values, placeholder)


def _answered(start: str, example: Demonstration) -> str:
    joined = not start or start[-1].isspace() or example.answer[:1].isspace()
    return start + ("" if joined else " ") + example.answer
