"""Checks one prompt of a template file against what its job needs."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, TypeAdapter, ValidationError

from epic.core.errors import InputError
from epic.core.prompt import Demonstration, Place, Prompt, Section
from epic.runs.rendering import PLACEHOLDER, mode_of, sections_for, slots

FORMAT = 1
GENES: Mapping[str, Any] = {
    "shots": Annotated[int, Field(ge=0)],
    "example_choice": Literal["fixed", "nearest"],
    "example_style": Literal["turns", "inline"],
    "temperature": Annotated[float, Field(ge=0, le=2)],
    "samples": Annotated[int, Field(ge=1, le=128)],
    "max_tokens": Annotated[int, Field(ge=1)],
    "stop": str,
    "reasoning_effort": str,
}
"""The type of each setting that any prompt may have, for its worked examples and its decoding."""


@dataclass(frozen=True, slots=True)
class TemplateKind:
    """What one kind of prompt must and may hold."""

    required: Mapping[str, tuple[str, ...]]
    """Placeholders, for each mode in which the prompt is used."""
    optional: tuple[str, ...] | None
    """None allows any placeholder."""
    settings: Mapping[str, Any]
    """The settings that the prompt must have, with the type of each."""
    bundled: Path
    placeholder: re.Pattern[str] = PLACEHOLDER
    switches: tuple[str, ...] = ()
    """Further settings, each true or false, which a prompt may leave out."""

    def parse(self, name: str, table: Any, place: str) -> Prompt:
        """Return the prompt in the table called `name`, or raise an InputError that starts with `place`."""
        place = f"{place}, [{name}]"
        optional = ("layout", "demonstrations")
        require_names(table, ("sections", "settings", *optional), place, "table", self.bundled, optional)
        sections, settings = table["sections"], table["settings"]
        if not isinstance(sections, dict) or not all(isinstance(text, str) for text in sections.values()):
            raise InputError(f'{place}: write each section as name = "text", under [{name}.sections].')
        if not isinstance(settings, dict):
            raise InputError(f"{place}: write the settings under [{name}.settings].")
        layout = _layout(table.get("layout", {}), sections, place)
        prompt = Prompt(
            tuple(Section(key, text, place=layout.get(key)) for key, text in sections.items()),
            tuple(settings.items()),
            _demonstrations(table.get("demonstrations", []), place),
        )
        self._check_sections(prompt, place)
        self._check_settings(settings, place)
        return prompt

    def _check_sections(self, prompt: Prompt, place: str) -> None:
        if self.optional is None:
            return
        known = dict.fromkeys([*(name for names in self.required.values() for name in names), *self.optional])
        for section in prompt.sections:
            if mode_of(section) not in ("", *self.required):
                endings = " or ".join(f":{mode}" for mode in self.required)
                raise InputError(f'{place}: the name "{section.name}" may end only in {endings}.')
            if unknown := [name for name in slots(section, self.placeholder) if name not in known]:
                raise InputError(
                    f'{place}: section "{section.name}" has the unknown placeholder {{{unknown[0]}}}. '
                    f"This prompt has {', '.join(f'{{{name}}}' for name in known)}."
                )
        for mode, names in self.required.items():
            text = "".join(section.text for section in sections_for(prompt, mode))
            if missing := [name for name in names if f"{{{name}}}" not in text]:
                raise InputError(f"{place}: {{{missing[0]}}} is missing in {mode} mode. Put it in a section.")

    def _check_settings(self, settings: dict[str, Any], place: str) -> None:
        own = {name: value for name, value in settings.items() if name in self.settings or name not in GENES}
        require_names(own, (*self.settings, *self.switches), place, "setting", self.bundled, self.switches)
        types = {**GENES, **dict.fromkeys(self.switches, bool), **self.settings}
        for name, value in settings.items():
            try:
                _adapter(types[name]).validate_python(value, strict=True)
            except ValidationError as error:
                problem = error.errors()[0]["msg"].removeprefix("Input ")
                raise InputError(f"{place}: {name} {problem}, not {value!r}.") from None


def _layout(layout: Any, sections: Mapping[str, str], place: str) -> dict[str, Place]:
    if not isinstance(layout, dict) or any(where not in get_args(Place) for where in layout.values()):
        raise InputError(f'{place}: the layout gives a section the place "system", "user" or "reply".')
    if unknown := [name for name in layout if name not in sections]:
        raise InputError(f'{place}: the layout names "{unknown[0]}", which is no section. Remove that line.')
    return layout


def _demonstrations(tables: Any, place: str) -> tuple[Demonstration, ...]:
    try:
        found = tuple(
            Demonstration(table.get("item", ""), tuple(table["values"].items()), table["answer"])
            for table in tables
        )
        texts = (text for one in found for text in (one.item, one.answer, *dict(one.values).values()))
        if all(isinstance(text, str) for text in texts):
            return found
    except (AttributeError, KeyError, TypeError):
        pass
    raise InputError(f'{place}: a demonstration needs answer = "text", and values.PLACEHOLDER = "text".')


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def require_format(table: Mapping[str, Any], place: str) -> None:
    """Raise InputError unless the decoded file, which `place` names, is in this release's template format."""
    found = table.get("format")
    if found != FORMAT:
        newer = type(found) is int and found > FORMAT
        advice = "It needs a newer release of EPiC." if newer else f"Start it with `format = {FORMAT}`."
        raise InputError(f"{place} is not in template format {FORMAT}. {advice}")


def require_names(
    table: Any, names: tuple[str, ...], place: str, what: str, bundled: Path, optional: Collection[str] = ()
) -> None:
    """Raise InputError unless the table's keys are `names`, of which it may lack the `optional` ones.

    The message starts with `place`, calls a key a `what`, and points to the `bundled` file for a missing one.
    """
    found = list(table) if isinstance(table, dict) else []
    if unknown := [name for name in found if name not in names]:
        raise InputError(f'{place}: there is no {what} "{unknown[0]}". Choose from {", ".join(names)}.')
    if missing := [name for name in names if name not in found and name not in optional]:
        raise InputError(f'{place}: the {what} "{missing[0]}" is missing. Copy it from {bundled}.')
