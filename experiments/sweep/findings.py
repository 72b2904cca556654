"""What a study's finished cells show, and what they cannot."""

from collections.abc import Sequence
from math import ceil, floor
from statistics import fmean
from typing import Any

from epic.experiments.sweep.layout import Layout
from epic.stats import significance
from epic.stats.intervals import mean_interval, paired_difference, wilson
from epic.stats.spread import describe

Scores = dict[int, dict[str, tuple[float, float]]]
"""By seed and task: whether it was solved, and its tokens."""
MEASURES = ("solved", "tokens")
LEVEL = 0.05
_TESTS = ("paired_p", "wilcoxon_p", "mann_whitney_p", "bartlett_p")


class Findings:
    def __init__(self, layout: Layout, scores: dict[str, Scores]) -> None:
        self._layout, self._scores = layout, scores
        self._described: dict[tuple[str, ...], dict[str, Any]] = {}
        self._compared: dict[tuple[tuple[str, ...], ...], dict[str, Any] | None] = {}

    def all(self) -> dict[str, Any]:
        reference, *others = self._layout.settings
        versus = [self._versus([setting.label], [reference.label]) for setting in others]
        _judge(versus)
        settings = [
            {"setting": s.label, "changes": s.changes, **self._describe([s.label]), "versus": comparison}
            for s, comparison in zip(self._layout.settings, [None, *versus], strict=True)
        ]
        return {"reference": reference.label, "settings": settings, "factors": self._factors()}

    def _factors(self) -> list[dict[str, Any]]:
        """Ranked by effect: the gap between the best and the worst level."""
        factors: list[dict[str, Any]] = []
        for factor in self._layout.factors:
            first = factor["levels"][0]
            levels = [
                level
                | self._describe(level["settings"])
                | {"versus": None if level is first else self._versus(level["settings"], first["settings"])}
                for level in factor["levels"]
            ]
            factors.append({"name": factor["name"], "levels": levels})
        _judge([level["versus"] for factor in factors for level in factor["levels"]])
        for factor in factors:
            versus = [level["versus"] for level in factor["levels"] if level["versus"]]
            gaps = {measure: [0.0, *(one[measure]["difference"] for one in versus)] for measure in MEASURES}
            factor["effect"] = {m: max(gaps[m]) - min(gaps[m]) if versus else None for m in MEASURES}
            factor["told_apart"] = {m: any(one[m]["told_apart"] for one in versus) for m in MEASURES}
        return sorted(factors, key=lambda factor: [-round(factor["effect"][m] or 0, 9) for m in MEASURES])

    def _describe(self, labels: Sequence[str]) -> dict[str, Any]:
        if (key := tuple(labels)) not in self._described:
            scores = self._pool(labels)
            seeds, tasks = list(scores), list(next(iter(scores.values()), ()))
            figures: dict[str, Any] = {"seeds": len(seeds), "tasks": len(tasks), **dict.fromkeys(MEASURES)}
            for index, measure in enumerate(MEASURES if seeds else ()):
                by_seed, by_task = _margins(scores, seeds, tasks, index)
                interval = (
                    _share_interval(by_task, by_seed) if measure == "solved" else mean_interval(by_task)
                )
                figures[measure] = {**describe(by_seed), "task_interval": interval and list(interval)}
            self._described[key] = figures
        return self._described[key]

    def _versus(self, labels: Sequence[str], reference: Sequence[str]) -> dict[str, Any] | None:
        """A copy, since each family of comparisons has its own correction."""
        if (key := (tuple(labels), tuple(reference))) not in self._compared:
            self._compared[key] = _compare(self._pool(labels), self._pool(reference))
        found = self._compared[key]
        return found and found | {measure: dict(found[measure]) for measure in MEASURES}

    def _pool(self, labels: Sequence[str]) -> Scores:
        """The mean of several settings, on the seeds and tasks that all of them have."""
        first, *others = parts = [self._scores[label] for label in labels]
        pooled: Scores = {}
        for seed in (seed for seed in first if all(seed in other for other in others)):
            cells = [part[seed] for part in parts]
            if tasks := [task for task in first[seed] if all(task in cell for cell in cells)]:
                pooled[seed] = {
                    task: (fmean(cell[task][0] for cell in cells), fmean(cell[task][1] for cell in cells))
                    for task in tasks
                }
        return pooled


def _margins(
    scores: Scores, seeds: list[int], tasks: list[str], index: int
) -> tuple[list[float], list[float]]:
    """Each seed's mean over the tasks, and each task's mean over the seeds."""
    table = [[scores[seed][task][index] for task in tasks] for seed in seeds]
    return [fmean(row) for row in table], [fmean(column) for column in zip(*table, strict=True)]


def _share_interval(by_task: list[float], by_seed: list[float]) -> tuple[float, float]:
    """Wilson's, since a bootstrap claims certainty when all tasks pass. More seeds are not more tasks."""
    trials = by_task if len(by_task) > 1 else by_seed
    solved = round(sum(trials), 9)
    return wilson(floor(solved), len(trials))[0], wilson(ceil(solved), len(trials))[1]


def _compare(ours: Scores, theirs: Scores) -> dict[str, Any] | None:
    seeds = [seed for seed in ours if seed in theirs]
    tasks = [task for task in ours[seeds[0]] if task in theirs[seeds[0]]] if seeds else []
    if not tasks:
        return None
    comparison: dict[str, Any] = {"seeds": len(seeds), "tasks": len(tasks)}
    for index, measure in enumerate(MEASURES):
        (a_seeds, a_tasks), (b_seeds, b_tasks) = (
            _margins(side, seeds, tasks, index) for side in (ours, theirs)
        )
        # With one task, as in a project, only the seeds repeat.
        a, b = (a_tasks, b_tasks) if len(tasks) > 1 else (a_seeds, b_seeds)
        difference, low, high = paired_difference(a, b, seed=0)
        comparison[measure] = {
            "difference": difference,
            "interval": [low, high] if len(a) > 1 else None,
            "paired_p": significance.paired(a, b),
            "wilcoxon_p": significance.wilcoxon(a_seeds, b_seeds),
            "mann_whitney_p": significance.mann_whitney(a_seeds, b_seeds),
            "bartlett_p": significance.bartlett(a_seeds, b_seeds),
        }
    return comparison


def _judge(comparisons: Sequence[dict[str, Any] | None]) -> None:
    """Add Holm's correction of each test over these comparisons, and the verdict of the paired one."""
    for measure in MEASURES:
        family = [comparison[measure] for comparison in comparisons if comparison]
        for test in _TESTS:
            for one, corrected in zip(family, significance.holm([one[test] for one in family]), strict=True):
                one[f"{test}_holm"] = corrected
        for one in family:
            one["told_apart"] = one["paired_p_holm"] is not None and one["paired_p_holm"] < LEVEL
            direction = "more" if one["difference"] > 0 else "fewer"
            one["verdict"] = direction if one["told_apart"] else "cannot tell"
