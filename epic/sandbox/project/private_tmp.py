"""The folder that a project's tests see as /tmp."""

import os
import shutil
from pathlib import Path

from epic.core import removal
from epic.sandbox.profile import Profile
from epic.sandbox.project.workspace import Workspace

_TMP = Path("/tmp")


class PrivateTmp:
    """It starts with an empty stand-in for each path in the real /tmp that the tests may use."""

    def __init__(self, folder: Path, profile: Profile, workspace: Workspace) -> None:
        self._folder = folder
        allowed = [Path(path) for path in (*profile.readable, *profile.writable)]
        inside = sorted({path for path in allowed if path.is_relative_to(_TMP) and os.access(path, os.F_OK)})
        kept = [path for path in inside if not any(up in inside for up in path.parents)]
        folder.mkdir()
        self.mounts: tuple[str, list[str]] | None = None
        """The folder, and the paths to mount in it. None if /tmp itself is granted."""
        if not any(map(_TMP.is_relative_to, allowed)):
            self.mounts = str(folder), list(map(str, kept))
            self._add_stand_ins(kept, workspace)
        self._stand_ins = set(folder.iterdir())

    def clear(self) -> None:
        self._folder.chmod(0o700)
        for path in set(self._folder.iterdir()) - self._stand_ins:
            if path.is_symlink() or not path.is_dir():
                path.unlink()
            else:
                path.chmod(0o700)
                removal.remove(path)

    def _add_stand_ins(self, kept: list[Path], workspace: Workspace) -> None:
        original = workspace.original
        if original.is_relative_to(_TMP) and not any(map(original.is_relative_to, kept)):
            # An editable install counts only if its folder exists.
            place = self._folder / original.relative_to(_TMP)
            shutil.copytree(workspace.pristine, place, symlinks=True, copy_function=os.link)
        for path in kept:
            place = self._folder / path.relative_to(_TMP)
            if not place.exists():
                place.parent.mkdir(parents=True, exist_ok=True)
                place.mkdir() if path.is_dir() else place.touch()
