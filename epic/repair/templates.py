"""The repair prompts as data: reading, checking and writing them."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, TypeAdapter, ValidationError

from epic.core.errors import InputError
from epic.core.prompt import Prompt, Section
from epic.datasets.files import read_toml

FORMAT = 1
BUNDLED = Path(__file__).with_name("templates.toml")
PLACEHOLDER = re.compile(r"\{(\w+)\}")

_SAMPLING = {
    "samples": Annotated[int, Field(ge=1, le=128)],
    "output_tokens": Annotated[int, Field(ge=1)],
    "temperature": Annotated[float, Field(ge=0, le=2)],
    "context_lines": Annotated[int, Field(ge=0)],
    "lead_lines": Annotated[int, Field(ge=0)],
    "show_faulty": Literal["auto", "always", "never"],
}
_FAILURE = {
    "failure_detail": Literal["error", "assertion", "full"],
    "failure_characters": Annotated[int, Field(ge=20)],
}
_HISTORY = {"history_tokens": Annotated[int, Field(ge=0)]}


@dataclass(frozen=True, slots=True)
class _Kind:
    required: tuple[str, ...]
    optional: tuple[str, ...]
    settings: Mapping[str, Any]


_KINDS = {
    "initiation": _Kind(
        ("code",), ("faulty", "failure", "example_code", "example_fix"), _SAMPLING | _FAILURE
    ),
    "improvement": _Kind(("code", "attempts"), ("faulty", "failure"), _SAMPLING | _FAILURE | _HISTORY),
    "multiplication": _Kind(("code", "patches"), ("faulty",), _SAMPLING | _HISTORY),
    "feedback": _Kind(("failure",), (), _FAILURE),
}


@dataclass(frozen=True, slots=True)
class Example:
    function: str
    buggy: str
    fixed: str


@dataclass(frozen=True, slots=True)
class Templates:
    prompts: Mapping[str, Prompt]
    examples: tuple[Example, ...]

    @classmethod
    def load(cls, path: str | Path | None = None) -> Self:
        """A prompt that the file leaves out is the bundled one."""
        bundled = read_toml(BUNDLED)
        return cls.parse(
            bundled | {"format": None} | read_toml(path) if path else bundled, str(path or BUNDLED)
        )

    @classmethod
    def parse(cls, table: Mapping[str, Any], place: str) -> Self:
        if table["format"] != FORMAT:
            newer = type(table["format"]) is int and table["format"] > FORMAT
            advice = "It needs a newer release of EPiC." if newer else f"Start it with `format = {FORMAT}`."
            raise InputError(f"{place} is not in template format {FORMAT}. {advice}")
        _require_names(table, ("format", *_KINDS, "examples"), place, "table")
        prompts = {kind: _prompt(kind, table[kind], f"{place}, [{kind}]") for kind in _KINDS}
        return cls(prompts, _examples(table["examples"], place))

    def example_for(self, function: str) -> Example | None:
        """The smallest example that is not about this function."""
        others = (e for e in self.examples if e.function.split(".")[-1] != function.split(".")[-1])
        return min(others, key=lambda example: len(example.buggy + example.fixed), default=None)

    def to_toml(self) -> str:
        parts = [f"format = {FORMAT}\n" + ("" if self.examples else "examples = []\n")]
        for kind, prompt in self.prompts.items():
            parts.append(_table(f"[{kind}.sections]", {s.name: s.text for s in prompt.sections}))
            parts.append(_table(f"[{kind}.settings]", dict(prompt.settings)))
        return "\n".join([*parts, *(_table("[[examples]]", asdict(example)) for example in self.examples)])


def sections_for(prompt: Prompt, mode: str) -> Iterator[Section]:
    """A name that ends in `:infill` or `:function` keeps a section to that mode."""
    other = ":infill" if mode == "function" else ":function"
    return (section for section in prompt.sections if not section.name.endswith(other))


def check(kind: str, prompt: Prompt, place: str) -> None:
    """Raise InputError unless the prompt can serve as this kind of prompt."""
    rules = _KINDS[kind]
    known = rules.required + rules.optional
    for section in prompt.sections:
        if section.name.partition(":")[2] not in ("", "infill", "function"):
            raise InputError(f'{place}: the name "{section.name}" may end only in :infill or :function.')
        if unknown := [name for name in PLACEHOLDER.findall(section.text) if name not in known]:
            raise InputError(
                f'{place}: section "{section.name}" has the unknown placeholder {{{unknown[0]}}}. '
                f"This prompt has {', '.join(f'{{{name}}}' for name in known)}."
            )
    for mode in ("infill", "function"):
        text = "".join(section.text for section in sections_for(prompt, mode))
        if missing := [name for name in rules.required if f"{{{name}}}" not in text]:
            raise InputError(f"{place}: {{{missing[0]}}} is missing in {mode} mode. Put it in a section.")
    _require_names(dict(prompt.settings), tuple(rules.settings), place, "setting")
    for name, value in prompt.settings:
        try:
            TypeAdapter(rules.settings[name]).validate_python(value, strict=True)
        except ValidationError as error:
            problem = error.errors()[0]["msg"].removeprefix("Input ")
            raise InputError(f"{place}: {name} {problem}, not {value!r}.") from None


def _prompt(kind: str, table: Any, place: str) -> Prompt:
    _require_names(table, ("sections", "settings"), place, "table")
    sections, settings = table["sections"], table["settings"]
    if not isinstance(sections, dict) or not all(isinstance(text, str) for text in sections.values()):
        raise InputError(f'{place}: write each section as name = "text", under [{kind}.sections].')
    if not isinstance(settings, dict):
        raise InputError(f"{place}: write the settings under [{kind}.settings].")
    prompt = Prompt(tuple(Section(*item) for item in sections.items()), tuple(settings.items()))
    check(kind, prompt, place)
    return prompt


def _examples(tables: Any, place: str) -> tuple[Example, ...]:
    if not isinstance(tables, list):
        raise InputError(f"{place}: write each example under [[examples]].")
    for number, table in enumerate(tables, 1):
        _require_names(table, ("function", "buggy", "fixed"), f"{place}, example {number}", "field")
        if not all(isinstance(text, str) for text in table.values()) or table["buggy"] == table["fixed"]:
            raise InputError(f"{place}, example {number}: give its name, and two different texts.")
    return tuple(Example(**table) for table in tables)


def _require_names(table: Any, names: tuple[str, ...], place: str, what: str) -> None:
    found = list(table) if isinstance(table, dict) else []
    if unknown := [name for name in found if name not in names]:
        raise InputError(f'{place}: there is no {what} "{unknown[0]}". Choose from {", ".join(names)}.')
    if missing := [name for name in names if name not in found]:
        raise InputError(f'{place}: the {what} "{missing[0]}" is missing. Copy it from {BUNDLED}.')


def _table(heading: str, values: Mapping[str, Any]) -> str:
    def spelt(value: object) -> str:
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")

    keys = (key if re.fullmatch(r"[A-Za-z_]+", key) else spelt(key) for key in values)
    return f"{heading}\n" + "".join(f"{k} = {spelt(v)}\n" for k, v in zip(keys, values.values(), strict=True))
