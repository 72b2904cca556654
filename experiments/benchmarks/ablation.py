"""What each part of `--method epic` adds, at several costs, from a finished `epic sweep ablation`."""

import argparse
import json
from pathlib import Path
from typing import Any

from epic.experiments.benchmarks.solving import graded_steps
from epic.experiments.benchmarks.solving_figures import Arm, curve, within
from epic.experiments.sweep.layout import Layout
from epic.experiments.sweep.shared_sandbox import SharedSandbox
from epic.solve.plan import SolvePlan
from epic.stats.intervals import paired_gain
from epic.store.run import RunStore

COSTS = (350, 500, 750)


def read_arms(run: Path) -> dict[str, Arm]:
    arms = {}
    with RunStore.open(run, read_only=True) as store, SharedSandbox(None) as sandbox:
        for cell in Layout.recorded(store).cells():
            problems, part = (
                SolvePlan.recorded(store.within(cell.setting.material)).problems,
                store.within(cell.key),
            )
            arms[cell.label] = {p.task.id: graded_steps(p, part, sandbox)["steps"] for p in problems}
    return arms


def figures(arm: Arm, base: Arm) -> dict[str, Any]:
    points = curve(arm, arm)
    cuts = {cost: within(points, cost) for cost in COSTS}
    return points[-1].figures() | {
        "gain": paired_gain(points[-1].solved, curve(base, arm)[-1].solved),
        "solved_within_mean_tokens": {cost: point and sum(point.solved) for cost, point in cuts.items()},
        "solved_tasks": " ".join(task for task, steps in arm.items() if steps[-1][1]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    arms = read_arms(parser.parse_args().run)
    base = next(iter(arms.values()))
    print(json.dumps({label: figures(arm, base) for label, arm in arms.items()}, indent=1))


if __name__ == "__main__":
    main()
