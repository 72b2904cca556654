"""Two-sided p-values. Each is None where its test is not defined. SciPy is imported when called."""

from collections.abc import Sequence
from math import copysign, exp

_DIGITS = 9
"""Means that differ only by rounding are ties."""
_ENOUGH_FOR_NORMAL = 20


def paired(a: Sequence[float], b: Sequence[float]) -> float | None:
    """A permutation test of the mean difference. On passes and failures, it is McNemar's exact test."""
    return _flip_signs(_differences(a, b)) if len(a) > 1 else None


def wilcoxon(a: Sequence[float], b: Sequence[float]) -> float | None:
    """The signed-rank test. Permuting the signs keeps it valid with few pairs and many ties."""
    if len(a) < 2:
        return None
    from scipy.stats import rankdata

    differences = _differences(a, b)
    ranks = rankdata([abs(difference) for difference in differences])
    return _flip_signs([copysign(rank, d) for rank, d in zip(ranks, differences, strict=True)])


def mann_whitney(a: Sequence[float], b: Sequence[float]) -> float | None:
    if min(len(a), len(b)) < 2:
        return None
    a, b = _rounded(a), _rounded(b)
    if len({*a, *b}) == 1:
        return 1.0
    import numpy as np
    from scipy.stats import PermutationMethod, mannwhitneyu

    # With ties SciPy takes the normal approximation, whose p is far too low for a few values.
    few = min(len(a), len(b)) < _ENOUGH_FOR_NORMAL and len({*a, *b}) < len(a) + len(b)
    method = PermutationMethod(batch=1000, random_state=np.random.default_rng(0)) if few else "auto"
    return float(mannwhitneyu(a, b, method=method).pvalue)


def bartlett(a: Sequence[float], b: Sequence[float]) -> float | None:
    """Of equal variances. Both samples must vary."""
    if min(len(set(_rounded(a))), len(set(_rounded(b)))) < 2:
        return None
    from scipy import stats

    return float(stats.bartlett(_rounded(a), _rounded(b)).pvalue)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's correction, over the values that are not None."""
    ranked = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    corrected: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, index) in enumerate(ranked):
        corrected[index] = highest = max(highest, min(1.0, p * (len(ranked) - rank)))
    return corrected


def _rounded(values: Sequence[float]) -> list[float]:
    return [round(float(value), _DIGITS) for value in values]


def _differences(a: Sequence[float], b: Sequence[float]) -> list[float]:
    """Those that are not zero."""
    return list(filter(None, _rounded([x - y for x, y in zip(a, b, strict=True)])))


def _flip_signs(values: list[float]) -> float:
    """Exact for up to 13 values, or values of one size. Otherwise from 9,999 seeded draws."""
    if not values:
        return 1.0
    import numpy as np
    from scipy.stats import binomtest, permutation_test

    if len({abs(value) for value in values}) == 1:
        return float(binomtest(sum(value > 0 for value in values), len(values)).pvalue)
    # Whole numbers add up exactly, so that equal sums are seen as equal.
    whole = np.round(np.array(values) / max(map(abs, values)) * 720_720_000)
    result = permutation_test(
        (whole,), np.sum, permutation_type="samples", batch=1000, random_state=np.random.default_rng(0)
    )
    # The draws cannot show less than 0.0002, too much for many comparisons. Hoeffding's bound can.
    bound = 2 * exp(-(sum(values) ** 2) / (2 * sum(value**2 for value in values)))
    return min(float(result.pvalue), bound)
