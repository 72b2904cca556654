"""95% confidence intervals. SciPy is slow to import, so each function imports it when called."""

from collections.abc import Sequence
from statistics import fmean


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """Wilson's score interval for a proportion. With no trials it spans everything."""
    if successes == trials == 0:
        return 0.0, 1.0
    from scipy.stats import binomtest

    interval = binomtest(successes, trials).proportion_ci(method="wilson")
    return float(interval.low), float(interval.high)


def paired_difference(a: Sequence[float], b: Sequence[float], seed: int) -> tuple[float, float, float]:
    """The mean of `a[i] - b[i]`, and its percentile bootstrap interval over the pairs."""
    if len(a) != len(b) or len(a) == 0:
        raise ValueError(f"a paired difference needs equally many values, not {len(a)} and {len(b)}")
    differences = [float(x) - float(y) for x, y in zip(a, b, strict=True)]
    mean = fmean(differences)
    if len(set(differences)) == 1:
        return mean, mean, mean
    import numpy as np
    from scipy.stats import bootstrap

    # `random_state` is the spelling that every supported SciPy accepts.
    interval = bootstrap(
        (differences,), np.mean, method="percentile", batch=500, random_state=np.random.default_rng(seed)
    ).confidence_interval
    return mean, float(interval.low), float(interval.high)


def mean_interval(values: Sequence[float]) -> tuple[float, float] | None:
    """The percentile bootstrap interval of a mean. One value gives none."""
    return paired_difference(values, [0.0] * len(values), seed=0)[1:] if len(values) > 1 else None
