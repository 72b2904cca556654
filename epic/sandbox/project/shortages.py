"""Tells when tests may have failed because the machine ran out of disk or memory."""

import os
import re
import signal
from pathlib import Path

from epic.core.errors import Paused
from epic.sandbox.profile import MB
from epic.sandbox.project.results import WHOLE, SuiteRun

_FULL_BYTES, _SCARCE_BYTES, AMPLE_BYTES = 4 * MB, 256 * MB, 2048 * MB
_SIGNS = {
    "disk": re.compile(r"No space left on device|Dis[ck] quota exceeded|ENOSPC|EDQUOT|disk is full"),
    "memory": re.compile(r"Cannot allocate memory|ENOMEM|MemoryError|can't start new thread"),
}
_MESSAGES = {
    "disk": "The disk filled up while the tests ran. Free some space, or set TMPDIR.",
    "memory": "The machine ran out of memory while the tests ran. Free some, or lower --workers.",
}


def free_bytes(folder: Path) -> int:
    disk = os.statvfs(folder)
    return 0 if disk.f_files and not disk.f_favail else disk.f_bavail * disk.f_frsize


def filled_disk(run: SuiteRun) -> bool:
    """A test's files may be gone before the disk is next looked at, so its error counts too."""
    complained = any(resource == "disk" for resource, _ in _signs(run))
    return run.least_room < (_SCARCE_BYTES if complained else _FULL_BYTES)


def blamed(run: SuiteRun, first: SuiteRun, *, tight: bool) -> str | None:
    """The resource that a failure blames, and did not in the suite's first run.

    A bug that loops may run out of memory in one run and of time in another, and `tight` limits are ours.
    """
    for resource, test in sorted(_signs(run) - _signs(first)):
        if resource == "disk" or not (tight or test in first.failed()):
            return resource
    # Linux kills a process to get memory.
    return "memory" if run.killed_by == signal.SIGKILL and not (first.cut or first.killed_by) else None


def _signs(run: SuiteRun) -> set[tuple[str, str]]:
    texts = {name: result.message for name, result in run.failed().items()}
    if run.status and not texts.keys() - {WHOLE}:
        texts[WHOLE] = run.output
    return {
        (resource, name) for resource, sign in _SIGNS.items() for name in texts if sign.search(texts[name])
    }


def pause(resource: str) -> Paused:
    return Paused(resource, _MESSAGES[resource])
