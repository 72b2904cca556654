"""The one folder that code under test may write to."""

import os
from pathlib import Path

from epic.sandbox.profile import MB

LIMIT_BYTES = 256 * MB
_BLOCK = 4096


def overfull(folder: Path) -> bool:
    used = 0
    pending = [str(folder)]
    while pending and used <= LIMIT_BYTES:
        try:
            for entry in list(os.scandir(pending.pop())):
                used += _BLOCK + entry.stat(follow_symlinks=False).st_blocks * 512
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
        except OSError:
            continue  # The program is still changing the folder.
    return used > LIMIT_BYTES


def disk_is_full(folder: Path) -> bool:
    """Whether a program could lack the room that it is promised."""
    disk = os.statvfs(folder)
    return disk.f_bavail * disk.f_frsize < LIMIT_BYTES or (disk.f_files > 0 and disk.f_favail < 100)
