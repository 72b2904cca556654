"""Two private copies of a project: one that never changes, and one to patch and run."""

import contextlib
import os
import shutil
import stat
import time
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

from epic.core.notices import warn_once
from epic.sandbox import scratch

_LEFT_OUT = frozenset(
    {".git", ".hg", ".svn", ".tox", ".nox", ".gradle", ".hypothesis", ".cache", "__pycache__"}
    | {".pytest_cache", ".mypy_cache", ".ruff_cache"}
)
_SECOND = 10**9

Stamp = tuple[int, ...]


def is_environment(folder: Path) -> bool:
    return any(os.path.lexists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))


class Workspace:
    def __init__(self, original: Path, folder: Path) -> None:
        self.original = original
        self.pristine = folder / "pristine" / (original.name or "project")
        self.work = folder / "work" / self.pristine.name
        self.environments: list[Path] = []
        """Installed packages in the original. The working copy links to them."""
        self._folder = folder
        self._links: dict[str, Path] = {}
        self._folders: set[str] = set()
        self._patched: list[str] = []
        self._stamps: dict[str, Stamp] = {}
        self.pristine.mkdir(parents=True)
        self.work.mkdir(parents=True)
        self.files = tuple(sorted(self._copy(original)))
        self._newest = max(((self.pristine / path).stat().st_mtime_ns for path in self.files), default=0)
        self._wanted = sorted({*self._folders, *self._links, *self.files})
        self.restore()

    def can_hold(self, path: str) -> bool:
        """Whether this is a plain path to a file, old or new, within the project and through no link."""
        pure = PurePosixPath(path)
        if pure.is_absolute() or str(pure) != path or not pure.parts or "\0" in path or path in self._folders:
            return False
        if {"..", *_LEFT_OUT} & set(pure.parts) or path in self._links:
            return False
        return not any(str(up) in self._stamps and str(up) not in self._folders for up in pure.parents)

    @contextlib.contextmanager
    def patched(self, files: Mapping[str, bytes]) -> Iterator[None]:
        """The working copy with these contents. Afterwards, it is as it was."""
        try:
            for path, content in files.items():
                self._write(path, content)
            yield
        finally:
            self.restore()

    def changed(self) -> list[Path]:
        """The plain files that were made or altered in the working copy."""
        return [
            self.work / path
            for path, status in self._scan(self.work, "", prune=False)
            if stat.S_ISREG(status.st_mode) and self._stamps.get(path) != _stamp(status)
        ]

    def restore(self) -> None:
        """Undo whatever a patch or a test did. Only the bytecode of untouched files stays."""
        for path in self._patched:
            self._discard(path)
        self._patched.clear()
        self.work.chmod(0o700)
        intact = {path for path, _ in self._scan(self.work, "", prune=True)}
        for path in self._wanted:
            if path not in intact:
                self._place(path)

    def _copy(self, folder: Path) -> Iterator[str]:
        for source in folder.iterdir():
            path = source.relative_to(self.original).as_posix()
            if source.name in _LEFT_OUT or source == self._folder:
                continue
            try:
                if source.is_symlink():
                    self._copy_link(source, path)
                elif source.is_dir() and (source.name == "node_modules" or is_environment(source)):
                    self.environments.append(source)
                    self._links[path] = source
                elif source.is_dir():
                    (self.pristine / path).mkdir()
                    self._folders.add(path)
                    yield from self._copy(source)
                elif source.is_file():
                    shutil.copy2(source, self.pristine / path)
                    yield path
            except (PermissionError, FileNotFoundError) as error:
                warn_once(f"{source} is left out of the copy that the tests run in: {error.strerror}.")

    def _copy_link(self, source: Path, path: str) -> None:
        """A link into the project leads into the copy. One that would lead back to it is dropped."""
        target = Path(os.path.realpath(source))
        if target.is_relative_to(self.original):
            self._links[path] = Path(os.path.relpath(target, source.parent))
            (self.pristine / path).symlink_to(self._links[path])
        elif not self.original.is_relative_to(target):
            self._links[path] = target

    def _scan(self, folder: Path, prefix: str, *, prune: bool) -> Iterator[tuple[str, os.stat_result]]:
        """With `prune`, what is new or altered is deleted instead of listed."""
        for entry in list(os.scandir(folder)):
            path = prefix + entry.name
            try:
                status = entry.stat(follow_symlinks=False)
            except FileNotFoundError:
                continue
            is_folder = stat.S_ISDIR(status.st_mode)
            usable = is_folder and status.st_mode & 0o700 == 0o700
            if entry.name == "__pycache__" and usable:
                continue
            if prune and self._stamps.get(path) != _stamp(status):
                self._discard(path)
                continue
            yield path, status
            if usable:
                yield from self._scan(Path(entry.path), path + "/", prune=prune)

    def _discard(self, path: str) -> None:
        target = self.work / path
        if target.parent.resolve() != target.parent:
            return  # A test put a link in place of a folder, and the link itself is about to go.
        with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            self._drop_bytecode(target)
            if target.is_dir() and not target.is_symlink():
                target.chmod(0o700)
                scratch.remove(target)
            else:
                target.unlink()

    def _drop_bytecode(self, source: Path) -> None:
        """Python trusts bytecode if the source has the same size and was changed in the same second."""
        aliases = [self.work / path for path in self._links if Path(path).suffix == ".py"]
        for each in (source, *aliases):
            cache = each.parent / "__pycache__"
            if cache.is_dir() and cache.resolve() == cache:
                for compiled in cache.iterdir():
                    if compiled.name.startswith(each.stem + ".") and not compiled.is_dir():
                        compiled.unlink()

    def _place(self, path: str) -> None:
        target = self.work / path
        if path in self._folders:
            target.mkdir()
        elif path in self._links:
            target.symlink_to(self._links[path])
        else:
            shutil.copy2(self.pristine / path, target)
        self._stamps[path] = _stamp(target.lstat())

    def _write(self, path: str, content: bytes) -> None:
        self._patched.append(path)
        self._discard(path)
        target = self.work / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
        if path in self._stamps:
            shutil.copymode(self.pristine / path, target)
        # Build tools must see it as newer than anything that was built from the old content.
        moment = max(time.time_ns(), self._newest + _SECOND)
        os.utime(target, ns=(moment, moment))


def _stamp(status: os.stat_result) -> Stamp:
    if stat.S_ISDIR(status.st_mode):
        return (status.st_mode,)
    return (status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
