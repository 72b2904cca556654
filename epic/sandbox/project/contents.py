"""Decides what a copy of a project holds: each path is copied, linked or left out."""

import contextlib
import os
import shutil
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from epic.core.notices import warn_once
from epic.sandbox.profile import MB
from epic.sandbox.project import git

LEFT_OUT = frozenset(
    {".git", ".hg", ".svn", ".tox", ".nox", ".gradle", ".hypothesis", ".cache", "__pycache__"}
    | {".pytest_cache", ".mypy_cache", ".ruff_cache"}
)
_PACKAGE_CACHES = (".cache", ".vite", ".vite-temp", ".vitest", ".tmp")
_LARGE, _BLOCK = 20 * MB, 4096


def is_environment(folder: Path) -> bool:
    return any(os.path.lexists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))


class Contents:
    """Fills `pristine` with the project's own files, and lists all that the working copy needs."""

    def __init__(
        self, original: Path, pristine: Path, work: Path, private: Path, granted: Sequence[Path]
    ) -> None:
        self.files: list[str] = []
        """The project's own, which a patch may change."""
        self.sources: dict[str, Path] = {}
        """Where each file of the working copy is copied from."""
        self.folders: set[str] = set()
        self.links: dict[str, Path] = {}
        self.environments: list[Path] = []
        """The installed packages, which the copy reads in place."""
        self.history: list[Path] = []
        """The folders of git's objects, likewise."""
        self.data: list[Path] = []
        """Large ignored files and folders, likewise."""
        self.left_out: list[Path] = []
        self._original, self._pristine, self._work, self._private = original, pristine, work, private
        self._granted = granted
        self._copy(original)

    @cached_property
    def _ignored(self) -> set[str]:
        return git.ignored(self._original, self._private / "empty.git")

    def _copy(self, folder: Path) -> None:
        for source in folder.iterdir():
            try:
                if source != self._private:
                    self._take(source, self._path(source))
            except (PermissionError, FileNotFoundError) as error:
                warn_once(f"{source} is left out of the copy that the tests run in: {error.strerror}.")

    def _take(self, source: Path, path: str) -> None:
        wanted = any(one.is_relative_to(source) for one in self._granted)
        if source.name == ".git":
            self._add_history(source.parent, path)
        elif source.name == ".tox" and source.is_dir():
            self._add_tox(source, path)
        elif source.name in LEFT_OUT and not wanted:
            self.left_out.append(source)
        elif source.is_symlink():
            if self._add_link(source, path) and not self.links[path].is_absolute():
                (self._pristine / path).symlink_to(self.links[path])
        elif source.name == "node_modules" and source.is_dir():
            self.environments.append(source)
            self._add_packages(source, path)
        elif is_environment(source):
            self.environments.append(source)
            self.links[path] = source
        elif path in self._ignored and not wanted and _is_large_data(source):
            self.data.append(source)
            self.links[path] = source
        elif source.is_dir():
            (self._pristine / path).mkdir()
            self.folders.add(path)
            self._copy(source)
        elif source.is_file():
            self.sources[path] = Path(shutil.copy2(source, self._pristine / path))
            self.files.append(path)

    def _path(self, source: Path) -> str:
        return source.relative_to(self._original).as_posix()

    def _add_link(self, source: Path, path: str) -> bool:
        """A link into the project leads into the copy. One that would lead back to it is dropped."""
        target = Path(os.path.realpath(source))
        if target.is_relative_to(self._original):
            self.links[path] = Path(os.path.relpath(target, source.parent))
        elif not self._original.is_relative_to(target):
            self.links[path] = target
        return path in self.links

    def _add_history(self, top: Path, path: str) -> None:
        made = self._private / "extra" / path
        self.history += git.borrow_history(top, made)
        for each in (made, *made.rglob("*")):
            inner = each.relative_to(self._private / "extra").as_posix()
            if each.is_dir():
                self.folders.add(inner)
            elif each.is_file():
                self.sources[inner] = each

    def _add_packages(self, folder: Path, path: str) -> None:
        """A real folder, so that tools can write caches in it, and a workspace's links lead into the copy."""
        self.folders.add(path)
        for source in folder.iterdir():
            inner = f"{path}/{source.name}"
            if source.is_symlink():
                self._add_link(source, inner)
            elif source.is_dir() and (source.name == ".bin" or source.name.startswith("@")):
                self._add_packages(source, inner)
            elif source.name not in _PACKAGE_CACHES:
                self.links[inner] = source

    def _add_tox(self, folder: Path, path: str) -> None:
        """tox writes logs in each environment, and rebuilds one whose record names another place."""
        self.folders.add(path)
        for environment in filter(is_environment, folder.iterdir()):
            self.environments.append(environment)
            self.folders.add(self._path(environment))
            for source in environment.iterdir():
                inner = self._path(source)
                if source.name in ("pyvenv.cfg", ".tox-info.json") and not source.is_symlink():
                    moved = self.sources[inner] = self._private / "extra" / inner
                    moved.parent.mkdir(parents=True, exist_ok=True)
                    moved.write_bytes(source.read_bytes().replace(bytes(folder), bytes(self._work / path)))
                elif source.is_dir() and source.name not in ("log", "tmp"):
                    self.links[inner] = source


def _is_large_data(source: Path) -> bool:
    """A build tool must write in its folder, which it marks as a cache."""
    if any((source / mark).exists() for mark in ("CACHEDIR.TAG", "CMakeCache.txt")):
        return False
    size = source.lstat().st_size
    for folder, _, names in os.walk(source):
        for name in names:
            with contextlib.suppress(OSError):
                size += max(_BLOCK, Path(folder, name).lstat().st_size)
            if size > _LARGE:
                return True
    return size > _LARGE
