"""Bugs that a project once had: small fixes from its history, undone in today's code."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, product
from pathlib import PurePosixPath

from epic.bugs.commits import Commit, Hunk
from epic.bugs.subject import Mutant, Subject
from epic.datasets.bugs.made import Edit
from epic.sandbox.project.protected import named_as_test
from epic.source.regions import Region

_MOST_CHANGED = 60
"""Lines added and removed by the whole commit, outside tests but with its docstrings."""
_LONGEST = 12
"""Lines from a bug's first change to its last."""
_CONTEXT = (3, 2, 1, 0)


def mined(subject: Subject, commits: Iterable[Commit]) -> Iterator[Mutant]:
    """A commit gives one candidate for each function that it changed."""
    for commit in commits:
        hunks = [hunk for hunk in commit.hunks if not named_as_test(PurePosixPath(hunk.paths[0]))]
        if sum(line[0] != " " for hunk in hunks for line in hunk.lines) > _MOST_CHANGED:
            continue
        edits: dict[tuple[str, Region], list[Edit]] = {}
        for path, edit in (found for hunk in hunks for found in _reversals(subject, hunk)):
            function = subject.function_at(path, edit.line - (not edit.fix), edit.line + len(edit.fix) - 1)
            # Changes to comments and docstrings stay as they are today.
            if function and subject.tree(path, function, edit) != subject.tree(path, function):
                edits.setdefault((path, function), []).append(_code_only(subject, path, function, edit))
        for (path, function), parts in edits.items():
            whole = _joined(subject.files[path].text, parts)
            if whole and max(len(whole.fix), len(whole.buggy)) <= _LONGEST:
                yield Mutant(path, function, whole, "commit", commit.hash, commit.message)


def _reversals(subject: Subject, hunk: Hunk) -> Iterator[tuple[str, Edit]]:
    """Each run of changed lines that can still be found.

    git misses the move of a file that was much changed with it. Such a file is sought by its name.
    """
    name = PurePosixPath(hunk.paths[-1]).name
    moved = [path for path in subject.functions if PurePosixPath(path).name == name]
    paths = [path for path in hunk.paths if path in subject.functions] or moved
    after = [line[1:] for line in hunk.lines if line[0] != "-"]
    start = 0
    for unchanged, group in groupby(hunk.lines, key=lambda line: line[0] == " "):
        run = list(group)
        fix = tuple(line[1:] for line in run if line[0] != "-")
        for path in () if unchanged else paths:
            if line := _find(subject.files[path].lines, after, start, start + len(fix)):
                yield path, Edit(line, fix, tuple(line[1:] for line in run if line[0] == "-"))
        start += len(fix)


def _find(today: tuple[str, ...], after: Sequence[str], start: int, end: int) -> int | None:
    """Where `after[start:end]` now begins, by as much of its context as is left. None if in doubt."""
    for context in _CONTEXT:
        lead = min(context, start)
        wanted = tuple(after[start - lead : end + context])
        if not "".join(wanted).strip():
            return None
        found = [
            i for i, line in enumerate(today) if line == wanted[0] and today[i : i + len(wanted)] == wanted
        ]
        if found:
            return found[0] + lead + 1 if len(found) == 1 else None
    return None


def _code_only(subject: Subject, path: str, function: Region, edit: Edit) -> Edit:
    """Without the changes to a docstring that come just before those to the code."""
    if not any('"""' in line for line in edit.fix):
        return edit
    tree = subject.tree(path, function, edit)
    cuts = sorted(product(range(len(edit.fix) + 1), range(len(edit.buggy) + 1)), key=sum, reverse=True)
    shorter = (Edit(edit.line + kept, edit.fix[kept:], edit.buggy[dropped:]) for kept, dropped in cuts)
    return next(each for each in shorter if subject.tree(path, function, each) == tree)


def _joined(healthy: str, edits: list[Edit]) -> Edit | None:
    """None if they overlap."""
    buggy, limit = healthy, float("inf")
    for edit in sorted(edits, key=lambda edit: -edit.line):
        if edit.line + len(edit.fix) > limit:
            return None
        buggy, limit = edit.apply(buggy), edit.line
    return Edit.between(healthy, buggy)
