"""Runs a whole program on a standard input, as a function from that text to what it prints."""

import atexit
import os
import sys
import threading
from contextlib import suppress
from math import isclose
from pathlib import Path
from types import CodeType, ModuleType

from epic.sandbox.builtins_snapshot import BUILTINS

globals()["__builtins__"] = BUILTINS

_TOLERANCE = 1e-6


class Output(str):
    """A program's output, which equals a text with the same words. Decimals may differ by a millionth."""

    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, str):
            return False
        words, wanted = self.split(), other.split()
        return len(words) == len(wanted) and all(map(_same_word, words, wanted))

    def __ne__(self, other: object) -> bool:
        return not self == other


def _same_word(word: str, wanted: str) -> bool:
    if word == wanted or "." not in wanted:
        return word == wanted
    try:
        return isclose(float(word), float(wanted), rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
    except ValueError:
        return False


def run_script(code: CodeType, scratch: str, text: str = "") -> Output:
    """Run the code as `__main__`. Its streams are real files, since programs also use `open(0)`."""
    given, printed = Path(scratch, ".input"), Path(scratch, ".output")
    given.write_text(text)
    _redirect(0, given, os.O_RDONLY)
    _redirect(1, printed, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    sys.stdout = stream = open(1, "w", closefd=False)  # noqa: SIM115
    vars(sys).update(__stdin__=sys.stdin, __stdout__=stream)
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module)["__builtins__"] = sys.modules["builtins"]
    try:
        exec(code, vars(module))
    except SystemExit as stop:
        if stop.code:
            raise
    finally:
        _finish()
        for output in (sys.stdout, stream):
            with suppress(ValueError, OSError):  # The program may have closed it.
                output.flush()
        vars(module).clear()  # A file of its own would otherwise be closed during the next case.
    return Output(printed.read_text(errors="replace").strip())


def _finish() -> None:
    """Do what the interpreter does on its way out: wait for threads, and call the exit handlers."""
    for thread in threading.enumerate():
        if thread is not threading.current_thread() and not thread.daemon:
            thread.join()
    atexit._run_exitfuncs()


def _redirect(descriptor: int, path: Path, flags: int) -> None:
    opened = os.open(path, flags, 0o600)
    if opened != descriptor:
        os.dup2(opened, descriptor)
        os.close(opened)
