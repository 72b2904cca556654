"""Template files: the TOML in which each job's prompts are read and saved."""

import json
import tomllib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cache, reduce
from pathlib import Path
from typing import Any, ClassVar, Self

import tomli_w

from epic.core.errors import InputError
from epic.core.prompt import Prompt
from epic.datasets.files import read_toml
from epic.runs.templates import FORMAT, TemplateKind, require_format, require_names

_TELLING_TABLES = {
    "code": "a template for writing code. Give it to `epic solve`",
    "initiation": "repair templates. Give it to `epic repair`",
    "edit": "prompts for bug reports. Use it with --issue or their --strategy",
    "prompt": "a prompt of your own. Give it to `epic tune` with --data",
}
"""A table that only one job's file has, and what to say if the file is given to another job."""


class TemplateFile(ABC):
    """One job's prompts. A subclass declares the file's schema, and holds the values that were read."""

    BUNDLED: ClassVar[Path]
    """The file that comes with EPiC."""
    KINDS: ClassVar[Mapping[str, TemplateKind]]
    """What each prompt must hold, by the name of its table."""
    OPTIONAL: ClassVar[tuple[str, ...]] = ()
    """The further names that a file may have, and the prompts that it may lack."""
    INHERITS: ClassVar = True
    """Whatever a file leaves out is taken from the bundled one."""

    @classmethod
    def load(cls, path: str | Path | None = None) -> Self:
        """Read the file at `path`, or the bundled one. Raises InputError, which names any mistake in it."""
        return cls.parse(read_toml(path or cls.BUNDLED), str(path or cls.BUNDLED))

    @classmethod
    def parse(cls, table: Mapping[str, Any], place: str) -> Self:
        """Check a file's decoded TOML and return its prompts. `place` names the file in an InputError."""
        require_format(table, place)
        for name, advice in _TELLING_TABLES.items():
            if name in table and name not in cls.KINDS:
                raise InputError(f"{place} holds {advice}.")
        if cls.INHERITS:
            table = {**_bundled(cls.BUNDLED), **table}
        names = tuple(dict.fromkeys(("format", *cls.KINDS, *cls.OPTIONAL)))
        require_names(table, names, place, "table", cls.BUNDLED, optional=cls.OPTIONAL)
        kinds = {name: kind for name, kind in cls.KINDS.items() if name in table}
        return cls._of(
            {name: kind.parse(name, table[name], place) for name, kind in kinds.items()}, table, place
        )

    @abstractmethod
    def to_toml(self) -> str:
        """Return the text of a file that `load` reads back as an equal value."""

    @classmethod
    @abstractmethod
    def _of(cls, prompts: dict[str, Prompt], table: Mapping[str, Any], place: str) -> Self:
        """Build the value from the checked prompts, and from whatever else the file's `table` has."""


def template_text(prompts: Mapping[str, Prompt], **more: Any) -> str:
    """Return the text of a template file.

    Args:
        prompts: The prompts, by the names of their tables.
        more: Further entries. A dict becomes a table and a list of dicts an array of tables, both after the
            prompts. Any other value goes at the top.
    """
    head, tables = [f"format = {FORMAT}\n"], []
    for name, prompt in prompts.items():
        tables.append(_table((name, "sections"), {one.name: one.text for one in prompt.sections}))
        layout = {one.name: one.place for one in prompt.sections if one.place}
        if layout:
            tables.append(_table((name, "layout"), layout))
        tables.append(_table((name, "settings"), dict(prompt.settings), multiline=False))
        for one in prompt.demonstrations:
            example = {"item": one.item, "answer": one.answer, "values": dict(one.values)}
            tables.append(_array_entry((name, "demonstrations"), example))
    for name, value in more.items():
        if isinstance(value, dict):
            tables.append(_table((name,), value))
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            tables += [_array_entry((name,), entry) for entry in value]
        else:  # tomli-w gives each item of a list its own line, which would push the prompts out of sight.
            head.append(f"{name} = {json.dumps(value, ensure_ascii=False)}\n")
    return "\n".join(["".join(head), *tables])


def _table(path: tuple[str, ...], values: dict[str, Any], *, multiline: bool = True) -> str:
    """A text of several lines is written as it reads, unless that would lose a carriage return."""
    nested = reduce(lambda inner, name: {name: inner}, reversed(path), values)
    plain, readable = tomli_w.dumps(nested), tomli_w.dumps(nested, multiline_strings=multiline)
    return readable if tomllib.loads(readable) == tomllib.loads(plain) else plain


def _array_entry(path: tuple[str, ...], values: dict[str, Any]) -> str:
    """tomli-w would put short entries in an inline array, to which a user cannot append a [[table]]."""
    heading, rest = _table(path, values).split("\n", 1)
    return f"[{heading}]\n{rest}"


@cache
def _bundled(path: Path) -> dict[str, Any]:
    return read_toml(path)
