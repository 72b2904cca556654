"""Read the commits that say they fix something from a project's git history."""

import os
import re
import subprocess
from collections.abc import Iterator, Mapping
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
_PATCHES = (
    "--diff-algorithm=myers --unified=3 --inter-hunk-context=0 --src-prefix=a/ --dst-prefix=b/ "
    "--format=%x00%H%x00%B%x00"
)
_TRAILER = re.compile(r"^[\w-]+-by: .*\n?", re.MULTILINE | re.IGNORECASE)
_LONGEST_MESSAGE = 2000


@dataclass(frozen=True, slots=True)
class Hunk:
    paths: tuple[str, ...]
    """Its file, and then each name that the file has had since."""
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
    found = _log(project, f"--extended-regexp --regexp-ignore-case --grep={_FIX} {_PATCHES}")
    parts, renames = found.split("\0"), _renames(project) if found else {}
    for name, message, patch in zip(parts[1::3], parts[2::3], parts[3::3], strict=False):
        yield Commit(
            name, _TRAILER.sub("", message).strip()[:_LONGEST_MESSAGE], tuple(_hunks(patch, renames))
        )


def _renames(project: Path) -> dict[str, str]:
    """Return the latest new name of each Python file that was renamed."""
    listed = _log(project, "--diff-filter=R --name-status --format=")
    return dict(reversed(re.findall(r"^R\d+\t(.+)\t(.+)$", listed, re.MULTILINE)))


def _names(path: str, renames: Mapping[str, str]) -> tuple[str, ...]:
    names = [path]
    while renames.get(names[-1], path) not in names:
        names.append(renames[names[-1]])
    return tuple(names)


def _hunks(patch: str, renames: Mapping[str, str]) -> Iterator[Hunk]:
    with suppress(UnidiffParseError):  # git stopped in the middle of a commit, and `_log` has said so.
        for file in PatchSet(patch):
            for hunk in () if file.is_removed_file else file:
                rows = (line for line in hunk if line.is_context or line.is_added or line.is_removed)
                yield Hunk(_names(file.path, renames), tuple(str(row).removesuffix("\n") for row in rows))


def _log(project: Path, options: str) -> str:
    """The user's git settings must neither change the output nor run a program."""
    command = (
        "git -c core.quotePath=false -c diff.suppressBlankEmpty=false -c log.showSignature=false "
        "-c log.follow=false log --no-merges --no-color --no-ext-diff --no-textconv --no-notes --relative "
        f"--find-renames --encoding=UTF-8 --max-count={_MOST_COMMITS} {options} -- *.py"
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
