"""A short name for a result, the same for results that a test would call equal."""

from collections.abc import Iterator
from itertools import islice
from numbers import Real
from typing import Any
from zlib import crc32

from epic.sandbox.builtins_snapshot import BUILTINS
from epic.sandbox.details import describe_value

globals()["__builtins__"] = BUILTINS

_MOST_ITEMS = 1_000


def digest_value(value: object) -> str:
    """None gives the empty string, since it is also what a function gives by doing nothing."""
    return "" if value is None else f"{crc32(_spelling(value).encode(errors='backslashreplace')):08x}"


def _spelling(value: Any) -> str:
    if isinstance(value, str):
        return repr(value)
    if isinstance(value, int):
        return hex(value)  # Decimal digits are slow to make, and limited in number.
    if isinstance(value, float | Real):
        return _real(float(value))
    if isinstance(value, dict):
        return "dict(" + ",".join(sorted(map(_spelling, value.items()))) + ")"
    if isinstance(value, set | frozenset):
        return "{" + ",".join(sorted(map(_spelling, value))) + "}"
    if isinstance(value, list | tuple):
        name = "list" if isinstance(value, list) else "tuple"
        return f"{name}{len(value)}({','.join(map(_spelling, value[:_MOST_ITEMS]))})"
    if isinstance(value, Iterator):
        return "lazy" + _spelling(list(islice(value, _MOST_ITEMS)))
    if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
        return _spelling(value.tolist())
    kind: Any = type(value)
    if kind.__repr__ is object.__repr__ and hasattr(value, "__dict__"):
        return f"{kind.__name__}{_spelling(vars(value))}"
    return repr(value) if isinstance(value, bytes) else describe_value(value)


def _real(number: float) -> str:
    """Rounding errors are ignored, and 2.0 is 2."""
    rounded = number if number.is_integer() else float(f"{round(number, 9):.8g}")
    return hex(int(rounded)) if rounded.is_integer() else repr(rounded)
