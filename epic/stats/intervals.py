"""95% confidence intervals. SciPy is slow to import, so it waits until a function needs it."""

from collections.abc import Sequence
from math import sqrt
from statistics import NormalDist, fmean

_Z = NormalDist().inv_cdf(0.975)


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """Wilson's score interval for a proportion. With no trials it spans everything."""
    if successes == trials == 0:
        return 0.0, 1.0
    centre = successes + _Z**2 / 2
    margin = _Z * sqrt(successes * (trials - successes) / trials + _Z**2 / 4)
    low, high = (round((centre + side * margin) / (trials + _Z**2), 12) for side in (-1, 1))
    return abs(low), high


def paired_gain(a: Sequence[bool], b: Sequence[bool]) -> tuple[float, float, float]:
    """The share that `a` passes less the share that `b` does, with Bonett and Price's interval.

    A bootstrap's is too narrow when few pairs differ.
    """
    pairs = list(zip(a, b, strict=True))
    ours, theirs, count = pairs.count((True, False)), pairs.count((False, True)), len(pairs)
    p, q = (ours + 1) / (count + 2), (theirs + 1) / (count + 2)
    margin = _Z * sqrt((p + q - (p - q) ** 2) / (count + 2))
    return (ours - theirs) / count, max(-1.0, p - q - margin), min(1.0, p - q + margin)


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
