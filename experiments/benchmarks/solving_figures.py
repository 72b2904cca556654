"""The figures and the plot of the comparison of methods, from its shards."""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from epic.stats.intervals import paired_gain, wilson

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
        "epic": a[-1].figures(),
        "other": b[-1].figures(),
        "gain": paired_gain(a[-1].solved, b[-1].solved),
    }
    least = min(a[-1].tokens, b[-1].tokens)
    cuts = {
        "at_equal_tokens": (within(a, least), within(b, least)),
        "at_a_third_of_its_tokens": (within(a, b[-1].tokens / 3), b[-1]),
    }
    for name, (x, y) in cuts.items():
        if x and y:
            figures[name] = {
                "epic": x.figures(),
                "other": y.figures(),
                "gain": paired_gain(x.solved, y.solved),
            }
    return figures


def plot(datasets: dict[str, dict[str, Arm]], path: Path) -> None:
    """Above, pass@1. Below, the default's gain over each rival at equal tokens, with its paired interval."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter, StrMethodFormatter

    whole = {data: arms for data, arms in datasets.items() if data != "both"}
    panels = [
        (f"{data}, {len(arms['epic'])} tasks", {n: arms[n] for n in ("epic", "retry", "direct")})
        for data, arms in whole.items()
    ]
    panels.append((f"Every fourth of both, {len(datasets['both']['reflexion'])} tasks", datasets["both"]))
    colours = {
        name: f"C{n}"
        for n, name in enumerate(("epic", "retry", "direct", "reflexion", "paper", "paper-examples"))
    }
    figure = Figure(figsize=(11, 5.6), layout="constrained")
    grid = figure.subplots(2, len(panels), sharex="col", sharey="row", height_ratios=(3, 2))
    for (title, arms), top, bottom in zip(panels, *grid, strict=True):
        tasks = set.intersection(*map(set, arms.values()))
        curves = {name: curve(arms[name], tasks) for name in colours if name in arms}
        for name, points in curves.items():
            across, up = [p.tokens for p in points], [fmean(p.solved) for p in points]
            top.plot(across, up, "-o", color=colours[name], markevery=[-1], markersize=5, label=name)
        rival = "paper-examples" if "paper-examples" in curves else "retry"
        pairs = [(point, within(curves[rival], point.tokens)) for point in curves["epic"]]
        gains = [
            (x.tokens, *paired_gain(x.solved, y.solved))
            for x, y in pairs
            if y and x.tokens <= curves[rival][-1].tokens
        ]
        across, gain, low, high = map(list, zip(*gains, strict=True))
        bottom.plot(across, [100 * g for g in gain], color=colours["epic"])
        bottom.fill_between(across, [100 * g for g in low], [100 * g for g in high], alpha=0.2, linewidth=0)
        bottom.axhline(0, color=colours[rival], linewidth=1)
        bottom.set_title(f"epic less {rival} (paired 95% interval)", fontsize=9)
        bottom.set_xlabel("Mean tokens a task")
        bottom.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        top.set_title(title)
        top.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        for axes in (top, bottom):
            axes.grid(alpha=0.3)
    grid[0][0].set_ylabel("pass@1 on hidden tests")
    grid[1][0].set_ylabel("Points")
    grid[0][-1].legend(loc="lower right", fontsize=8, ncols=2)
    with matplotlib.rc_context({"svg.hashsalt": "epic", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shards", type=Path, default=Path("experiments/results/solving"))
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    datasets = read_shards(options.shards.glob("*.json"))
    figures = {
        data: {name: compare(arms["epic"], arm) for name, arm in arms.items() if name != "epic"}
        for data, arms in datasets.items()
    }
    print(json.dumps(figures, indent=1))
    if options.plot:
        plot(datasets, options.plot)


if __name__ == "__main__":
    main()
