"""Fit the weights of `epic locate --issue` to SWE-bench instances of projects that the benchmark leaves out.

Run as `python -m epic.experiments.benchmarks.report_weights INSTANCES CLONES`.
"""

import argparse
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from epic.datasets.bugs.swebench import exported, read_instances
from epic.datasets.bugs.swebench_answers import InstanceAnswer, read_answers
from epic.experiments.benchmarks.reports import fixed_parts
from epic.source.index.project import Index, Scores
from epic.source.index.report import Report
from epic.source.index.signals import Signals, Table

_SHRINK = 0.5
_AGAINST = ("aside", "block")


@dataclass(frozen=True)
class RankedReport:
    """The evidence for each candidate, and which of them were fixed."""

    table: Table
    fixed: NDArray[np.bool_]


def choices(index: Index, report: str, answer: InstanceAnswer) -> tuple[RankedReport, RankedReport]:
    """Among the files, and among the parts of the fixed files."""
    signals = Signals(index, Report.of(report))
    files = np.isin(index.paths, list(answer.changed_lines()))
    parts = np.isin(np.arange(len(index.parts)), fixed_parts(index, answer))
    ranked = np.bincount(index.file_of, signals.candidates, len(files)) > 0
    inside = signals.candidates & files[index.file_of]
    return (
        RankedReport({key: scores[ranked] for key, scores in signals.files.items()}, files[ranked]),
        RankedReport({key: scores[inside] for key, scores in signals.parts.items()}, parts[inside]),
    )


def fit(cases: Sequence[RankedReport]) -> dict[str, float]:
    """The weights under which a softmax gives most to what was fixed. No evidence may count against."""
    keys = list(cases[0].table)
    rows = [(np.column_stack([c.table[key] for key in keys]), c.fixed) for c in cases if c.fixed.any()]

    # Tracebacks and paths are in few reports, so little data should leave them some weight, not none.
    usual = np.array([-1.0 if key in _AGAINST else 1.0 for key in keys])

    def loss(weights: Scores) -> float:
        odds = [(np.exp(matrix @ weights), fixed) for matrix, fixed in rows]
        surprise = sum(np.log(each.sum() / each[fixed].sum()) for each, fixed in odds)
        return float(surprise + _SHRINK * np.square(weights - usual).sum())

    bounds = [(None if key in _AGAINST else 0, None) for key in keys]
    best = minimize(loss, usual, bounds=bounds).x
    return {key: round(float(weight), 1) for key, weight in zip(keys, best, strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("instances", type=Path)
    parser.add_argument("clones", type=Path)
    options = parser.parse_args()
    answers, index, pairs = read_answers(options.instances), None, []
    for instance in read_instances(options.instances):
        with exported(instance, options.clones) as root:
            index = Index.of_copy(root, index)
            pairs.append(choices(index, instance.report, answers[instance.id]))
    files, parts = zip(*pairs, strict=True)
    print(json.dumps({"files": fit(files), "parts": fit(parts)}, indent=1))


if __name__ == "__main__":
    main()
