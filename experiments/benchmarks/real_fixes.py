"""Repairs real bugs with no location given, and counts how many survive each stage of the pipeline.

A bug is a project just before one of its fixes, with that commit's tests. By default the model is scripted:
it gives the true fix once a prompt shows faulty code, and otherwise says that it sees no fault. That
measures the pipeline, and no model. With --model, a real one answers. The same command continues.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from epic.bugs import commits
from epic.core.errors import InputError
from epic.datasets.bugs import clones
from epic.experiments.benchmarks.loopback import loopback
from epic.repair.job import RepairJob
from epic.runs import runner
from epic.runs.invocation import Invocation
from epic.runs.watcher import Watcher
from epic.source.edits import EditFailed
from epic.source.index.files import is_test
from epic.source.locations import Location
from epic.source.patching.reply import read_edits
from epic.source.trees import tree_digest

STAGES = ("starts", "shown", "expressible", "accepted")
_MOST_FILES, _MOST_LINES = 3, 60


@dataclass(frozen=True)
class RealFix:
    clone: Path
    commit: str

    @cached_property
    def changed(self) -> list[str]:
        return clones.changed_files(self.clone, f"{self.commit}~", self.commit)

    @property
    def sources(self) -> list[str]:
        return [path for path in self.changed if path.endswith(".py") and not is_test(path)]

    @property
    def command(self) -> str:
        tests = [path for path in self.changed if re.search(r"(^|/)test_\w+\.py$", path)]
        return shlex.join([sys.executable, "-m", "pytest", "-q", "-o", "addopts=", *tests]) if tests else ""

    @cached_property
    def diff(self) -> str:
        return clones.difference(self.clone, f"{self.commit}~", self.commit, *self.sources).decode()

    def project(self, *, fixed: bool) -> AbstractContextManager[Path]:
        undo = b"" if fixed else clones.difference(self.clone, self.commit, f"{self.commit}~", *self.sources)
        return clones.exported(self.clone, self.commit, self.clone.name, undo)

    def qualifies(self) -> bool:
        """It is small, and its tests fail without it and pass with it, outside any sandbox."""
        lines = len(re.findall(r"^[-+](?![-+]{2})", self.diff, re.M)) if self.sources else 0
        if not (self.command and len(self.sources) <= _MOST_FILES and 0 < lines <= _MOST_LINES):
            return False
        return "/dev/null" not in self.diff and self._passes(fixed=True) and not self._passes(fixed=False)

    def is_shown(self, prompt: str) -> bool:
        """Whether it has some lines that the fix changes, with a neighbour, or two beside an addition."""
        shown = "\n".join(["", *filter(None, map(str.strip, prompt.split("\n"))), ""])
        for hunk in re.findall(r"^@@.*\n((?:[-+ ].*\n)+)", self.diff, re.M):
            rows = [(row[0], row[1:].strip()) for row in hunk.split("\n")[:-1] if row[1:].strip()]
            for run in re.finditer(r"[-+]+", "".join(mark for mark, _ in rows)):
                if all(re.match(r"#|import |from \S+ import ", text) for _, text in rows[slice(*run.span())]):
                    continue
                wider = 1 if "-" in run[0] else 2
                for start, end in (
                    (max(0, run.start() - wider), run.end()),
                    (run.start(), run.end() + wider),
                ):
                    old = [text for mark, text in rows[start:end] if mark != "+"]
                    if old[1:] and "\n".join(["", *old, ""]) in shown:
                        return True
        return False

    def is_expressible(self, root: Path) -> bool:
        """Whether the edit reader turns the fix, as a diff, into the fixed files."""
        places = [Location(path, "", 1, 1) for path in self.sources]
        with suppress(EditFailed):
            files = read_edits(
                self.diff, lambda p: (root / p).read_text() if p in self.sources else None, places
            )
            true = {p: clones.git(self.clone, "show", f"{self.commit}:{p}").decode() for p in self.sources}
            now = {path: (root / path).read_text() for path in true} | files
            return all(tree_digest(path, now[path]) == tree_digest(path, true[path]) for path in true)
        return False

    def _passes(self, *, fixed: bool) -> bool:
        with self.project(fixed=fixed) as root, suppress(subprocess.TimeoutExpired):
            _write_version(root)
            command = f"PYTHONPATH=src:. exec {self.command} -x"
            return not subprocess.run(
                command, shell=True, cwd=root, capture_output=True, timeout=40
            ).returncode
        return False


def _write_version(root: Path) -> None:
    """Installing humanize makes this file."""
    if (root / "src/humanize").is_dir():
        (root / "src/humanize/_version.py").write_text("__version__ = '0'\n")


def newest_fixes(clone: Path) -> Iterator[RealFix]:
    return filter(RealFix.qualifies, (RealFix(clone, commit.hash) for commit in commits.fixes(clone)))


class _Fates(Watcher):
    """Collects what became of each reply, in order. A reply that repeats a patch has no entry."""

    def __init__(self) -> None:
        self.seen: list[str] = []

    def noted(self, task_id: str, remark: str, detail: bool) -> None:
        if detail:
            self.seen.append(remark.partition(":")[0])


def repair(fix: RealFix, settings: dict[str, Any]) -> dict[str, Any]:
    shown, fates = [], _Fates()

    def answer(body: dict[str, Any], _: int) -> str:
        shown.append(fix.is_shown(body["messages"][-1]["content"]))
        return f"```diff\n{fix.diff}```" if shown[-1] else "I see nothing wrong in this code. Look further."

    with (
        fix.project(fixed=False) as root,
        tempfile.TemporaryDirectory() as out,
        loopback(0, answer) as server,
    ):
        _write_version(root)
        row: dict[str, Any] = {"expressible": fix.is_expressible(root)}
        scripted = {"model": "loopback", "base_url": server.options[-1], "cache": False}
        given = ({} if "model" in settings else scripted) | settings | {"test": fix.command}
        try:
            summary = runner.start(RepairJob, Invocation(str(root), given, Path(out)), fates).whole()
        except InputError as error:
            return row | {"starts": False, "refusal": str(error).replace(str(root), fix.clone.name)[:200]}
    spent = {"calls": summary["calls"], "tokens": summary["tokens"]}
    seen = {"replies": fates.seen} if "model" in settings else {"shown": any(shown)}
    return row | {"starts": True, **seen, "accepted": bool(summary["solved"]), **spent}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, nargs="+", help="git clones, named as their projects")
    parser.add_argument("--each", type=int, default=8, help="how many of each project's newest fixes")
    parser.add_argument("--same-bugs-as", type=Path, help="an earlier --json")
    parser.add_argument("--settings", type=json.loads, default={}, help='as JSON: {"model": "NAME"}')
    parser.add_argument("--json", type=Path, required=True)
    options = parser.parse_args()
    rows = json.loads(options.json.read_text()) if options.json.exists() else {}
    for clone in options.clones:
        fixes = newest_fixes(clone)
        if options.same_bugs_as:
            keys = map(str.split, json.loads(options.same_bugs_as.read_text()))
            fixes = (RealFix(clone, commit) for name, commit in keys if name == clone.name)
        for fix in islice(fixes, options.each):
            if (key := f"{clone.name} {fix.commit[:12]}") not in rows:
                rows[key] = repair(fix, {"allowance": 12_000} | options.settings)
                lines = ",\n".join(f" {json.dumps(name)}: {json.dumps(row)}" for name, row in rows.items())
                options.json.write_text(f"{{\n{lines}\n}}\n")
                print(key, rows[key], flush=True)
    print(
        len(rows), "bugs:", {stage: sum(row.get(stage, False) for row in rows.values()) for stage in STAGES}
    )


if __name__ == "__main__":
    main()
