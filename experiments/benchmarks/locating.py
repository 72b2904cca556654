"""Inject faults into published libraries, and see where `epic locate` ranks the faulty function.

Run as `python -m epic.experiments.benchmarks.locating`. EPIC_DATA names a folder with a git clone of each
library, under the repository's name.
"""

import argparse
import json
import math
import os
import pickle
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any, cast

from epic.bugs.faults import InjectedFault, draw_faults
from epic.core.errors import InputError
from epic.core.seeds import digest
from epic.core.suites import Baseline
from epic.repair.locating import locate
from epic.repair.outlines import FileOutline
from epic.sandbox.project.protected import is_protected
from epic.sandbox.project.runner import ProjectRunner
from epic.source.regions import enclosing
from epic.source.textfile import TextFile

Line = tuple[str, str, int]
"""A function's path, name and first line."""

_TOPS = (1, 3, 5)
_TEST_SECONDS = 3


@dataclass(frozen=True)
class Library:
    repository: str
    commit: str
    source: str
    """The path of its code."""
    arguments: str
    """For pytest."""

    @property
    def name(self) -> str:
        return self.repository.partition("/")[2]

    @property
    def command(self) -> str:
        python = shlex.quote(sys.executable)
        return f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {python} -m pytest -q -o addopts= --tb=no {self.arguments}"


LIBRARIES = (
    # The test left out needs the package to be installed.
    Library(
        "pytoolz/toolz",
        "568c2b8393973cd172a466546c9d95779c452438",
        "toolz/",
        "toolz --ignore=toolz/tests/test_package.py",
    ),
    Library("python-semver/python-semver", "d8813b67a2ec5d579365f51a6d8f96d02f3fcbc3", "src/", "tests"),
    Library("r1chardj0n3s/parse", "738447715c76f8ebc460b33320307faccafbc599", "parse.py", "tests"),
)


class Clone:
    """A library at its commit, in a folder that may be changed."""

    def __init__(self, library: Library, clones: Path, root: Path, saved: Path | None) -> None:
        self.library, self.root, self._saved = library, root, saved
        self.uncaught = 0
        archive = subprocess.run(
            ["git", "-C", clones / library.name, "archive", library.commit], capture_output=True
        )
        if archive.returncode:
            raise InputError(f"Clone {library.repository} from GitHub into {clones}, or set EPIC_DATA.")
        subprocess.run(["tar", "-x", "-C", root], input=archive.stdout, check=True)

    def caught_faults(self, seed: int) -> Iterator[tuple[InjectedFault, Baseline | None]]:
        """Each fault is in place until the next is asked for. None stands for a suite that cannot run."""
        healthy = self._baseline(None)
        if healthy is None or healthy.failures:
            raise InputError(f"The tests of {self.library.name} do not pass with no fault injected.")
        lines = {p: n for p, n in _covered(healthy).items() if p.startswith(self.library.source)}
        files = {path: TextFile.of((self.root / path).read_bytes()) for path in lines}
        texts = {path: file.text for path, file in files.items()}
        for fault in draw_faults(texts, {p: _in_bodies(p, texts[p], lines[p]) for p in lines}, seed):
            file, target = files[fault.path], self.root / fault.path
            target.write_bytes(file.encode(fault.apply(file.text)))
            baseline = self._baseline(fault)
            if baseline is None or baseline.failures:
                yield fault, baseline
            else:
                self.uncaught += 1
            target.write_bytes(file.encode(file.text))

    def _baseline(self, fault: InjectedFault | None) -> Baseline | None:
        file = self._saved and self._saved / f"{self.library.name}-{digest(self.library, fault)[:16]}.pickle"
        if file and file.exists():
            return cast(Baseline, pickle.loads(file.read_bytes()))
        try:
            with ProjectRunner(self.root, self.library.command, timeout=_TEST_SECONDS) as runner:
                baseline = runner.baseline()
        except InputError as error:
            print(f"{self.library.name}: {error}", file=sys.stderr)
            return None
        if file:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(pickle.dumps(baseline))
        return baseline


def _covered(baseline: Baseline) -> dict[str, set[int]]:
    covered: dict[str, set[int]] = {}
    for files in (baseline.coverage or {}).values():
        for path, lines in files.items():
            covered.setdefault(path, set()).update(lines)
    return {path: lines for path, lines in covered.items() if not is_protected(path, baseline)}


def _in_bodies(path: str, text: str, lines: set[int]) -> set[int]:
    outline = FileOutline(path, text)
    return {line for line in lines if (statement := outline.at(line)) and statement.role == "body"}


def ochiai(root: Path, baseline: Baseline) -> dict[Line, float]:
    """The textbook ranking: each function scores as its most suspicious line."""
    failing = {failure.test for failure in baseline.failures}
    scores: dict[Line, float] = {}
    for path in _covered(baseline):
        runs: Counter[int] = Counter()
        failed: Counter[int] = Counter()
        for test, files in (baseline.coverage or {}).items():
            runs.update(files.get(path, ()))
            failed.update(files.get(path, ()) if test in failing else ())
        outline = FileOutline(path, TextFile.of((root / path).read_bytes()).text)
        for line, count in failed.items():
            if (statement := outline.at(line)) and statement.role == "body":
                place = (path, statement.region.name, statement.region.first)
                scores[place] = max(scores.get(place, 0), count / math.sqrt(len(failing) * runs[line]))
    return scores


def rank(scores: dict[Line, float], faulty: Line) -> int | None:
    """Every tie counts as ahead of the faulty function."""
    return sum(score >= scores[faulty] for score in scores.values()) if faulty in scores else None


def judge(root: Path, fault: InjectedFault, baseline: Baseline | None) -> dict[str, Any]:
    text = TextFile.of((root / fault.path).read_bytes()).text
    region = enclosing(fault.path, text, fault.line, fault.line)
    faulty = (fault.path, region.name, region.first)
    suspects = locate(root, baseline) if baseline else []
    return asdict(fault) | {
        "old": fault.old.strip(),
        "new": fault.new.strip(),
        "function": region.name,
        "failing_tests": baseline and len(baseline.failures),
        "epic": rank({(s.path, s.name, s.first): s.score for s in suspects}, faulty),
        "ochiai": rank(ochiai(root, baseline), faulty) if baseline else None,
    }


def tops(rows: Sequence[dict[str, Any]]) -> dict[str, object]:
    return {"faults": len(rows)} | {
        method: {f"top_{n}": sum((row[method] or math.inf) <= n for row in rows) for n in _TOPS}
        for method in ("epic", "ochiai")
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--faults", type=int, default=10, help="for each library")
    parser.add_argument("--saved", type=Path, help="a folder that keeps the tests' results between runs")
    options = parser.parse_args()
    libraries, every = {}, []
    for library in LIBRARIES:
        with tempfile.TemporaryDirectory() as folder:
            checkout = Clone(library, Path(os.environ.get("EPIC_DATA", ".")), Path(folder), options.saved)
            caught = islice(checkout.caught_faults(options.seed), options.faults)
            rows = [judge(checkout.root, fault, baseline) for fault, baseline in caught]
        every += rows
        libraries[library.repository] = {"commit": library.commit, "uncaught": checkout.uncaught}
        libraries[library.repository] |= tops(rows) | {"each": rows}
    print(json.dumps({"seed": options.seed, **tops(every), "libraries": libraries}, indent=1))


if __name__ == "__main__":
    main()
