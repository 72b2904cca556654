"""Gives true fixes to the check for tricks and to patch reduction, and lists those that they touch.

No test runs and no model is called. Every clean-up is taken to pass the tests, which is the worst case.
A fix from a clone is a commit that says it fixes something, changes tests, and changes one to three other
Python files. The lines that it adds to the tests stand for the failing tests.
"""

import argparse
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from epic.bugs import commits
from epic.datasets.bugs import clones
from epic.datasets.bugs.catalog import load_bugs
from epic.repair.codebase import FolderCodebase
from epic.repair.issues.environment import NO_TESTS
from epic.repair.reduction import Reducer
from epic.repair.sources import Sources
from epic.source.index.files import is_test
from epic.source.textfile import TextFile

_MOST_FILES = 3


@dataclass(frozen=True)
class TrueFix:
    name: str
    buggy: Mapping[str, bytes]
    fixed: Mapping[str, str]
    tests: str
    clone: Path | None = None

    def mentions(self, pattern: str, besides: Sequence[str]) -> bool:
        if self.clone is None:
            return False
        with clones.exported(self.clone, self.name, "project") as root:
            return FolderCodebase(root, NO_TESTS).mentions(pattern, besides)


def true_fixes(source: str) -> Iterator[TrueFix]:
    benchmark = load_bugs(source)
    if benchmark:
        for solved in benchmark.bugs:
            bug = solved.bug
            yield TrueFix(
                bug.id, {bug.path: bug.program.encode()}, {bug.path: solved.fix}, "\n".join(bug.assertions)
            )
        return
    clone = Path(source).resolve()
    for commit in commits.fixes(clone):
        paths = {hunk.paths[0] for hunk in commit.hunks if not is_test(hunk.paths[0])}
        rows = (row for hunk in commit.hunks if is_test(hunk.paths[0]) for row in hunk.lines)
        tests = "\n".join(row[1:] for row in rows if row.startswith("+"))
        if not tests or not 0 < len(paths) <= _MOST_FILES:
            continue
        if clones.git(clone, "diff-tree", "-r", "--root", "--diff-filter=A", commit.hash, "--", *paths):
            continue  # A patch adds no files.
        buggy = {path: clones.git(clone, "show", f"{commit.hash}~:{path}") for path in paths}
        fixed = {path: TextFile.of(clones.git(clone, "show", f"{commit.hash}:{path}")).text for path in paths}
        yield TrueFix(commit.hash[:12], buggy, fixed, tests, clone)


def measure(source: str, most: int | None) -> dict[str, Any]:
    """Return the number of fixes, each refusal's reason, and each change to a fix's code."""
    count, refused, changed = 0, {}, {}
    for fix in islice(true_fixes(source), most):
        reducer = Reducer(Sources(fix.buggy.get, fix.mentions), fix.tests)
        patch = reducer.sources.changed(fix.fixed)
        if not patch:
            continue
        count += 1
        reason = reducer.overfit(patch)
        if reason:
            refused[fix.name] = reason
        reduced = reducer.reduced(patch, lambda _: True)
        true = Sources({path: text.encode() for path, text in patch.items()}.get, fix.mentions)
        difference = true.changed({path: reducer.sources.text(path, reduced) for path in patch})
        if difference:
            rows = true.diff(difference).split("\n")
            changed[fix.name] = [row for row in rows if row[:1] in "+-" and row[1:].strip()]
    return {"fixes": count, "refused": refused, "changed": changed}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", help="humanevalfix, a QuixBugs checkout, or git clones")
    parser.add_argument("--each", type=int, default=50, help="how many of each clone's newest fixes")
    options = parser.parse_args()
    results = {
        Path(one).name: measure(one, None if load_bugs(one) else options.each) for one in options.sources
    }
    print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
