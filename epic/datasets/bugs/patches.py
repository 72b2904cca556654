"""Reads which lines a benchmark's true fix changes."""

from collections.abc import Iterator
from itertools import groupby

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet

from epic.core.errors import InputError


def changed_runs(patch: str, *, reverse: bool = False) -> Iterator[tuple[str, range]]:
    """Yield each run of changed lines in a unified diff, with its file. New files are left out.

    Args:
        patch: The diff, as git or Subversion wrote it.
        reverse: The diff puts the bug in, so the lines of its new side are wanted.

    Returns:
        The numbers of the buggy lines. Where lines are only missing, an empty range starts at the next one.
    """
    try:
        files = PatchSet(patch.replace("\r\n", "\n"))
    except UnidiffParseError as error:
        raise InputError(f"The benchmark's patch is damaged: {str(error).strip()}. Restore it.") from None
    for file in files:
        if "/dev/null" in (file.source_file, file.target_file):
            continue
        for hunk in file:
            number = hunk.target_start if reverse else hunk.source_start
            lines = (line for line in hunk if line.is_context or line.is_added or line.is_removed)
            for unchanged, run in groupby(lines, key=lambda line: line.is_context):
                count = sum(unchanged or line.is_added == reverse for line in run)
                if not unchanged:
                    yield file.source_file.removeprefix("a/"), range(number, number + count)
                number += count
