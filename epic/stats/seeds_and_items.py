"""Compares two methods whose results vary with the seed as well as with the test items.

A tuning's seed decides which prompt it finds, and that prompt decides every test item. A test over items
alone would take one lucky seed for a better method. A test over a few seeds alone has almost no power.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from math import exp, hypot, log, sqrt
from statistics import fmean, variance
from typing import Any, NamedTuple

Results = Mapping[Any, Mapping[Any, float]]
"""A method's score, by seed and then by item."""

PAIRED_SHARE, UNPAIRED_SHARE = 0.4, 0.8
"""Either of two tests over seeds may find a difference, so each gets a share of the error rate. The shares
exceed 1 because the tests mostly err together. `benchmarks/study_statistics.py` measures the overall rate."""
_LEVEL = 0.05
_LEAST_P = 1e-12


class Difference(NamedTuple):
    """A mean difference, its 95% interval, and the two-sided p-value of there being none."""

    value: float
    low: float
    high: float
    p: float


class _Variance(NamedTuple):
    """An estimate of the variance of a mean, and its degrees of freedom."""

    value: float
    freedom: float

    def margin(self, level: float) -> float:
        """Half the width of Student's interval, at this error rate."""
        from scipy.special import stdtrit  # SciPy is slow to import.

        return sqrt(self.value) * -float(stdtrit(self.freedom, level / 2))


def difference_over_seeds_and_items(ours: Results, theirs: Results) -> Difference | None:
    """Estimate by how much one method beats another, on new seeds and new items.

    The uncertainty has two parts: the spread of the seeds' means, and the covariance between seeds that
    share items. Each gets its own Student's interval, and the two are added in quadrature (Banerjee, 1961).
    The spread is measured twice. Paired differences cancel what a seed does to both methods, and Welch's
    test has up to twice their degrees of freedom. The narrower is used. The result is never narrower than
    the paired interval over the items alone, since a few seeds can agree by chance.

    Args:
        ours: One method's score for each seed and item. Seeds may have the same items, other items, or some
            of each. An item has the same key wherever it appears.
        theirs: The other method's scores, for the same seeds and items.

    Returns:
        The mean over seeds of `ours` less `theirs`. None if there is only one seed, or a seed has only one
        item, since one kind of variation is then unknown.

    Raises:
        ValueError: If the methods differ in their seeds or items.
    """
    if ours.keys() != theirs.keys() or any(ours[seed].keys() != theirs[seed].keys() for seed in ours):
        raise ValueError("a paired difference needs the same seeds and items on both sides")
    if len(ours) < 2 or any(len(scores) < 2 for scores in ours.values()):
        return None
    differences = [{item: ours[seed][item] - theirs[seed][item] for item in ours[seed]} for seed in ours]
    mean = fmean(fmean(scores.values()) for scores in differences)
    over_items, shared = _item_variances(differences)
    paired = _seed_variance(differences)
    unpaired = _welch(_seed_variance(list(ours.values())), _seed_variance(list(theirs.values())))

    def margin(level: float) -> float:
        over_seeds = min(paired.margin(level * PAIRED_SHARE), unpaired.margin(level * UNPAIRED_SHARE))
        return max(over_items.margin(level), hypot(over_seeds, shared.margin(level)))

    return Difference(mean, mean - margin(_LEVEL), mean + margin(_LEVEL), _p_value(mean, margin))


def _seed_variance(by_seed: Sequence[Mapping[Hashable, float]]) -> _Variance:
    means = [fmean(scores.values()) for scores in by_seed]
    return _Variance(variance(means) / len(means), len(means) - 1)


def _item_variances(by_seed: Sequence[Mapping[Hashable, float]]) -> tuple[_Variance, _Variance]:
    """The variance that comes from drawing the items, and the part of it that the seeds have in common.

    The spread of the seeds' means cannot show the common part: it is the same in each of them.
    """
    residuals: dict[Hashable, list[float]] = defaultdict(list)
    for scores in by_seed:
        mean, scale = fmean(scores.values()), sqrt(len(scores) * (len(scores) - 1))
        for item, score in scores.items():
            residuals[item].append((score - mean) / scale)
    whole = sum(sum(own) ** 2 for own in residuals.values())
    squares = sum(residual**2 for own in residuals.values() for residual in own)
    seeds, freedom = len(by_seed), len(residuals) - 1
    common = max(0.0, whole - squares) / (seeds * (seeds - 1))
    return _Variance(whole / seeds**2, freedom), _Variance(common, freedom)


def _welch(first: _Variance, second: _Variance) -> _Variance:
    """The sum of two estimates, with Welch and Satterthwaite's degrees of freedom."""
    total = first.value + second.value
    if not total:
        return first
    return _Variance(total, 1 / sum((part.value / total) ** 2 / part.freedom for part in (first, second)))


def _p_value(mean: float, margin: Callable[[float], float]) -> float:
    """The lowest error rate at which the interval leaves out zero."""
    from scipy.optimize import brentq

    if abs(mean) <= margin(1.0):
        return 1.0
    if abs(mean) > margin(_LEAST_P):
        return _LEAST_P
    return exp(brentq(lambda power: margin(exp(power)) - abs(mean), log(_LEAST_P), 0.0, xtol=1e-9))
