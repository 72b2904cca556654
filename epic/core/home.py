"""Where caches and downloads live."""

import os
from pathlib import Path

import platformdirs

from epic.core.errors import InputError


def home(*parts: str) -> Path:
    """A folder below `EPIC_HOME`, or below the platform's cache folder. It is created if need be."""
    root = os.environ.get("EPIC_HOME") or platformdirs.user_cache_dir("epic")
    folder = Path(root, *parts).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot create {folder}: {error.strerror}. Set EPIC_HOME to a folder you can write to."
        ) from error
    return folder
