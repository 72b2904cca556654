"""The parts of pytest that a function's tests need. The real one may be absent, and is slow to import."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any


class approx:
    def __init__(
        self, expected: Any, rel: float | None = None, abs: float | None = None, nan_ok: bool = False
    ) -> None:
        self.expected, self.rel, self.abs, self.nan_ok = expected, rel, abs, nan_ok

    def __repr__(self) -> str:
        return f"approx({self.expected!r})"

    def __eq__(self, actual: Any) -> bool:
        expected = self.expected
        if isinstance(expected, dict):
            same_keys = isinstance(actual, dict) and actual.keys() == expected.keys()
            return same_keys and all(self.near(actual[key], expected[key]) for key in expected)
        if isinstance(expected, list | tuple):
            same_size = hasattr(actual, "__len__") and len(actual) == len(expected)
            return same_size and all(map(self.near, actual, expected))
        return self.near(actual, expected)

    def near(self, actual: Any, expected: Any) -> bool:
        if isinstance(expected, bool):
            return actual is expected
        if expected != expected:
            return self.nan_ok and actual != actual
        if actual == expected:
            return True
        rel = self.rel if self.rel is not None else 1e-6 if self.abs is None else 0
        try:
            tolerance = max(rel * float(abs(expected)), 1e-12 if self.abs is None else self.abs)
            return bool(abs(actual - expected) <= tolerance < float("inf"))
        except TypeError:
            return False


@contextmanager
def _raising(kind: Any, match: str | None) -> Iterator[SimpleNamespace]:
    caught = SimpleNamespace()
    try:
        yield caught
    except kind as error:
        caught.value, caught.type = error, type(error)
        text = str(error)

        def check(pattern: str) -> bool:
            assert re.search(pattern, text), f"{text!r} does not match {pattern!r}"
            return True

        caught.match = check
        check(match or "")
    else:
        raise AssertionError(f"did not raise {getattr(kind, '__name__', kind)}")


def raises(kind: Any, *call: Any, **keywords: Any) -> Any:
    if not call:
        return _raising(kind, keywords.get("match"))
    with _raising(kind, None) as caught:
        call[0](*call[1:], **keywords)
    return caught


def fail(reason: str = "") -> None:
    raise AssertionError(reason)


def param(*values: Any, id: str | None = None) -> Any:
    return values[0] if len(values) == 1 else values


def run_method(owner: Any, name: str, /, **arguments: Any) -> None:
    """Run one method of a unittest or pytest class, between its set-up and tear-down."""
    is_unittest = hasattr(owner, "setUpClass")
    _hook(owner, "setUpClass" if is_unittest else "setup_class", owner)
    try:
        if is_unittest:
            owner(name).debug()
            return
        test = owner()
        _hook(test, "setup_method", getattr(test, name))
        getattr(test, name)(**arguments)
        _hook(test, "teardown_method", getattr(test, name))
    finally:
        _hook(owner, "tearDownClass" if is_unittest else "teardown_class", owner)


def _hook(owner: Any, name: str, optional_argument: Any) -> None:
    if hook := getattr(owner, name, None):
        wanted = hook.__code__.co_argcount - hasattr(hook, "__self__")
        hook(*[optional_argument][:wanted])


pytest = SimpleNamespace(approx=approx, fail=fail, param=param, raises=raises)
