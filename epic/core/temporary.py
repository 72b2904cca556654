"""Temporary folders for copies of projects.

Each is locked while it is in use, so a later run can recognise and remove those that a killed process left.
"""

import atexit
import contextlib
import errno
import fcntl
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from epic.core import removal

_PREFIX = "epic-copy-"


@contextlib.contextmanager
def temporary_folder() -> Iterator[Path]:
    """Yield a new, empty folder, and remove it after the block. Abandoned ones are removed first."""
    try:
        parent = Path(tempfile.gettempdir()).resolve()
    except FileNotFoundError as error:  # `tempfile` raises this if it can write to no folder.
        raise OSError(errno.ENOSPC, error.strerror) from error
    _remove_abandoned(parent)
    lock = None
    while lock is None:  # Another run may remove the folder as abandoned before this one has locked it.
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
        lock = _lock(folder)

    def remove() -> None:
        with contextlib.suppress(OSError):
            removal.remove(folder)

    atexit.register(remove)  # A second interrupt may cut the removal short.
    try:
        yield folder
    finally:
        remove()
        atexit.unregister(remove)
        os.close(lock)


def _remove_abandoned(parent: Path) -> None:
    for folder in parent.glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):
            if folder.lstat().st_uid == os.geteuid() and (lock := _lock(folder)) is not None:
                try:
                    removal.remove(folder)
                finally:
                    os.close(lock)


def _lock(folder: Path) -> int | None:
    """A descriptor that holds the folder's lock. None if it is taken, or the folder has gone."""
    with contextlib.suppress(FileNotFoundError, BlockingIOError), contextlib.ExitStack() as undo:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        undo.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        folder.stat()
        undo.pop_all()
        return descriptor
    return None
