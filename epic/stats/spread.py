"""The centre and spread of repeated runs."""

from collections.abc import Sequence
from statistics import fmean, median, stdev
from typing import Any

from epic.stats.intervals import mean_interval


def describe(values: Sequence[float]) -> dict[str, Any]:
    """`sd` is the sample's standard deviation. It and `interval` are None for a single value."""
    interval = mean_interval(values)
    return {
        "mean": fmean(values),
        "median": median(values),
        "sd": stdev(values) if len(values) > 1 else None,
        "min": min(values),
        "max": max(values),
        "interval": interval and list(interval),
    }
