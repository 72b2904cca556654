"""Deletes folders that code under test has had its way with."""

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
