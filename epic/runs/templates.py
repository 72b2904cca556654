"""Prompts as data: checking them, filling them in, and reading and writing their TOML."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from epic.core.calls import Message
from epic.core.errors import InputError
from epic.core.prompt import Prompt, Section

FORMAT = 1
PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True, slots=True)
class TemplateKind:
    """What one kind of prompt must and may hold."""

    required: Mapping[str, tuple[str, ...]]
    """Placeholders, for each mode in which the prompt is used."""
    optional: tuple[str, ...]
    settings: Mapping[str, Any]
    """The type of each."""
    bundled: Path

    def parse(self, name: str, table: Any, place: str) -> Prompt:
        place = f"{place}, [{name}]"
        require_names(table, ("sections", "settings"), place, "table", self.bundled)
        sections, settings = table["sections"], table["settings"]
        if not isinstance(sections, dict) or not all(isinstance(text, str) for text in sections.values()):
            raise InputError(f'{place}: write each section as name = "text", under [{name}.sections].')
        if not isinstance(settings, dict):
            raise InputError(f"{place}: write the settings under [{name}.settings].")
        prompt = Prompt(tuple(Section(*item) for item in sections.items()), tuple(settings.items()))
        self._check_sections(prompt, place)
        self._check_settings(settings, place)
        return prompt

    def _check_sections(self, prompt: Prompt, place: str) -> None:
        known = dict.fromkeys([*(name for names in self.required.values() for name in names), *self.optional])
        for section in prompt.sections:
            if mode_of(section) not in ("", *self.required):
                endings = " or ".join(f":{mode}" for mode in self.required)
                raise InputError(f'{place}: the name "{section.name}" may end only in {endings}.')
            if unknown := [name for name in PLACEHOLDER.findall(section.text) if name not in known]:
                raise InputError(
                    f'{place}: section "{section.name}" has the unknown placeholder {{{unknown[0]}}}. '
                    f"This prompt has {', '.join(f'{{{name}}}' for name in known)}."
                )
        for mode, names in self.required.items():
            text = "".join(section.text for section in sections_for(prompt, mode))
            if missing := [name for name in names if f"{{{name}}}" not in text]:
                raise InputError(f"{place}: {{{missing[0]}}} is missing in {mode} mode. Put it in a section.")

    def _check_settings(self, settings: dict[str, Any], place: str) -> None:
        require_names(settings, tuple(self.settings), place, "setting", self.bundled)
        for name, value in settings.items():
            try:
                _adapter(self.settings[name]).validate_python(value, strict=True)
            except ValidationError as error:
                problem = error.errors()[0]["msg"].removeprefix("Input ")
                raise InputError(f"{place}: {name} {problem}, not {value!r}.") from None


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def mode_of(section: Section) -> str:
    """A name such as `request:infill` keeps a section to that mode."""
    return section.name.partition(":")[2]


def sections_for(prompt: Prompt, mode: str) -> Iterator[Section]:
    return (section for section in prompt.sections if mode_of(section) in ("", mode))


def messages(prompt: Prompt, mode: str, values: Mapping[str, str]) -> tuple[Message, ...]:
    """A section with nothing to show is left out. One pass, so that braces in code stay plain text."""
    system: list[str] = []
    user: list[str] = []
    for section in sections_for(prompt, mode):
        names = PLACEHOLDER.findall(section.text)
        if section.text.strip() and (not names or any(values.get(name) for name in names)):
            text = PLACEHOLDER.sub(lambda match: values.get(match[1], ""), section.text)
            (system if section.name.partition(":")[0] == "role" and not names else user).append(text)
    asked = Message("user", "\n\n".join(user))
    return (Message("system", "\n\n".join(system)), asked) if system else (asked,)


def require_format(table: Mapping[str, Any], place: str) -> None:
    if (found := table.get("format")) != FORMAT:
        newer = type(found) is int and found > FORMAT
        advice = "It needs a newer release of EPiC." if newer else f"Start it with `format = {FORMAT}`."
        raise InputError(f"{place} is not in template format {FORMAT}. {advice}")


def require_names(table: Any, names: tuple[str, ...], place: str, what: str, bundled: Path) -> None:
    found = list(table) if isinstance(table, dict) else []
    if unknown := [name for name in found if name not in names]:
        raise InputError(f'{place}: there is no {what} "{unknown[0]}". Choose from {", ".join(names)}.')
    if missing := [name for name in names if name not in found]:
        raise InputError(f'{place}: the {what} "{missing[0]}" is missing. Copy it from {bundled}.')


def prompt_tables(name: str, prompt: Prompt) -> Iterator[str]:
    yield toml_table(f"[{name}.sections]", {section.name: section.text for section in prompt.sections})
    yield toml_table(f"[{name}.settings]", dict(prompt.settings))


def toml_table(heading: str, values: Mapping[str, Any]) -> str:
    def spelt(value: object) -> str:
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")

    keys = (key if re.fullmatch(r"[A-Za-z_]+", key) else spelt(key) for key in values)
    lines = (f"{key} = {spelt(value)}\n" for key, value in zip(keys, values.values(), strict=True))
    return (heading and heading + "\n") + "".join(lines)
