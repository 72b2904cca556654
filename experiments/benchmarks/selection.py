"""Compare `epic select` with the highest pass rate and CodeT's dual agreement, on CodeGen-16B's samples.

Run as `python -m epic.experiments.benchmarks.selection POOLS`, a folder with CodeT's published solutions and
tests for HumanEval. The judgement was developed on the even task numbers, so the odd ones are the default.
"""

import argparse
import json
import math
import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import TypeVar, cast

from epic.core.hidden import Problem
from epic.core.observation import Observation
from epic.core.task import Suite, Task
from epic.core.verdict import Outcome
from epic.datasets.catalog import load_problems
from epic.datasets.files import read_records
from epic.datasets.samples import SampleRecord
from epic.fitness.trust import judge
from epic.sandbox.functions import Sandbox
from epic.solve.grading import grade_samples, with_time_limit
from epic.solve.selection import TaskSamples, observe_pools, trial_for
from epic.source.asserts import parse_asserts
from epic.stats.intervals import paired_difference

Scores = Sequence[tuple[float, ...]]
_T = TypeVar("_T")

_ASSERTS_PER_SAMPLE = 5
"""As in CodeT."""
_GRADING_SECONDS = 1.0
_POOL_SIZES = (100, 10)


def _passed(outcomes: Sequence[Outcome]) -> frozenset[int]:
    return frozenset(at for at, outcome in enumerate(outcomes) if outcome.status == "passed")


def pass_rate(seen: Sequence[Observation]) -> Scores:
    """Like each rule, it first keeps the samples that pass the most examples."""
    return [(len(_passed(one.examples)), len(_passed(one.tests))) for one in seen]


def dual_agreement(seen: Sequence[Observation]) -> Scores:
    groups = [(len(_passed(one.examples)), _passed(one.tests)) for one in seen]
    sizes = Counter(groups)
    return [(examples, len(tests) * math.sqrt(sizes[examples, tests])) for examples, tests in groups]


RULES: dict[str, Callable[[Sequence[Observation]], Scores]] = {
    "epic": lambda seen: [(fitness,) for fitness in judge(seen).fitness],
    "pass_rate": pass_rate,
    "codet": dual_agreement,
    "random": lambda seen: [(len(_passed(one.examples)),) for one in seen],
}


def accuracy(scores: Scores, right: Sequence[bool]) -> float:
    """The chance of a right choice, with ties broken at random."""
    best = max(scores)
    return fmean(is_right for score, is_right in zip(scores, right, strict=True) if score == best)


def compare(
    seen: Sequence[Sequence[Observation]], right: Sequence[Sequence[bool]], size: int
) -> dict[str, object]:
    """Percentages. Each task's samples are cut into pools of `size`; the intervals resample tasks."""
    by_task: dict[str, list[float]] = {name: [] for name in (*RULES, "ceiling")}
    for observations, verdicts in zip(seen, right, strict=True):
        cuts = [slice(start, start + size) for start in range(0, len(verdicts), size)]
        for name, rule in RULES.items():
            by_task[name].append(fmean(accuracy(rule(observations[cut]), verdicts[cut]) for cut in cuts))
        by_task["ceiling"].append(fmean(any(verdicts[cut]) for cut in cuts))
    result: dict[str, object] = {name: round(100 * fmean(values), 1) for name, values in by_task.items()}
    for rival in ("pass_rate", "codet"):
        mean, low, high = (round(100 * x, 1) for x in paired_difference(by_task["epic"], by_task[rival], 0))
        result[f"epic_minus_{rival}"] = {"mean": mean, "interval": [low, high]}
    return result


class Pools:
    def __init__(self, folder: Path, problems: Sequence[Problem]) -> None:
        self._problems = {problem.task.id: problem for problem in with_time_limit(problems, _GRADING_SECONDS)}
        solutions, tests = (_read(folder / f"codegen-16b-{kind}.jsonl.gz") for kind in ("solutions", "tests"))
        self.tasks = [problem.task for problem in problems]
        self.samples = {
            t.id: [SampleRecord(t.id, text, False, t.id) for text in solutions[t.id]] for t in self.tasks
        }
        self.tests = {task.id: _suite(task, tests[task.id]) for task in self.tasks}

    def observe(self, sandbox: Sandbox, *, examples: bool) -> list[list[Observation]]:
        pools = (
            TaskSamples(t, self.samples[t.id], trial_for(t, self.tests[t.id], examples=examples))
            for t in self.tasks
        )
        return [observations for _, _, observations in observe_pools(pools, sandbox)]

    def grade(self, sandbox: Sandbox) -> list[list[bool]]:
        results = (grade_samples(samples, self._problems, sandbox) for samples in self.samples.values())
        return [[bool(graded.passed) for graded in task] for task in results]

    def export(self, folder: Path) -> None:
        samples = (
            {"task_id": s.task_id, "completion": s.text} for task in self.samples.values() for s in task
        )
        _write(folder / "samples.jsonl", samples)
        _write(
            folder / "tests.jsonl", ({"task_id": name, "tests": s.cases} for name, s in self.tests.items())
        )


def _read(path: Path) -> dict[str, Sequence[str]]:
    return {record.task_id(): record.texts("samples") for record in read_records(path)}


def _write(path: Path, records: Iterable[object]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def _suite(task: Task, samples: Sequence[str]) -> Suite:
    """The samples continue a prompt that ends in `assert `."""
    asserts = (parse_asserts(f"assert {text}", task.entry_point, _ASSERTS_PER_SAMPLE) for text in samples)
    return Suite(task.entry_point, tuple(case for cases in asserts for case in cases))


def _kept(folder: Path | None, name: str, compute: Callable[[], _T]) -> _T:
    if folder is None:
        return compute()
    if not (path := folder / f"{name}.pickle").exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(compute()))
    return cast("_T", pickle.loads(path.read_bytes()))


def measure(pools: Pools, half: str, saved: Path | None) -> dict[str, object]:
    with Sandbox() as sandbox:
        right = _kept(saved, f"{half}-graded", lambda: pools.grade(sandbox))
        seen = {
            "without_examples": _kept(
                saved, f"{half}-without", lambda: pools.observe(sandbox, examples=False)
            ),
            "with_examples": _kept(saved, f"{half}-with", lambda: pools.observe(sandbox, examples=True)),
        }
    return {"model": "CodeGen-Mono-16B", "task_numbers": half, "tasks": len(right)} | {
        setting: {f"{size}_samples": compare(observations, right, size) for size in _POOL_SIZES}
        for setting, observations in seen.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", type=Path)
    parser.add_argument("--half", choices=("even", "odd"), default="odd")
    parser.add_argument("--saved", type=Path, help="a folder that keeps the programs' results between runs")
    parser.add_argument("--export", type=Path, help="only write every task's files for `epic select` here")
    options = parser.parse_args()
    problems = load_problems("humaneval").problems
    if options.export:
        Pools(options.pools, problems).export(options.export)
    else:
        pools = Pools(options.pools, problems[options.half == "odd" :: 2])
        print(json.dumps(measure(pools, options.half, options.saved), indent=1))


if __name__ == "__main__":
    main()
