"""Two private copies of a project: one that never changes, and one to patch and run."""

import contextlib
import os
import shutil
import stat
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from epic.core import removal
from epic.sandbox.project import git
from epic.sandbox.project.contents import LEFT_OUT, Contents

_SECOND = 10**9

Stamp = tuple[int, ...]


class Workspace:
    def __init__(self, original: Path, folder: Path, granted: Sequence[Path] = ()) -> None:
        self.original = original
        self.pristine = folder / "pristine" / (original.name or "project")
        self.mirror = folder / "work"
        """Stands for the root folder, so that a relative path out of the copy can lead where it should."""
        self.work = self.mirror / original.relative_to("/")
        self.pristine.mkdir(parents=True)
        self.work.mkdir(parents=True)
        self.contents = Contents(original, self.pristine, self.work, folder, granted)
        self.files = tuple(sorted(self.contents.files))
        self._links, self._folders = self.contents.links, self.contents.folders
        self._patched: list[str] = []
        self._stamps: dict[str, Stamp] = {}
        self._newest = max(((self.pristine / path).stat().st_mtime_ns for path in self.files), default=0)
        self._wanted = sorted({*self._folders, *self._links, *self.contents.sources})
        self.restore()
        if top := git.enclosing_repository(original):
            self.contents.history += git.borrow_history(top, self.mirror / top.relative_to("/") / ".git")
        for path in granted:
            if not path.is_relative_to(original):
                link(self.mirror / path.relative_to("/"), path, self.work)

    def can_hold(self, path: str) -> bool:
        """Whether this is a plain path to a file, old or new, within the project and through no link."""
        pure = PurePosixPath(path)
        if pure.is_absolute() or str(pure) != path or not pure.parts or "\0" in path or path in self._folders:
            return False
        if {"..", "node_modules", *LEFT_OUT} & set(pure.parts) or path in self._links:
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
                removal.remove(target)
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
            shutil.copy2(self.contents.sources[path], target)
        self._stamps[path] = _stamp(target.lstat())

    def _write(self, path: str, content: bytes) -> None:
        self._patched.append(path)
        self._discard(path)
        target = self.work / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
        if path in self._stamps:
            shutil.copymode(self.contents.sources[path], target)
        # Build tools must see it as newer than anything that was built from the old content.
        moment = max(time.time_ns(), self._newest + _SECOND)
        os.utime(target, ns=(moment, moment))


def link(place: Path, target: Path, spared: Path | None = None) -> None:
    """Make `place` lead to `target`. Where a folder is there already, its missing entries are linked."""
    if place == spared or place.is_symlink() or place.parent.resolve() != place.parent:
        return
    if not place.exists():
        place.parent.mkdir(parents=True, exist_ok=True)
        place.symlink_to(target)
    elif place.is_dir() and target.is_dir() and place.name != ".git":
        for entry in target.iterdir():
            link(place / entry.name, entry, spared)


def _stamp(status: os.stat_result) -> Stamp:
    if stat.S_ISDIR(status.st_mode):
        return (status.st_mode,)
    return (status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
