"""Compares two finished repairs of the same bugs: bugs fixed against tokens to the first plausible patch.

python -m epic.experiments.benchmarks.repair CIGAR_RUN CHATREPAIR_RUN --out FOLDER
"""

import argparse
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from epic.core.errors import InputError
from epic.repair.plan import RepairPlan
from epic.repair.results import BugResult
from epic.store.run import RunStore

_SHARED = ("bugs checksum", "model identity", "allowance", "location")


@dataclass(frozen=True)
class Arm:
    identity: dict[str, Any]
    dataset: str
    results: list[BugResult]

    @classmethod
    def read(cls, folder: Path) -> Self:
        with RunStore.open(folder, read_only=True) as store:
            if "bugs checksum" not in store.identity:
                raise InputError(f"{folder} is no repair of a benchmark.")
            plan = RepairPlan.recorded(store)
            results = [BugResult.load(record) for bug in plan.ids if (record := store.get("result", bug))]
            if len(results) < len(plan.ids):
                raise InputError(f"{folder} is unfinished. Use `epic resume {folder}` first.")
            return cls(store.identity, plan.name, results)

    @property
    def firsts(self) -> list[int]:
        return sorted(r.tokens_to_first for r in self.results if r.tokens_to_first is not None)

    def spent(self, cap: int) -> int:
        """On all bugs, fixed or not, if each search stopped at its first plausible patch or at `cap`."""
        return sum(min(cap, result.tokens_to_first or result.tokens) for result in self.results)

    def figures(self) -> dict[str, Any]:
        return {
            "strategy": self.identity["strategy"],
            "patches_wanted": self.identity["patches"],
            "plausible": len(self.firsts),
            "correct": sum(result.correct_rank is not None for result in self.results),
            "correct_first": sum(result.correct_rank == 1 for result in self.results),
            "errors": sum(bool(result.error) for result in self.results),
            "tokens_until_first": self.spent(max(result.tokens for result in self.results)),
            "tokens": sum(result.tokens for result in self.results),
        }


def compare(arm: Arm, baseline: Arm) -> dict[str, Any]:
    for name in _SHARED:
        if arm.identity[name] != baseline.identity[name]:
            raise InputError(f"The runs differ in {name}, so they cannot be compared.")
    return {
        "dataset": arm.dataset,
        "bugs": len(arm.results),
        **{name: arm.identity[name] for name in ("model", "allowance", "location")},
        "method": arm.figures(),
        "baseline": baseline.figures(),
        "at_the_baselines_fixes": _matched(arm, baseline),
    }


def _matched(arm: Arm, baseline: Arm) -> dict[str, Any] | None:
    """What each spends on all bugs, with the lowest cap per bug that gives it the baseline's number of fixes.

    Both caps are chosen in hindsight. None if the baseline fixes nothing, or the method fixes fewer.
    """
    fixes = len(baseline.firsts)
    if not 0 < fixes <= len(arm.firsts):
        return None
    caps = [side.firsts[fixes - 1] for side in (arm, baseline)]
    tokens = [arm.spent(caps[0]), baseline.spent(caps[1])]
    return {"fixes": fixes, "caps": caps, "tokens": tokens, "saving": round(1 - tokens[0] / tokens[1], 4)}


def plot(arms: Sequence[Arm], path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator, StrMethodFormatter

    figure = Figure(figsize=(9, 3.8), layout="constrained")
    each, total = figure.subplots(1, 2, sharey=True)
    for arm, style in zip(arms, ("-", "--"), strict=True):
        caps = [0, *arm.firsts, max(result.tokens for result in arm.results)]
        fixed = [*range(len(caps) - 1), len(arm.firsts)]
        each.step(caps, fixed, style, where="post", label=arm.identity["strategy"])
        total.step([arm.spent(cap) for cap in caps], fixed, style, where="post")
    each.set(xlabel="Tokens to a bug's first plausible patch", ylabel="Bugs with a plausible patch")
    total.set(xlabel="Tokens on all bugs, as the cap on each rises")
    for axes in (each, total):
        axes.set(xlim=(0, None), ylim=(0, None))
        axes.xaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"), major_locator=MaxNLocator(5))
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(alpha=0.3)
    each.legend(loc="lower right")
    first = arms[0]
    figure.suptitle(f"{first.dataset}: {len(first.results)} bugs, location {first.identity['location']}")
    with matplotlib.rc_context({"svg.hashsalt": "epic", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})


def write_report(run: Path, baseline: Path, out: Path) -> dict[str, Any]:
    arms = Arm.read(run), Arm.read(baseline)
    report = compare(*arms)
    kept = ("solved", "correct_rank", "tokens_to_first", "tokens", "calls")
    per_bug = {
        pair[0].task_id: {
            side: {name: getattr(result, name) for name in kept}
            for side, result in zip(("method", "baseline"), pair, strict=True)
        }
        for pair in zip(arms[0].results, arms[1].results, strict=True)
    }
    out.mkdir(parents=True, exist_ok=True)
    (out / "repair.json").write_text(json.dumps(report | {"per_bug": per_bug}, indent=1) + "\n")
    plot(arms, out / "repair.svg")
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("baseline", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="Gets repair.json and repair.svg.")
    arguments = parser.parse_args()
    try:
        print(json.dumps(write_report(arguments.run, arguments.baseline, arguments.out), indent=2))
    except InputError as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
