"""Takes a commit's files from a git clone, which is only read."""

import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from epic.core.errors import InputError
from epic.core.temporary import temporary_folder


def is_clone(folder: Path) -> bool:
    return (folder / ".git").exists() or ((folder / "HEAD").is_file() and (folder / "objects").is_dir())


@contextmanager
def exported(clone: Path, commit: str, name: str, patch: bytes = b"") -> Iterator[Path]:
    """The commit's files with `patch`, in a temporary folder of this name. The history would hold the fix.

    `git archive` would not do, as it drops and rewrites files marked for export.
    """
    objects = os.fsdecode(git(clone, "rev-parse", "--git-path", "objects")).rstrip("\n")
    with temporary_folder() as folder:
        root = Path(folder, "tree", name)
        root.mkdir(parents=True)
        # A repository of our own, so that none of the clone's settings, such as a sparse checkout, apply.
        own = {"GIT_DIR": f"{folder}/git", "GIT_WORK_TREE": str(root), "GIT_CONFIG_GLOBAL": os.devnull}
        git(root, "init", "--quiet", settings=own)
        Path(folder, "git/objects/info/alternates").write_bytes(
            os.fsencode(clone.resolve() / objects) + b"\n"
        )
        try:
            git(root, "read-tree", "--reset", "-u", commit, settings=own)
        except InputError as error:
            raise InputError(
                f"cannot take commit {commit[:12]} from {clone}. Fetch the whole history into it. {error}"
            ) from None
        if patch:
            git(root, "apply", "--ignore-whitespace", "--whitespace=nowarn", settings=own, given=patch)
        yield root


def difference(clone: Path, old: str, new: str, *paths: str) -> bytes:
    """A patch for `exported`, whatever the user's git settings."""
    return git(clone, "diff-tree", "-r", "--patch", "--binary", old, new, "--", *paths) if paths else b""


def changed_files(clone: Path, old: str, new: str) -> list[str]:
    return os.fsdecode(git(clone, "diff-tree", "-r", "--name-only", "-z", old, new)).split("\0")[:-1]


def git(folder: Path, *arguments: str, settings: Mapping[str, str] = {}, given: bytes = b"") -> bytes:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, env={**inherited, **settings}, input=given, capture_output=True
        )
    except FileNotFoundError:
        raise InputError("This benchmark needs git. Install it.") from None
    if done.returncode:
        raise InputError(f"git said: {done.stderr.decode(errors='replace').strip()[:300]}")
    return done.stdout
