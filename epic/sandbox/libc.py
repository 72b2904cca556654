"""Linux system calls that Python does not wrap."""

import ctypes
import os

_syscall = ctypes.CDLL(None, use_errno=True).syscall
_syscall.restype = ctypes.c_long


def syscall(number: int, *arguments: int | bytes | None) -> int:
    # The function is variadic, so a plain int would leave half of its register undefined.
    words = [ctypes.c_long(value) if isinstance(value, int) else value for value in (number, *arguments)]
    result: int = _syscall(*words)
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))
    return result
