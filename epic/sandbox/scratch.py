"""The one folder that code under test may write to."""

import itertools
import os
from pathlib import Path

from epic.sandbox.profile import MB

LIMIT_BYTES = 256 * MB
_BLOCK = 4096


def empty(folder: Path) -> None:
    """Remove everything inside, at any depth and whatever its modes, following no link."""
    fresh_names = (f".{os.getpid()}-{number}" for number in itertools.count())
    while entries := list(os.scandir(folder)):
        for entry in entries:
            path = Path(entry.path)
            if not entry.is_dir(follow_symlinks=False):
                path.unlink()
                continue
            # Lifting its contents to the top needs neither recursion nor long paths.
            path.chmod(0o700)
            for inner in list(path.iterdir()):
                if not inner.is_symlink() and inner.is_dir():
                    inner.chmod(0o700)
                inner.rename(folder / next(n for n in fresh_names if not os.path.lexists(folder / n)))
            path.rmdir()


def remove(folder: Path) -> None:
    if folder.exists():
        empty(folder)
        folder.rmdir()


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
