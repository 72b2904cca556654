"""seccomp: which system calls a process may make. A call that is not listed fails."""

import ctypes
import errno
import struct
from collections.abc import Iterable
from typing import NamedTuple

from epic.sandbox import syscalls
from epic.sandbox.libc import syscall

_ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16
_PR_SET_SECCOMP, _MODE_FILTER = 22, 2

ALLOW = 0x7FFF0000
DENY = 0x50000 | errno.EPERM
ABSENT = 0x50000 | 38  # ENOSYS, on which the C library falls back to an older call.
_FIRST_RECENT_CALL = 424


class ArgumentCheck(NamedTuple):
    """Allows a call if `argument & mask` is one of `values`, or, if `forbidden`, none of them."""

    argument: int
    values: tuple[int, ...]
    mask: int = 0xFFFFFFFF
    forbidden: bool = False


_CLONE_THREAD, _TRUNCATE, _ACCESS_MODE = 0x10000, 0o1000, 3
_CHECKS = {
    "clone": ArgumentCheck(0, (_CLONE_THREAD,), mask=_CLONE_THREAD),
    # asyncio needs a connected pair. A datagram socket could send to any address.
    "socketpair": ArgumentCheck(1, (1,), mask=0xF),
    "prlimit64": ArgumentCheck(0, (0,)),
    # TCGETS, TIOCGWINSZ, FIONREAD, FIONBIO, FIONCLEX and FIOCLEX. Others can change a file's flags.
    "ioctl": ArgumentCheck(1, (0x5401, 0x5413, 0x541B, 0x5421, 0x5450, 0x5451)),
    # Duplicating, flags, and the locks that SQLite takes. F_SETOWN would aim SIGIO at another process.
    "fcntl": ArgumentCheck(1, (0, 1, 2, 3, 4, 5, 6, 1030)),
    # Before its third version, Landlock lets a file be emptied by opening it without write access.
    "open": ArgumentCheck(1, (_TRUNCATE, _TRUNCATE | 3), mask=_TRUNCATE | _ACCESS_MODE, forbidden=True),
    "openat": ArgumentCheck(2, (_TRUNCATE, _TRUNCATE | 3), mask=_TRUNCATE | _ACCESS_MODE, forbidden=True),
}


class Filter:
    """Assembled once, and entered by each child."""

    def __init__(self, machine: str, code: bytes) -> None:
        self._prctl = syscalls.numbers(machine)["prctl"]
        self._code = ctypes.create_string_buffer(code)
        self._program = struct.pack("HP", len(code) // 8, ctypes.addressof(self._code))

    def enter(self) -> None:
        syscall(self._prctl, _PR_SET_SECCOMP, _MODE_FILTER, self._program, 0, 0)


def allowing(names: Iterable[str], machine: str) -> bytes:
    """The code of a filter that allows these calls, and the harmless uses of a few more."""
    numbers = syscalls.numbers(machine)
    rules: dict[int, int | ArgumentCheck] = {
        numbers[n]: check for n, check in _CHECKS.items() if n in numbers
    }
    rules |= {numbers[name]: ALLOW for name in names if name in numbers}
    # The last rule also covers every higher number, and with them the x32 calls.
    last = max(*rules, _FIRST_RECENT_CALL) + 1
    return assemble(
        [rules.get(n, DENY if n < _FIRST_RECENT_CALL else ABSENT) for n in range(last + 1)], machine
    )


def assemble(rules: list[int | ArgumentCheck], machine: str) -> bytes:
    """BPF that applies `rules[n]` to call number n, and the last rule beyond."""
    code = [
        _step(_LOAD, _ARCHITECTURE),
        _step(_IF_EQUAL, _ARCHITECTURES[machine], yes=1),
        _step(_RETURN, ABSENT),
        _step(_LOAD, _NUMBER),
    ]
    spans = [(number, rule) for number, rule in enumerate(rules) if number == 0 or rule != rules[number - 1]]
    return b"".join(code + _search(spans))


def _search(spans: list[tuple[int, int | ArgumentCheck]]) -> list[bytes]:
    """A binary search, because the kernel runs the filter for every number when it is entered."""
    if len(spans) == 1:
        rule = spans[0][1]
        return _check(rule) if isinstance(rule, ArgumentCheck) else [_step(_RETURN, rule)]
    middle = len(spans) // 2
    below = _search(spans[:middle])
    return [_step(_IF_AT_LEAST, spans[middle][0], yes=len(below)), *below, *_search(spans[middle:])]


def _check(check: ArgumentCheck) -> list[bytes]:
    found, otherwise = (DENY, ALLOW) if check.forbidden else (ALLOW, DENY)
    return [
        _step(_LOAD, _ARGUMENTS + 8 * check.argument),
        _step(_AND, check.mask),
        *(_step(_IF_EQUAL, value, yes=len(check.values) - i) for i, value in enumerate(check.values)),
        _step(_RETURN, otherwise),
        _step(_RETURN, found),
    ]


def _step(operation: int, operand: int, yes: int = 0) -> bytes:
    return struct.pack("<HBBI", operation, yes, 0, operand)
