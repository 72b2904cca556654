"""An exception as a message and the project's part of its traceback."""

from __future__ import annotations

import os
import re
import reprlib
import traceback
from typing import Any

from .places import relative

_LONGEST = 4000
_MOST_FRAMES = 40
_LONGEST_VALUE = 200
_MAYBE_SECRET = re.compile(
    r"secret|pass|pw|token|cred|auth|key|dsn|cookie|\bsk[-_]|://\S*@|(?=[\w+/-]*\d)[\w+/-]{20}",
    re.IGNORECASE,
)
"""A name or a value that may be a credential. Any long word with a digit counts as a key."""


def describe(error: BaseException) -> dict[str, Any]:
    error = _unwrap(error)
    places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        places.append((error.filename, error.lineno))
    frames = [(relative(filename), line) for filename, line in places if line and relative(filename)]
    if isinstance(error, RecursionError):
        # Just where the stack runs out depends on how deep it was at the start.
        while frames and frames.count(frames[-1]) == 1 and len(frames) > _MOST_FRAMES:
            frames.pop()
        message = "RecursionError: maximum recursion depth exceeded"
    else:
        message = _message(error)
    frames = list(dict.fromkeys(frames))
    del frames[1:-_MOST_FRAMES]
    missing = error.name if isinstance(error, ModuleNotFoundError) else None
    return {"message": message[:_LONGEST], "frames": frames, "missing": missing}


def parameters(values: dict[str, Any]) -> str:
    """A test's parameters. reprlib survives a broken `__repr__`, and sorts sets."""
    short = reprlib.Repr()
    short.maxstring = short.maxother = _LONGEST_VALUE
    try:
        return ", ".join(f"{name} = {short.repr(value)}" for name, value in values.items())
    except Exception:
        return ""


def variables(error: BaseException) -> str:
    """The local variables of the innermost frame in the project, without any that may be a secret."""
    frames = [frame for frame, _ in traceback.walk_tb(_unwrap(error).__traceback__)]
    own = [frame for frame in frames if relative(frame.f_code.co_filename)]
    # Where the stack ran out differs from run to run, and a module's variables are its whole contents.
    if not own or isinstance(error, RecursionError) or own[-1].f_locals is own[-1].f_globals:
        return ""
    try:
        named = [(name, value) for name, value in own[-1].f_locals.items() if name.isidentifier()]
        shown = [f"{name} = {_BuiltIns().repr(value)}" for name, value in named if name != "self"]
    except Exception:
        return ""
    return ", ".join(text for text in shown if not _MAYBE_SECRET.search(text))


class _BuiltIns(reprlib.Repr):
    """Shows other objects by their type alone, since a `__repr__` may be slow or may change something."""

    def __init__(self) -> None:
        super().__init__()
        self.maxlevel = 2

    def repr_instance(self, value: object, level: int) -> str:
        plain = value is None or type(value) in (bool, float, complex, range)
        return repr(value) if plain else f"<{type(value).__name__}>"

    def repr_str(self, value: str, level: int) -> str:
        """A secret is looked for before the text is shortened, which could hide its form."""
        return "<secret>" if _MAYBE_SECRET.search(value[:_LONGEST]) else super().repr_str(value, level)


def causes(error: Any) -> str:
    """The message of each error in a chain, and the output of a process that failed."""
    texts: list[str] = []
    while error is not None and len(texts) < _MOST_FRAMES:
        outputs = (getattr(error, name, None) for name in ("stderr", "output"))
        texts += [_message(error), *(os.fsdecode(one) for one in outputs if isinstance(one, (str, bytes)))]
        error = error.__cause__ or error.__context__
    return "\n".join(text[-_LONGEST:] for text in texts)


def _unwrap(error: Any) -> BaseException:
    """The project's own error, out of what pytest or doctest put around it."""
    kind = type(error).__name__
    if kind in ("CollectError", "ConftestImportFailure") and error.__cause__:
        return _unwrap(error.__cause__)
    if kind == "MultipleDoctestFailures":
        return _unwrap(error.failures[0])
    if kind == "UnexpectedException" and hasattr(error, "exc_info"):
        return _unwrap(error.exc_info[1])
    unwrapped: BaseException = error
    return unwrapped


def _message(error: Any) -> str:
    kind = type(error).__name__
    try:
        if kind == "DocTestFailure":
            example = error.example
            return f"{kind}: {example.source.strip()} gave {error.got.strip()}, not {example.want.strip()}"
        text = str(error)
    except Exception:
        text = ""
    return f"{kind}: {text}" if text else kind
