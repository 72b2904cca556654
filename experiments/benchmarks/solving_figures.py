"""The figures and the plot of the comparison of methods, from its shards."""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from epic.experiments.benchmarks.solving import ARMS
from epic.stats.intervals import paired_gain, wilson

_OUTPUT_PRICE = 4
Steps = Sequence[tuple[int, bool]]
Arm = dict[str, Steps]
"""By task."""


class CurvePoint(NamedTuple):
    tokens: float
    """A task's mean."""
    solved: list[bool]

    def figures(self) -> dict[str, Any]:
        solved, tasks = sum(self.solved), len(self.solved)
        shares = {"pass_at_1": solved / tasks, "interval": wilson(solved, tasks)}
        return {"tasks": tasks, "solved": solved, **shares, "tokens": round(self.tokens)}


def read_shards(paths: Iterable[Path]) -> dict[str, dict[str, Arm]]:
    """By dataset, and for all of them together."""
    arms: dict[str, dict[str, Arm]] = defaultdict(lambda: defaultdict(dict))
    shards = [json.loads(path.read_text()) for path in sorted(paths)]
    for shard in shards:
        kin = [one for one in shards if all(one[name] == shard[name] for name in ("data", "arm"))]
        alike = all(one[name] == shard[name] for one in kin for name in ("settings", "shards"))
        if not alike or sorted(one["shard"] for one in kin) != list(range(shard["shards"])):
            raise SystemExit(
                f"The shards of {shard['arm']} on {shard['data']} are not those of one whole run."
            )
        for data in (shard["data"], "both"):
            arms[data][shard["arm"]] |= {task: row["steps"] for task, row in shard["tasks"].items()}
    return dict(sorted(arms.items(), key=lambda item: item[0] == "both"))


def curve(arm: Arm, tasks: Iterable[str]) -> list[CurvePoint]:
    """Each search ends with the call that reaches a threshold, which rises. That needs no hindsight."""
    searches = [arm[task] for task in sorted(tasks)]
    points = []
    for threshold in range(0, max(steps[-1][0] for steps in searches) + 10, 10):
        ends = [next((step for step in steps if step[0] >= threshold), steps[-1]) for steps in searches]
        points.append(CurvePoint(fmean(tokens for tokens, _ in ends), [solved for _, solved in ends]))
    return points


def within(points: Sequence[CurvePoint], tokens: float) -> CurvePoint | None:
    """The last point that costs no more, whether or not it is the best."""
    return next((point for point in reversed(points) if point.tokens <= tokens), None)


def compare(ours: Arm, theirs: Arm) -> dict[str, Any]:
    """On the tasks that both have. Gains are ours, each with its paired interval."""
    tasks = ours.keys() & theirs.keys()
    a, b = curve(ours, tasks), curve(theirs, tasks)
    figures = {
        "forms": a[-1].figures(),
        "other": b[-1].figures(),
        "gain": paired_gain(a[-1].solved, b[-1].solved),
    }
    least = min(a[-1].tokens, b[-1].tokens)
    cuts = {
        "first_answer": (a[0], b[0]),
        "at_equal_tokens": (within(a, least), within(b, least)),
        "at_a_third_of_its_tokens": (within(a, b[-1].tokens / 3), b[-1]),
    }
    for name, (x, y) in cuts.items():
        if x and y:
            figures[name] = {
                "forms": x.figures(),
                "other": y.figures(),
                "gain": paired_gain(x.solved, y.solved),
            }
    return figures


def plot(shards: Sequence[Path], arms: dict[str, Arm], path: Path) -> None:
    """On the tasks that all methods have. Priced, a task's tokens count as its whole search's did."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    tasks, outputs = set.intersection(*map(set, arms.values())), defaultdict[str, dict[str, int]](dict)
    for shard in (json.loads(one.read_text()) for one in shards):
        outputs[shard["arm"]] |= {task: row["output_tokens"] for task, row in shard["tasks"].items()}

    def priced(name: str) -> Arm:
        weights = {t: 1 + (_OUTPUT_PRICE - 1) * outputs[name][t] / (arms[name][t][-1][0] or 1) for t in tasks}
        return {t: [(round(tokens * weights[t]), solved) for tokens, solved in arms[name][t]] for t in tasks}

    figure = Figure(figsize=(10, 4), layout="constrained")
    plain, weighed = figure.subplots(1, 2, sharey=True)
    for name in (name for name in ARMS if name in arms):
        for axes, arm in ((plain, arms[name]), (weighed, priced(name))):
            points = curve(arm, tasks)
            across, up = [p.tokens for p in points], [fmean(p.solved) for p in points]
            axes.plot(across, up, "-o", markevery=[-1], markersize=5, label=name)
    for axes, title in ((plain, ""), (weighed, f", with output counted {_OUTPUT_PRICE} times")):
        axes.set_xlabel(f"Mean tokens a task{title}")
        axes.grid(alpha=0.3)
    plain.set_ylabel(f"pass@1 on hidden tests, {len(tasks)} tasks")
    plain.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    weighed.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    with matplotlib.rc_context({"svg.hashsalt": "epic", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    usual = [Path("experiments/results/solving")]
    parser.add_argument("--shards", type=Path, nargs="+", default=usual, help="files, or folders of them")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    shards = [file for path in options.shards for file in (path.glob("*.json") if path.is_dir() else [path])]
    datasets = read_shards(shards)
    figures = {
        data: {name: compare(arms["forms"], arm) for name, arm in arms.items() if name != "forms"}
        for data, arms in datasets.items()
    }
    print(json.dumps(figures, indent=1))
    if options.plot:
        plot(shards, datasets["both"], options.plot)


if __name__ == "__main__":
    main()
