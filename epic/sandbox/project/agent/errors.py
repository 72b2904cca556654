"""An exception as a message and the project's part of its traceback."""

from __future__ import annotations

import os
import reprlib
import traceback
from typing import Any

from .places import relative

_LONGEST = 4000
_MOST_FRAMES = 40
_LONGEST_VALUE = 200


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
