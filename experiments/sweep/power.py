"""Before a study runs: the smallest difference in the share solved that it is likely to find."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from math import hypot, sqrt
from typing import Any

from epic.experiments.sweep.scores import LEVEL
from epic.stats.seeds_and_items import UNPAIRED_SHARE

POWER = 0.8
SEED_SD = 0.03
"""How much a tuning's true score is assumed to vary from seed to seed."""
UPSETS = 0.05
"""The share of tasks that the worse setting is assumed to solve while the better one does not."""
_SUITABILITY = 0.05
"""The assumed variance, over items, of the true difference between two tunings. More seeds leave it."""
_MOST = 100_000


@dataclass(frozen=True)
class Size:
    """A study, as far as its power depends on it."""

    seeds: int
    tasks: int
    """That each cell is scored on. For a tuning, its test split."""
    comparisons: int
    """The settings that are compared with a reference, or the factors of a Sobol sample."""
    tunings: bool = False
    samples: int = 0
    """The settings of a Sobol sample, or 0 for another design."""


def power(size: Size) -> dict[str, Any]:
    """State what a study can detect, and what a smaller difference would need.

    Returns:
        `difference`, the true difference that the study finds four times in five, as a share. It is None if
        even the largest would be missed. `smaller` is half of it, or 25 points if that is less. `needs` has
        the number of seeds, of tasks or of samples with which that is found, for those that can get there.
        `assumes` says in words what the figures rest on.
    """
    found = detectable(size)
    smaller = min(0.25, found / 2)
    names = ["tasks"] if size.tasks > 1 else []
    names += ["seeds"] if size.tunings or size.tasks == 1 else []
    names += ["samples"] if size.samples else []
    needs = {name: _least(size, name, smaller) for name in names}
    if size.tunings:
        assumes = f"scores near 50%, and tunings that vary by {100 * SEED_SD:.0f} points from seed to seed"
    elif size.samples:
        assumes = "scores near 50%"
    else:
        assumes = f"that the worse setting still wins on {UPSETS:.0%} of the tasks"
    return {
        "difference": round(found, 3) if found < 1 else None,
        "smaller": round(smaller, 3),
        "needs": {name: count for name, count in needs.items() if count < _MOST},
        "assumes": assumes,
    }


def detectable(size: Size) -> float:
    """The difference that the study's own test finds with a chance of `POWER`. It is 1 at most."""
    level = LEVEL / size.comparisons
    if size.samples:
        return min(1.0, _by_regression(size, level))
    if size.tunings:
        return min(1.0, _over_seeds_and_items(size, level))
    return _by_paired_test(size.tasks if size.tasks > 1 else size.seeds, level)


def _least(size: Size, name: str, difference: float) -> int:
    def is_enough(count: int) -> bool:
        changes: dict[str, Any] = {name: count}
        return detectable(replace(size, **changes)) <= difference

    return bisect_left(range(_MOST), True, lo=getattr(size, name), key=is_enough)


def _errors(level: float, freedom: float) -> float:
    """By how many standard errors a difference must exceed zero for a t test to have `POWER`."""
    from scipy.special import stdtrit  # SciPy is slow to import.

    return float(stdtrit(freedom, 1 - level / 2) + stdtrit(freedom, POWER))


def _by_paired_test(pairs: int, level: float) -> float:
    """McNemar's test, in the normal approximation with a correction for continuity."""
    from scipy.special import ndtri

    for thousandths in range(1, 1000):
        difference = thousandths / 1000
        differing = min(1.0, difference + 2 * UPSETS)
        needed = ndtri(1 - level / 2) * sqrt(differing) + ndtri(POWER) * sqrt(differing - difference**2)
        if pairs * difference - 1 >= needed * sqrt(pairs):
            return difference
    return 1.0


def _over_seeds_and_items(size: Size, level: float) -> float:
    if size.seeds < 2 or size.tasks < 2:
        return 1.0
    over_seeds = sqrt(2 * (0.25 / size.tasks + SEED_SD**2) / size.seeds)
    # Welch's degrees of freedom lie between one and two times those of one setting.
    return hypot(
        over_seeds * _errors(level * UNPAIRED_SHARE, 1.7 * (size.seeds - 1)),
        sqrt(_SUITABILITY / size.tasks) * _errors(level, size.tasks - 1),
    )


def _by_regression(size: Size, level: float) -> float:
    """For a factor whose response is a straight line over its range."""
    from scipy.special import fdtri, stdtrit

    freedom = size.samples - 1 - 2 * size.comparisons
    if freedom < 3:
        return 1.0
    # The seeds of a search may repeat each other, as at temperature 0, so they are not counted on.
    repeats = size.seeds if size.tunings or size.tasks == 1 else 1
    noise = sqrt((0.25 / size.tasks + size.tunings * SEED_SD**2) / repeats)
    errors = sqrt(2 * fdtri(2, freedom, 1 - level)) + stdtrit(freedom, POWER)
    over_tasks = sqrt(_SUITABILITY / size.tasks) * _errors(LEVEL, size.tasks - 1) if size.tasks > 1 else 0
    return max(float(errors) * noise * sqrt(12 / size.samples), over_tasks)
