"""Fits a sum of one response for each factor, so that each is estimated with the others accounted for."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

Array = NDArray[np.float64]
_CURVE_POINTS = 9
_LEAST_FREEDOM = 3
"""With fewer residual degrees of freedom than this, no interval would be of use."""


class Factor(NamedTuple):
    """A factor's value in each observation. A continuous one gets a curve, and any other a mean a value."""

    values: Sequence[Hashable]
    continuous: bool


class Point(NamedTuple):
    """The fitted response at one value, averaged over the other factors, and its 95% interval."""

    value: Hashable
    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Response:
    """One factor's part of the fit."""

    points: list[Point]
    effect: float
    """The gap between the highest and the lowest point."""
    margin: float
    """Half of Scheffé's 95% interval for the effect, which allows for having picked those two points."""
    p: float
    """Of the F test that the factor does nothing."""
    weights: Array
    """The effect is the sum of the observations, each times its weight."""


def responses(factors: Sequence[Factor], observed: Sequence[float]) -> list[Response] | None:
    """Fit by least squares. Curves are parabolas, or straight lines if the observations are too few.

    Args:
        factors: Each must take at least two values.
        observed: The measure, in the order of the factors' values.

    Returns:
        A response for each factor. None if the observations cannot separate the factors.
    """
    for degree in (2, 1):
        bases = [_basis(factor, degree) for factor in factors]
        design = np.hstack([np.ones((len(observed), 1)), *(at_data for _, at_data, _ in bases)])
        freedom = len(observed) - design.shape[1]
        if freedom >= _LEAST_FREEDOM and np.linalg.matrix_rank(design) == design.shape[1]:
            break
    else:
        return None
    y, solver = np.array(observed, float), np.linalg.pinv(design)
    # The floor keeps rounding errors from counting as an effect where the fit is exact.
    noise = max(float(np.sum((y - design @ solver @ y) ** 2)) / freedom, (1e-9 * max(1, abs(y).max())) ** 2)
    found, start = [], 1
    for shown, _, at_shown in bases:
        rows = solver[start : start + at_shown.shape[1]]
        found.append(_response(shown, solver[0] + at_shown @ rows, rows, y, noise, freedom))
        start += len(rows)
    return found


def _basis(factor: Factor, degree: int) -> tuple[list[Hashable], Array, Array]:
    """The values to show, and the factor's centred columns at the observations and at those values."""
    shown = list(dict.fromkeys(factor.values))
    if factor.continuous:
        data = np.array(factor.values, float)
        grid = np.unique(data)
        grid = grid[np.unique(np.linspace(0, len(grid) - 1, _CURVE_POINTS).round().astype(int))]
        shown, powers = grid.tolist(), np.arange(1, min(degree, len(grid) - 1) + 1)
        at_data, at_shown = (((x - data.mean()) / data.std())[:, None] ** powers for x in (data, grid))
    else:
        at_shown = np.eye(len(shown))[:, 1:]
        at_data = at_shown[[shown.index(value) for value in factor.values]]
    return shown, at_data - at_data.mean(axis=0), at_shown - at_data.mean(axis=0)


def _response(
    shown: list[Hashable], fits: Array, rows: Array, y: Array, noise: float, freedom: int
) -> Response:
    """`fits` has the observations' weights in each point, and `rows` those in each coefficient."""
    means = fits @ y
    margins = stats.t.ppf(0.975, freedom) * np.sqrt(noise * np.sum(fits**2, axis=1))
    points = [
        Point(value, float(mean), float(mean - margin), float(mean + margin))
        for value, mean, margin in zip(shown, means, margins, strict=True)
    ]
    weights, coefficients, terms = fits[means.argmax()] - fits[means.argmin()], rows @ y, len(rows)
    f_ratio = coefficients @ np.linalg.solve(rows @ rows.T, coefficients) / (terms * noise)
    margin = np.sqrt(terms * stats.f.ppf(0.95, terms, freedom) * noise * np.sum(weights**2))
    return Response(
        points, float(weights @ y), float(margin), float(stats.f.sf(f_ratio, terms, freedom)), weights
    )
