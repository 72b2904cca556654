"""Checks the rule for when to rewrite a description, on SpecFix's recorded programs of strong models.

A case is a HumanEval+ task whose first four programs all fail its examples. Four more programs then come from
the same description, or from SpecFix's rewrite of it. The first that passes the examples is graded.
"""

import argparse
import json
from collections import Counter
from dataclasses import asdict
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

from epic.core.hidden import Problem
from epic.core.task import Suite
from epic.core.verdict import Verdict
from epic.datasets.catalog import load_problems
from epic.engine.individual import Score
from epic.sandbox.functions import Sandbox
from epic.solve.clarifying import shared_mistakes
from epic.source.examples import docstring_examples

_DRAWN, _ORDERS = 4, 20


def cases(row: dict[str, Any], problem: Problem, sandbox: Sandbox) -> Counter[str]:
    """Sums over seeded orders of the programs. A task that SpecFix left alone keeps its own programs."""
    task, hidden = problem.task, problem.hidden
    examples = Suite(task.entry_point, docstring_examples(task))
    assert hidden

    @cache
    def visible(program: str) -> Verdict:
        return sandbox.run(program, examples, patience=1)

    @cache
    def right(program: str) -> bool:
        return sandbox.run(program, hidden, stop_at_failure=True).passed

    def solves(programs: list[str]) -> bool:
        return next((right(one) for one in programs[:_DRAWN] if visible(one).passed), False)

    original, rewritten = (
        [one for cluster in (row.get(name) or {}).get("cluster_list", ()) for one in cluster["programs_str"]]
        for name in ("original_clusters", "repaired_clusters")
    )
    counts = Counter[str]()
    for rng in map(Random, range(_ORDERS)) if examples.cases and original[_DRAWN:] else ():
        order = rng.sample(original, len(original))
        if not any(visible(one).passed for one in order[:_DRAWN]):
            outcomes = ([asdict(one) for one in visible(program).outcomes] for program in order[:_DRAWN])
            fires = shared_mistakes([Score({"pass_rate": 0}, {"outcomes": one}) for one in outcomes])
            anew = rng.sample(rewritten, len(rewritten)) or order[_DRAWN:]
            found = {"cases": True, "resampling": solves(order[_DRAWN:]), "rewriting": solves(anew)}
            counts.update(f"{'fires' if fires else 'silent'}: {name}" for name in found if found[name])
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specfix", type=Path, help="a checkout of jimbou/SpecFix")
    folder = parser.parse_args().specfix / "experiment_results/main_experiment/SpecFix"
    problems, counts = {one.task.id: one for one in load_problems("humaneval+").problems}, Counter[str]()
    tasks = set()
    with Sandbox() as sandbox:
        for path in sorted(folder.glob("*/humaneval-1.jsonl")):
            for row in map(json.loads, path.read_text().splitlines()):
                if own := cases(row, problems[row["task_id"]], sandbox):
                    counts += own
                    tasks.add(row["task_id"])
    print(
        json.dumps(
            {"tasks": len(tasks)} | {name: counts[name] / _ORDERS for name in sorted(counts)}, indent=1
        )
    )


if __name__ == "__main__":
    main()
