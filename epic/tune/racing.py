"""Statistical racing: prompts meet the same items, a block at a time, for as long as their order is in doubt.

The test is a paired t-test, as in CAPO.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import fmean
from typing import TypeVar

from epic.core.errors import AllowanceSpent

T = TypeVar("T")
Runner = TypeVar("Runner", bound=Hashable)


@dataclass(frozen=True)
class RacingRule:
    """The defaults are the cheapest rule that gets 90% of the possible gain in the racing benchmark."""

    block: int = 8
    """The items between two looks at the results."""
    alpha: float = 0.1
    """The level of the one-sided test that drops a prompt."""
    least_gain: float = 0.03
    """The share of the leader's fitness that a challenger must be able to add, from the second look on."""


def jackknife(results: Sequence[T], fitness: Callable[[Sequence[T]], float]) -> list[float]:
    """What each result adds to the fitness. So any fitness, such as a ratio, can be compared item by item."""
    count, whole = len(results), fitness(results)
    if count == 1:
        return [whole]
    parts = [-(count - 1) * fitness([*results[:n], *results[n + 1 :]]) for n in range(count)]
    shift = whole - fmean(parts)
    return [part + shift for part in parts]


def paired_race(
    challengers: Sequence[Runner],
    leader: Runner | None,
    items: Sequence[str],
    measure: Callable[[Sequence[Runner], Sequence[str]], Sequence[Sequence[float]]],
    rule: RacingRule,
    affords: Callable[[Sequence[Runner], Sequence[str]], bool] = lambda *_: True,
) -> dict[Runner, int]:
    """The number of items that each challenger met. The leader has met them all before, so it costs nothing.

    `measure` gives each runner's fitness on each item. `affords` says whether there are tokens for these
    runners to meet these items, and for the first of them to finish.
    """
    met, running = dict.fromkeys(challengers, 0), list(challengers)
    for end in range(rule.block, len(items) + rule.block, rule.block):
        shown = items[:end]
        running = [one for one in running if affords([one], shown)]
        while running and not affords(running, shown):
            running.pop()
        if not running:
            break
        field = running if leader is None else [leader, *running]
        try:
            values = dict(zip(field, measure(field, shown), strict=True))
        except AllowanceSpent:  # Replies were longer than expected. The earlier blocks still count.
            break
        met |= dict.fromkeys(running, len(shown))
        means = {runner: fmean(own) for runner, own in values.items()}
        best = values[max(field, key=means.__getitem__)]
        running = [one for one in running if not _behind(values[one], best, 0.0, rule.alpha)]
        if leader is not None and end > rule.block:
            gain = rule.least_gain * abs(means[leader])
            running = [one for one in running if not _behind(values[one], values[leader], gain, rule.alpha)]
        running.sort(key=means.__getitem__, reverse=True)
    return met


def _behind(own: Sequence[float], other: Sequence[float], gain: float, alpha: float) -> bool:
    """Whether a one-sided paired t-test shows that `own` is below `other` plus `gain`."""
    from scipy.special import stdtrit  # SciPy is slow to import.

    gaps = [theirs + gain - ours for ours, theirs in zip(own, other, strict=True)]
    if (count := len(gaps)) < 2:
        return False
    mean = fmean(gaps)
    error = sqrt(sum((gap - mean) ** 2 for gap in gaps) / (count - 1) / count)
    # Rounded, so that two machines decide alike.
    return round(mean - float(stdtrit(count - 1, 1 - alpha)) * error, 9) > 0
