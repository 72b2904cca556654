"""The scores of a study's settings, and how they are lined up to be compared."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

MEASURES = ("solved", "tokens")
LEVEL = 0.05
"""The chance of a false alarm that each family of comparisons may have."""


class Figures(NamedTuple):
    """Of one task in one cell, or the mean of several settings."""

    solved: float
    tokens: float
    cut_short: bool = False
    """An error or a refusal ended the search, so its tokens say nothing of the setting's cost."""


Scores = dict[int, dict[str, Figures]]
"""By seed and task."""


def pooled(parts: Sequence[Scores]) -> Scores:
    """The mean of several settings, on the seeds and tasks that all of them have."""
    parts = shared(parts)

    def mean(seed: int, task: str) -> Figures:
        solved, tokens, cut_short = zip(*(part[seed][task] for part in parts), strict=True)
        return Figures(fmean(solved), fmean(tokens), any(cut_short))

    return {seed: {task: mean(seed, task) for task in cell} for seed, cell in parts[0].items()}


def shared(parts: Sequence[Scores]) -> list[Scores]:
    """Each part on the seeds and tasks that all of them have, in one order."""
    common = {
        seed: [task for task in cell if all(task in part.get(seed, ()) for part in parts)]
        for seed, cell in parts[0].items()
    }
    return [
        {seed: {task: part[seed][task] for task in tasks} for seed, tasks in common.items() if tasks}
        for part in parts
    ]


def completed(scores: Scores) -> Scores:
    return {seed: {t: one for t, one in cell.items() if not one.cut_short} for seed, cell in scores.items()}


def margins(scores: Scores, measure: str) -> tuple[list[float], list[float]]:
    """Each seed's mean over its tasks, and each task's mean over its seeds."""
    by_task: dict[str, list[float]] = {}
    for cell in scores.values():
        for task, one in cell.items():
            by_task.setdefault(task, []).append(getattr(one, measure))
    by_seed = [fmean(getattr(one, measure) for one in cell.values()) for cell in scores.values()]
    return by_seed, list(map(fmean, by_task.values()))


def by_seed_and_task(scores: Scores, measure: str) -> dict[int, dict[str, float]]:
    return {seed: {t: getattr(one, measure) for t, one in cell.items()} for seed, cell in scores.items()}


def task_count(scores: Scores) -> int:
    """A tuning's test split differs by seed."""
    return len({task for cell in scores.values() for task in cell})


def repeats(scores: Scores) -> bool:
    """Several seeds that agree to the token on every task are one run, as at temperature 0."""
    first, *others = scores.values()
    return bool(others) and all(cell == first for cell in others)
