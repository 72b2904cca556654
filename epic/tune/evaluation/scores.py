"""A prompt's score, and its gain over another, with 95% intervals. Near-duplicates count as one row."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from epic.fitness.metrics.macro import pseudo_values
from epic.tune.validation import least_gain

_TAIL = 0.025
Rows = Sequence[dict[str, Any]]
"""A prompt's trials, as its result stores them."""


def row_scores(rows: Rows) -> list[float]:
    """Return a value for each row, whose mean is the prompt's score. Under `f1` that is the macro-F1."""
    if any(row["class"] for row in rows):
        return pseudo_values([row["class"] for row in rows], [row["named"] for row in rows])
    return [row["score"] for row in rows]


def score_of(rows: Rows, groups: Sequence[str]) -> tuple[float, list[float]]:
    """Return the score, and the ends of its interval."""
    values = row_scores(rows)
    # On a scale from -1 to 1, the win and the loss that `least_gain` adds are one right and one wrong row.
    low, high = ((end + 1) / 2 for end in _interval([2 * value - 1 for value in values], groups))
    score = round(fmean(values), 9)
    return score, [max(0.0, min(low, score)), min(1.0, max(high, score))]


def gain_over(first: Rows, rows: Rows, groups: Sequence[str]) -> list[float]:
    """Return how much higher these rows score than the `first` prompt's, and a paired interval."""
    gains = [new - old for new, old in zip(row_scores(rows), row_scores(first), strict=True)]
    gain, (low, high) = round(fmean(gains), 9), _interval(gains, groups)
    return [gain, max(-1.0, min(low, gain)), min(1.0, max(high, gain))]


def _interval(values: Sequence[float], groups: Sequence[str]) -> tuple[float, float]:
    return least_gain(values, groups, _TAIL), -least_gain([-value for value in values], groups, _TAIL)
