"""Finds a column's value in a row, however the name is spelt or nested, and writes the value as text."""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import lru_cache
from typing import Any

from epic.core.errors import InputError
from epic.datasets.files import encodable

MISSING: Any = object()
"""The value of a column that a row does not have."""


@dataclass(frozen=True, slots=True)
class Repeated:
    """Stands for the value of a column whose name the header has several times."""

    count: int


def folded(text: str) -> str:
    """The text without differences of case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """The same for all spellings of a column's name."""
    return folded(name.replace("_", " "))


def value_of(row: Mapping[str, Any], column: str, place: str = "The row") -> Any:
    """Return a column's value, or MISSING.

    A nested field is named by its path, as `fields.input` or `choices[0]`, or by its own name alone.
    Raises InputError, which begins with `place`, if the name fits several columns.
    """
    value = _member(row, column, place)
    steps = re.findall(r"[^.\[\]]+", column)
    if value is MISSING and len(steps) > 1:
        value = row
        for step in steps:
            value = _member(value, step, place)
    if value is not MISSING:
        return value
    nested = {path: one for path, one in paths(row) if column_key(path).endswith(f".{column_key(column)}")}
    if len(nested) > 1:
        raise InputError(f'{place}: "{column}" may mean {" or ".join(nested)}. Give the whole path.')
    return next(iter(nested.values()), MISSING)


def paths(row: Mapping[str, Any], parent: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the path and value of each field, at any depth of nested objects."""
    for name, value in row.items():
        yield f"{parent}{name}", value
        if isinstance(value, Mapping):
            yield from paths(value, f"{parent}{name}.")


def cell_text(value: Any) -> str:
    """Return a value as a prompt shows it: text as it is, an empty cell as "", and anything else as JSON."""
    if not isinstance(value, str | int | float | list | tuple | dict | None) and value is not MISSING:
        value = as_json(value)
    if isinstance(value, str):
        return encodable(value)
    if value is None or value is MISSING or value != value:  # pandas has NaN for an empty cell.
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return encodable(json.dumps(value, ensure_ascii=False, default=as_json))


def as_json(value: Any) -> Any:
    """Return what JSON can hold for a value that it cannot, such as a date or a NumPy array."""
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if type(value).__name__ in ("NAType", "NaTType"):  # These are pandas' other empty cells.
        return None
    if isinstance(value, datetime) and value.time() == time():  # A spreadsheet's dates are at midnight.
        return date.isoformat(value)
    return str(value)


def trimmed(cell: str) -> str:
    """Return a cell without its padding. A text of several lines keeps its first line's indent."""
    if "\n" not in cell.strip():
        return cell.strip()
    return re.sub(r"\A\s*\n", "", cell.rstrip())


def _member(value: Any, name: str, place: str) -> Any:
    if isinstance(value, list | tuple):
        if name.isdecimal():
            return value[int(name)] if int(name) < len(value) else MISSING
        members = [_member(one, name, place) for one in value]
        return [one for one in members if one is not MISSING] or MISSING
    if not isinstance(value, Mapping):
        return MISSING
    keys = [name] if name in value else [key for key in value if column_key(str(key)) == column_key(name)]
    found = value[keys[0]] if keys else MISSING
    count = found.count if isinstance(found, Repeated) else len(keys)
    if count > 1:
        raise InputError(f'{place}: {count} columns are named "{name}". Rename all but one.')
    return found
