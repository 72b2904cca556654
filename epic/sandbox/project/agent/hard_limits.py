"""Limits for loops inside C code, such as `list(count())`, where no signal handler gets to run."""

from __future__ import annotations

import contextlib
import os
import resource
import signal

_SPARE_BYTES = 400 * 2**20
_open, _read, _close = os.open, os.read, os.close  # Tests may fake the file system.


def tighten(seconds: float) -> None:
    """The process is killed after twice so much processor time. 0 lifts that."""
    signal.setitimer(signal.ITIMER_VIRTUAL, 2 * seconds)
    if seconds:
        with contextlib.suppress(OSError, ValueError):
            hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
            resource.setrlimit(resource.RLIMIT_DATA, (_data_bytes() + _SPARE_BYTES, hard))


def _data_bytes() -> int:
    descriptor = _open("/proc/self/statm", os.O_RDONLY)
    try:
        return int(_read(descriptor, 200).split()[5]) * resource.getpagesize()
    finally:
        _close(descriptor)
