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
            figures: dict[str, Any] = {"seeds": len(scores), "tasks": _task_count(scores)}
            figures |= dict.fromkeys(MEASURES)
            for index, measure in enumerate(MEASURES if scores else ()):
                by_seed, by_task = _margins(scores, index)
                interval = (
                    _share_interval(by_task, by_seed) if measure == "solved" else mean_interval(by_task)
                )
                figures[measure] = {**describe(by_seed), "task_interval": interval and list(interval)}
            self._described[key] = figures
        return self._described[key]

    def _versus(self, labels: Sequence[str], reference: Sequence[str]) -> dict[str, Any] | None:
        """A copy, since each family of comparisons has its own correction."""
        if (key := (tuple(labels), tuple(reference))) not in self._compared:
            self._compared[key] = _compare(
                self._pool(labels), self._pool(reference), tasks_are_independent=self._layout.job != "tune"
            )
        found = self._compared[key]
        return found and found | {measure: dict(found[measure]) for measure in MEASURES}

    def _pool(self, labels: Sequence[str]) -> Scores:
        """The mean of several settings, on the seeds and tasks that all of them have."""
        parts = _shared([self._scores[label] for label in labels])

        def mean(seed: int, task: str, index: int) -> float:
            return fmean(part[seed][task][index] for part in parts)

        return {
            seed: {task: (mean(seed, task, 0), mean(seed, task, 1)) for task in cell}
            for seed, cell in parts[0].items()
        }


def _margins(scores: Scores, index: int) -> tuple[list[float], list[float]]:
    """Each seed's mean over its tasks, and each task's mean over its seeds."""
    by_task: dict[str, list[float]] = {}
    for cell in scores.values():
        for task, score in cell.items():
            by_task.setdefault(task, []).append(score[index])
    by_seed = [fmean(score[index] for score in cell.values()) for cell in scores.values()]
    return by_seed, list(map(fmean, by_task.values()))


def _task_count(scores: Scores) -> int:
    """A tuning's test split differs by seed."""
    return len({task for cell in scores.values() for task in cell})


def _shared(parts: Sequence[Scores]) -> list[Scores]:
    """Each part on the seeds and tasks that all of them have, in one order."""
    common = {
        seed: [task for task in cell if all(task in part.get(seed, ()) for part in parts)]
        for seed, cell in parts[0].items()
    }
    return [
        {seed: {task: part[seed][task] for task in tasks} for seed, tasks in common.items() if tasks}
        for part in parts
    ]


def _share_interval(by_task: list[float], by_seed: list[float]) -> tuple[float, float]:
    """Wilson's, since a bootstrap claims certainty when all tasks pass. More seeds are not more tasks."""
    trials = by_task if len(by_task) > 1 else by_seed
    solved = round(sum(trials), 9)
    return wilson(floor(solved), len(trials))[0], wilson(ceil(solved), len(trials))[1]


def _compare(ours: Scores, theirs: Scores, *, tasks_are_independent: bool) -> dict[str, Any] | None:
    ours, theirs = _shared([ours, theirs])
    if not ours:
        return None
    # A project has one bug, and one tuning decides all of its tasks. Then only the seeds repeat.
    by_task = tasks_are_independent and _task_count(ours) > 1
    comparison: dict[str, Any] = {
        "seeds": len(ours),
        "tasks": _task_count(ours),
        "paired_by": "task" if by_task else "seed",
    }
    for index, measure in enumerate(MEASURES):
        (a_seeds, a_tasks), (b_seeds, b_tasks) = _margins(ours, index), _margins(theirs, index)
        a, b = (a_tasks, b_tasks) if by_task else (a_seeds, b_seeds)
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
