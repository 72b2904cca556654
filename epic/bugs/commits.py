"""Read the commits that say they fix something from a project's git history."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet

from epic.core.notices import log

_MOST_COMMITS = 2000
_SECONDS = 120
_FIX = (
    r"fix|bug|crash|incorrect|wrong|broken|regression|mistake|off.by.one|(edge|corner).case"
    r"|correct|handle|issue|closes|resolve|error|fail"
)
_TRAILER = re.compile(r"^[\w-]+-by: .*\n?", re.MULTILINE | re.IGNORECASE)
_LONGEST_MESSAGE = 2000


@dataclass(frozen=True, slots=True)
class Hunk:
    path: str
    lines: tuple[str, ...]
    """Each starts with a space, + or -."""


@dataclass(frozen=True, slots=True)
class Commit:
    hash: str
    message: str
    hunks: tuple[Hunk, ...]
    """Of Python files."""


def fixes(project: Path) -> Iterator[Commit]:
    """Newest first. There are none without git or a history."""
    parts = _log(project).split("\0")
    for name, message, patch in zip(parts[1::3], parts[2::3], parts[3::3], strict=False):
        yield Commit(name, _TRAILER.sub("", message).strip()[:_LONGEST_MESSAGE], tuple(_hunks(patch)))


def _hunks(patch: str) -> Iterator[Hunk]:
    with suppress(UnidiffParseError):  # git stopped in the middle of a commit, and `_log` has said so.
        for file in PatchSet(patch):
            for hunk in () if file.is_removed_file else file:
                rows = (line for line in hunk if line.is_context or line.is_added or line.is_removed)
                yield Hunk(file.path, tuple(str(row).removesuffix("\n") for row in rows))


def _log(project: Path) -> str:
    """The user's git settings must neither change the output nor run a program."""
    command = (
        "git -c core.quotePath=false -c diff.suppressBlankEmpty=false -c log.showSignature=false "
        "-c log.follow=false log --no-merges --no-color --no-ext-diff --no-textconv --no-notes --relative "
        "--find-renames --diff-algorithm=myers --unified=3 --inter-hunk-context=0 --src-prefix=a/ "
        f"--dst-prefix=b/ --encoding=UTF-8 --format=%x00%H%x00%B%x00 --max-count={_MOST_COMMITS} "
        f"--extended-regexp --regexp-ignore-case --grep={_FIX} -- *.py"
    ).split()
    variables = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    variables |= {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "LC_ALL": "C"}
    try:
        done = subprocess.run(
            command, cwd=project, env=variables, input=b"", capture_output=True, timeout=_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        if (project / ".git").exists():
            log.warning("The history is left out, as git did not run: %s", type(error).__name__)
        return ""
    said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
    if done.returncode and not re.search("not a git repository|does not have any commits", said):
        log.warning("git could not read all of the history: %s", said)
    return done.stdout.decode(errors="replace").replace("\r\n", "\n")
