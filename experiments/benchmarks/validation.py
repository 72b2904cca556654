"""Rejecting wrong patches with the project runner, against copying the project and running its suite.

The project's suite must pass. One fault is put into a copy of it. Each wrong patch is another change
to the faulty function, as a model's would be. The true fix is judged too, but not timed.
"""

import argparse
import ast
import json
import os
import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from epic.core.suites import Baseline
from epic.sandbox.project.protected import is_protected
from epic.sandbox.project.runner import ProjectRunner
from epic.source.regions import enclosing

_SWAPS = (
    *((" == ", " != "), (" != ", " == "), (" < ", " >= "), (" > ", " <= "), (" + ", " - "), (" - ", " + ")),
    *((" and ", " or "), (" or ", " and "), (" is not ", " is "), (" is None", " is not None")),
    *(
        ("if not ", "if "),
        ("if ", "if not "),
        ("True", "False"),
        ("False", "True"),
        ("return ", "return not "),
    ),
)
_ENOUGH_CHANGES = 8
_NAIVE_SECONDS = 300


def mutants(text: str, lines: set[int]) -> Iterator[str]:
    """Each differs from the text in one of these lines, and parses."""
    rows = text.split("\n")
    for number in sorted(lines):
        for old, new in _SWAPS:
            if old in rows[number - 1].partition("#")[0]:
                changed = "\n".join(
                    [*rows[: number - 1], rows[number - 1].replace(old, new, 1), *rows[number:]]
                )
                try:
                    ast.parse(changed)
                except SyntaxError:
                    continue
                yield changed


def inject(runner: ProjectRunner, green: Baseline, rng: random.Random) -> tuple[str, str, set[int]]:
    """A file, a faulty text for it that the suite notices, and the lines of the faulty function."""
    runs = Counter(
        (path, line)
        for files in (green.coverage or {}).values()
        for path, lines in files.items()
        for line in lines
    )
    sources = {path for path in {path for path, _ in runs} if not is_protected(path, green)}
    places = sorted(
        place for place, count in runs.items() if place[0] in sources and count < len(green.passing)
    )
    for path, line in rng.sample(places, len(places)):
        text = (runner.root / path).read_text()
        region = enclosing(path, text, line, line)
        lines = {number for number in range(region.first, region.last + 1) if (path, number) in runs}
        if len(list(mutants(text, lines))) >= _ENOUGH_CHANGES:
            for faulty in mutants(text, {line}):
                if runner.check(green, {path: faulty.encode()}).status == "regression":
                    return path, faulty, lines
    raise SystemExit("No fault was found that the suite notices.")


def naive(project: Path, command: str, path: str, text: str) -> bool:
    """Whether a patched copy passes. It keeps the bytecode of other files, which is in its favour."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copytree(project, Path(folder, project.name), symlinks=True))
        (copy / path).write_text(text)
        for compiled in (copy / path).parent.glob(f"__pycache__/{Path(path).stem}.*"):
            compiled.unlink()
        return _passes(copy, command)


def _passes(project: Path, command: str) -> bool:
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    variables["PYTHONPATH"] = str(project / "src")
    limited = f"ulimit -t {_NAIVE_SECONDS}; {command}"
    nowhere = subprocess.DEVNULL
    return not subprocess.call(
        limited, shell=True, cwd=project, env=variables, stdout=nowhere, stderr=nowhere
    )


def _clock() -> tuple[float, float]:
    """Wall time, and the processor time of this process and all its descendants, living or not."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    living = sum(sum(child.cpu_times()[:4]) for child in psutil.Process().children(recursive=True))
    return time.perf_counter(), time.process_time() + ended.ru_utime + ended.ru_stime + living


def _timed(action: Any, *arguments: object) -> tuple[Any, tuple[float, float]]:
    wall, cpu = _clock()
    result = action(*arguments)
    wall_after, cpu_after = _clock()
    return result, (wall_after - wall, cpu_after - cpu)


def measure(project: Path, command: str, path: str, fix: str, wrong: list[str]) -> dict[str, Any]:
    _passes(project, command)  # Compiles it.
    with ProjectRunner(project, command) as runner:
        baseline, setup = _timed(runner.baseline)
        ours = [_timed(runner.check, baseline, {path: text.encode()}) for text in [*wrong, fix]]
    theirs = [_timed(naive, project, command, path, text) for text in [*wrong, fix]]
    return {
        "file": path,
        "tests": len(baseline.passing) + len(baseline.failures),
        "failing": len(baseline.failures),
        "baseline_seconds": {"wall": round(setup[0], 2), "cpu": round(setup[1], 2)},
        "verdicts": [verdict.status for verdict, _ in ours],
        "naive_passed": [passed for passed, _ in theirs],
        "ours": [seconds for verdict, seconds in ours if verdict.status != "plausible"],
        "naive": [seconds for passed, seconds in theirs if not passed],
    }


def summarise(faults: list[dict[str, Any]]) -> dict[str, Any]:
    times = {way: [seconds for fault in faults for seconds in fault.pop(way)] for way in ("ours", "naive")}
    pairs = [
        pair for fault in faults for pair in zip(fault["verdicts"], fault.pop("naive_passed"), strict=True)
    ]
    summary: dict[str, Any] = {
        "patches": len(pairs),
        "rejected": len(times["ours"]),
        "same_verdicts": sum((status == "plausible") == passed for status, passed in pairs),
    }
    for column, kind in enumerate(("wall", "cpu")):
        for average in (statistics.mean, statistics.median):
            ours, theirs = (average(seconds[column] for seconds in times[way]) for way in ("ours", "naive"))
            figures = {"runner": round(ours, 3), "naive": round(theirs, 3), "times": round(theirs / ours, 1)}
            summary[f"{average.__name__}_{kind}_seconds_to_reject"] = figures
    return summary | {"faults": [fault | {"verdicts": Counter(fault["verdicts"])} for fault in faults]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="its environment must lie outside this folder")
    parser.add_argument("command")
    parser.add_argument("--faults", type=int, default=3)
    parser.add_argument("--patches", type=int, default=8, help="wrong patches for each fault")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = random.Random(options.seed)
    faults = []
    with ProjectRunner(options.project, options.command) as runner:
        green = runner.baseline()
        if green.failures:
            sys.exit(f"The suite must pass, but {green.failures[0].test} fails: {green.failures[0].message}")
        for _ in range(options.faults):
            path, faulty, lines = inject(runner, green, rng)
            fix = (runner.root / path).read_text()
            wrong = [text for text in mutants(faulty, lines) if text != fix]
            wrong = rng.sample(wrong, min(options.patches, len(wrong)))
            with tempfile.TemporaryDirectory() as folder:
                project = Path(shutil.copytree(runner.root, Path(folder, runner.root.name), symlinks=True))
                (project / path).write_text(faulty)
                faults.append(measure(project, options.command, path, fix, wrong))
    print(json.dumps(summarise(faults), indent=2))


if __name__ == "__main__":
    main()
