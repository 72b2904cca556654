"""Where a child reports. It is shared memory, so writing to a descriptor or exiting reports nothing."""

import mmap

from epic.sandbox.builtins_snapshot import BUILTINS

globals()["__builtins__"] = BUILTINS

Result = tuple[str, str]
"""A status and its detail."""

PASSED: Result = ("passed", "")
STEPS_BEFORE_CASES = 2
"""Entering confinement, and loading the program."""

_STATUSES = ("", "passed", "failed", "error", "memory", "disk")
_SLOT = 1024


class ResultBuffer:
    """One slot for each step of a child, filled in order."""

    def __init__(self, steps: int) -> None:
        self._memory = mmap.mmap(-1, steps * _SLOT)
        self._steps = steps
        self._done = 0

    def post(self, result: Result) -> None:
        start = self._done * _SLOT
        detail = result[1].encode(errors="backslashreplace")[: _SLOT - 1]
        self._memory[start + 1 : start + 1 + len(detail)] = detail
        # The status goes last, so that a child killed halfway has posted nothing.
        self._memory[start] = _STATUSES.index(result[0])
        self._done += 1

    def progress(self) -> int:
        """The number of steps posted."""
        while self._done < self._steps and 0 < self._memory[self._done * _SLOT] < len(_STATUSES):
            self._done += 1
        return self._done

    def results(self) -> list[Result]:
        slots = (self._memory[step * _SLOT : (step + 1) * _SLOT] for step in range(self.progress()))
        return [(_STATUSES[slot[0]], slot[1:].rstrip(b"\0").decode(errors="ignore")) for slot in slots]
