"""Where caches and downloads live, and the user's own home."""

import os
from pathlib import Path

import platformdirs

from epic.core.errors import InputError


def expanded(path: str | os.PathLike[str]) -> Path:
    """Return the path with `~` expanded. An unknown `~name` stays, and is reported as a missing file."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises)


def home(*parts: str) -> Path:
    """Return the folder `parts` below `EPIC_HOME`, or below the platform's cache folder, and create it."""
    root = os.environ.get("EPIC_HOME") or platformdirs.user_cache_dir("epic")
    folder = expanded(Path(root, *parts))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot create {folder}: {error.strerror}. Set EPIC_HOME to a folder you can write to."
        ) from error
    return folder
