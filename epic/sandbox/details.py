"""Short descriptions of values and exceptions that are the same on every run."""

import re
import reprlib

from epic.sandbox.builtins_snapshot import BUILTINS

globals()["__builtins__"] = BUILTINS

_LENGTH = 240
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


class _Short(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlist = self.maxtuple = self.maxset = self.maxfrozenset = self.maxdeque = self.maxdict = 20
        self.maxstring = 120
        self.maxlevel = 4

    def repr_instance(self, value: object, level: int) -> str:
        # The inherited method shortens first, which can leave half an address.
        return _ADDRESS.sub("", repr(value))


_short = _Short()


def describe_value(value: object) -> str:
    try:
        return _short.repr(value)
    except BaseException:
        return f"<{type(value).__name__}>"


def describe_error(error: BaseException) -> str:
    try:
        message = str(error)
    except BaseException:
        message = ""
    return f"{type(error).__name__}: {message}" if message else type(error).__name__


def tidy(detail: str, scratch: str) -> str:
    text = _ADDRESS.sub("", detail[: 20 * _LENGTH].replace(scratch, ".")).replace("\n", " ")
    return text if len(text) <= _LENGTH else text[: _LENGTH - 3] + "..."
