"""Deletes folders in which tested code may have left odd permissions, links or very deep trees."""

import itertools
import os
from pathlib import Path


def empty(folder: Path) -> None:
    """Remove everything inside, at any depth and whatever its modes, following no link."""
    fresh_names = (f".{os.getpid()}-{number}" for number in itertools.count())
    while entries := list(os.scandir(folder)):
        for entry in entries:
            path = Path(entry.path)
            if not entry.is_dir(follow_symlinks=False):
                path.unlink()
                continue
            # Move its contents up to the top folder, so that no depth needs recursion or a long path.
            path.chmod(0o700)
            for inner in list(path.iterdir()):
                if not inner.is_symlink() and inner.is_dir():
                    inner.chmod(0o700)
                inner.rename(folder / next(n for n in fresh_names if not os.path.lexists(folder / n)))
            path.rmdir()


def remove(folder: Path) -> None:
    """Remove the folder and everything in it, if it exists."""
    if folder.exists():
        empty(folder)
        folder.rmdir()
