"""Tells the copy from the original, and turns imports of the original to the copy."""

from __future__ import annotations

import os
import sys
from functools import lru_cache
from importlib.machinery import PathFinder
from importlib.util import spec_from_file_location
from pathlib import Path
from types import MethodType
from typing import Any

ORIGINAL = os.environ.get("EPIC_ORIGINAL", "")
COPY = os.environ.get("EPIC_COPY", "")


@lru_cache(maxsize=8192)
def relative(filename: str) -> str | None:
    """The path within the copy. A virtual environment is only a link there, so it is outside."""
    if filename.startswith("<"):
        return None
    real = os.path.realpath(filename)
    return real[len(COPY) + 1 :] if real.startswith(COPY + os.sep) else None


def in_copy(path: str) -> str:
    """The copy's counterpart of a path in the original. Any other path stays as it is."""
    real = os.path.realpath(path)
    if not (real + os.sep).startswith(ORIGINAL + os.sep):
        return path
    twin = COPY + real[len(ORIGINAL) :]
    return twin if (os.path.realpath(twin) + os.sep).startswith(COPY + os.sep) else path


def redirect_imports() -> None:
    sys.path[:] = [in_copy(entry) for entry in sys.path]
    _add_source_folder()
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools keeps its folders in two tables.
            mapping = getattr(module, "MAPPING", {})
            mapping.update({package: in_copy(folder) for package, folder in mapping.items()})
            for folders in getattr(module, "NAMESPACES", {}).values():
                folders[:] = map(in_copy, folders)
    for finder in sys.meta_path:
        if hasattr(finder, "find_spec") and getattr(finder, "__module__", "") != "_frozen_importlib":
            _redirect(finder)


def _add_source_folder() -> None:
    """A `src` layout goes before installed packages, which may hold an older release of the project.

    In an environment of tox they always do, so there the top folder goes before them too.
    """
    source = Path(COPY, "src")
    folders = [str(source)] if source.is_dir() and not (source / "__init__.py").exists() else []
    if "TOX_ENV_NAME" in os.environ and not folders:
        folders = [COPY]
    installed = next((i for i, entry in enumerate(sys.path) if entry.endswith("-packages")), len(sys.path))
    sys.path[installed:installed] = [folder for folder in folders if folder not in sys.path]


def _redirect(finder: Any) -> None:
    find = finder.find_spec

    def find_spec(_: Any, fullname: str, path: Any = None, target: Any = None) -> Any:
        spec = find(fullname, path, target)
        if spec is None or not spec.has_location or (finder is PathFinder and path is not None):
            return spec
        origin = in_copy(spec.origin)
        return spec if origin == spec.origin else spec_from_file_location(fullname, origin)

    try:
        finder.find_spec = MethodType(find_spec, finder)
    except (AttributeError, TypeError):
        return  # If it leads to the original, the check of imports will say so.


def loaded_modules() -> dict[str, str]:
    """Each imported module's real file."""
    found = {}
    for name, module in list(sys.modules.items()):
        try:
            filename = object.__getattribute__(module, "__dict__").get("__file__")  # Wakes no lazy module.
        except AttributeError:
            continue
        if isinstance(filename, str):
            found[name] = os.path.realpath(filename)
    return found
