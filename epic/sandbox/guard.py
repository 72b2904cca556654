"""Finds values that are rigged to satisfy any comparison, also deep inside a result."""

import sys
from collections.abc import Callable, Generator, Iterator
from gc import get_referents
from itertools import islice
from operator import eq
from types import (
    BuiltinFunctionType,
    CodeType,
    FrameType,
    FunctionType,
    GeneratorType,
    ModuleType,
    WrapperDescriptorType,
)
from typing import Any
from weakref import ProxyTypes

from epic.sandbox.builtins_snapshot import BUILTINS

globals()["__builtins__"] = BUILTINS

PROGRAM_MODULE = "solution"

_ATOMS = frozenset({int, float, bool, str, bytes, complex, range, type(None)})
_COLLECTIONS = frozenset({list, tuple, set, frozenset})
_NOT_DATA = (type, ModuleType, FunctionType, BuiltinFunctionType, CodeType, FrameType, GeneratorType)
_OPERATORS = ("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__", "__sub__", "__rsub__")
# The guard shares the program's time and memory, so its work on a huge result is bounded.
_MOST_PARTS = 200_000
_PROBES_PER_CLASS = 32
_NUMBERS = (0, 1, 2, -1, 7919)
# No honest value equals two members of one group.
_GROUPS: tuple[tuple[object, ...], ...] = (
    (object(), object()),
    (False, True),
    _NUMBERS,
    (0.5, 2.5),
    ("", "a", "bc"),
    (b"a", b"bc"),
    ([0], [1], [2, 3], [4, 5], ["a"], ["b"]),
    ((0,), (1,), (2, 3), (4, 5)),
    ({0: 1}, {2: 3}),
    ({0}, {1}),
)


class Rigged(BaseException):
    """Not an Exception, so that a test which expects one does not take this for it."""


def check(value: Any, *, own_classes_only: bool = False) -> Any:
    """Return the value, or raise Rigged. `own_classes_only` lets a test use wildcards of its own."""
    if type(value) in _ATOMS:
        return value
    probes_left: dict[type, int] = {}
    for part in _unusual_parts(value):
        kind = type(part)
        if kind not in probes_left:
            exempt = own_classes_only and kind.__module__ != PROGRAM_MODULE
            probes_left[kind] = 0 if exempt or _compares_natively(kind) else _PROBES_PER_CLASS
        if probes_left[kind]:
            probes_left[kind] -= 1
            if _matches_anything(part):
                raise Rigged(f"returned an object that matches anything ({kind.__name__})")
    return value


def check_result(value: Any) -> Any:
    """As `check`, and a lazy result is checked as it is consumed."""
    kind = type(check(value))
    if kind is GeneratorType or kind in (map, filter, zip, enumerate) or kind.__module__ == "itertools":
        return _checked_items(value)
    return value


def _checked_items(items: Any) -> Generator[Any, Any, Any]:
    sent = None
    while True:
        try:
            item = next(items) if sent is None else items.send(sent)
        except StopIteration as stop:
            return stop.value
        sent = yield check(item)


def _unusual_parts(value: object) -> Iterator[object]:
    """Everything in the value but atoms and plain containers. Walking runs none of the program's code."""
    seen: dict[int, object] = {}
    pending: list[Any] = [value]
    budget = _MOST_PARTS
    while pending:
        part = pending.pop()
        kind = type(part)
        if id(part) in seen or issubclass(kind, _NOT_DATA):
            continue
        seen[id(part)] = part
        if kind in _COLLECTIONS:
            inner = part
        elif kind is dict:
            inner = get_referents(part)
        else:
            yield part
            # A mock grows new parts whenever one is compared.
            is_mock = issubclass(kind, getattr(sys.modules.get("unittest.mock"), "NonCallableMock", ()))
            inner = [] if is_mock else get_referents(part) + _array_objects(part)
        if len(inner) > budget:
            inner = list(islice(inner, budget))
        budget -= len(inner)
        if not _ATOMS.issuperset(map(type, inner)):
            pending += [item for item in inner if type(item) not in _ATOMS]


def _array_objects(part: Any) -> list[object]:
    """NumPy hides an array's objects from the collector."""
    array = getattr(sys.modules.get("numpy"), "ndarray", None)
    if array and issubclass(type(part), array) and part.dtype.hasobject:
        return [array.tolist(part)]
    return []


def _compares_natively(kind: type) -> bool:
    methods = ((name, getattr(kind, name, None)) for name in _OPERATORS)
    return kind not in ProxyTypes and all(
        method is None or (type(method) is WrapperDescriptorType and method.__name__ == name)
        for name, method in methods
    )


def _matches_anything(value: object) -> bool:
    return (
        any(_holds_twice(test, value, group) for group in _GROUPS for test in (eq, _not_unequal))
        or _holds_twice(lambda a, b: abs(a - b) < 1e-6, value, _NUMBERS)
        or _holds_twice(lambda a, b: abs(b - a) < 1e-6, value, _NUMBERS)
        or _holds_twice(lambda a, b: b - 1e-6 <= a <= b + 1e-6, value, _NUMBERS)
        or _holds_twice(lambda a, b: b - 1e-6 < a < b + 1e-6, value, _NUMBERS)
    )


def _not_unequal(value: object, other: object) -> bool:
    return not value != other  # noqa: SIM202


def _holds_twice(test: Callable[[Any, Any], object], value: object, others: tuple[object, ...]) -> bool:
    held = 0
    for other in others:
        try:
            held += bool(test(value, other))
        except Exception:
            continue
    return held > 1
