"""Bayesian regression of trials on a prompt effect and an item effect.

Prompt effects have a Gaussian prior whose covariance comes from shared genes, so each trial informs every
prompt with one of its genes. Item effects make prompts comparable although they met different items.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
_LEVEL_VARIANCE = 9.0
"""Of the level that all prompts share. It is large, so that the data decide the level."""
_OWN_SHARE = 0.15
"""The variance that a prompt's genes leave unexplained, in units of one gene's variance."""
_GENE_SPREADS = (0.4, 0.7, 1.2)
"""The candidates for one gene's standard deviation in log odds. The data choose among them.

A smaller one would let the cost, which is measured far more precisely, outvote real gains in score.
"""
_ITEM_SPREAD = 2.0
_STEPS = 4
_COST_GENE_SPREAD, _COST_ITEM_SPREAD, _COST_NOISE = 0.25, 1.0, 0.3


@dataclass(frozen=True)
class Fit:
    """The posterior of the prompt effects, and the mode of the item effects."""

    mean: Floats
    covariance: Floats
    items: Floats

    def draws(self, noise: Floats) -> Floats:
        """Turn standard normal noise, a row for each draw, into draws of the prompt effects."""
        root = np.linalg.cholesky(self.covariance + 1e-6 * np.eye(len(self.mean)))
        return self.mean + noise @ root.T


def sigmoid(values: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(values / 2))


def fit_scores(similarity: Floats, scores: Floats, seen: Floats) -> Fit:
    """Fit a logistic model by Laplace's approximation.

    Args:
        similarity: The inner products of the prompts' gene vectors.
        scores: From 0 to 1, with a row for each prompt and a column for each item.
        seen: 1 where a trial has run, and else 0.

    Returns:
        Effects in log odds.
    """
    mean = float((scores * seen).sum() + 1) / float(seen.sum() + 2)
    # Graded scores vary less than right and wrong do, so each says more (a quasi-binomial dispersion).
    dispersion = max(0.25, 1 - float((scores * (1 - scores) * seen).sum() / seen.sum()) / (mean * (1 - mean)))
    prompts, items = np.full(len(scores), np.log(mean / (1 - mean))), np.zeros(scores.shape[1])
    spread = _GENE_SPREADS[len(_GENE_SPREADS) // 2]
    for step in range(_STEPS):
        linear = prompts[:, None] + items
        chance = sigmoid(linear).clip(0.01, 0.99)
        variance = chance * (1 - chance)
        problem = _Problem(seen * variance / dispersion, linear + (scores - chance) / variance, _ITEM_SPREAD)
        if step == 1:
            spread = problem.likely_spread(similarity)
        fit = problem.solve(_prior(similarity, spread))
        prompts, items = fit.mean, fit.items
    return fit


def fit_costs(similarity: Floats, costs: Floats, seen: Floats) -> Fit:
    """Fit a linear model to the logarithm of each trial's cost. The arguments are as for `fit_scores`."""
    logs = np.log1p(costs)
    level = float((logs * seen).sum() / seen.sum())
    if not ((logs - level) * seen).round(9).any():
        return Fit(np.full(len(costs), level), np.zeros_like(similarity), np.zeros(costs.shape[1]))
    prior, noise = _prior(similarity, _COST_GENE_SPREAD), _COST_NOISE**2
    for _ in range(2):  # The first fit shows how much a cost varies, beyond its prompt and its item.
        fit = _Problem(seen / noise, logs - level, _COST_ITEM_SPREAD).solve(prior)
        squares = (seen * (logs - level - fit.mean[:, None] - fit.items) ** 2).sum()
        freedom = max(0, seen.sum() - seen.shape[1] - seen.any(1).sum() / 2)
        noise = float((squares + _COST_NOISE**2 * 4) / (freedom + 4))
    return Fit(fit.mean + level, fit.covariance, fit.items)


def _prior(similarity: Floats, spread: float) -> Floats:
    centred = similarity - similarity.mean(0) - similarity.mean(1)[:, None] + similarity.mean()
    return np.asarray(_LEVEL_VARIANCE + spread**2 * (centred + _OWN_SHARE * np.eye(len(similarity))))


class _Problem:
    """A weighted least-squares problem in the prompt effects, with the item effects integrated out."""

    def __init__(self, weights: Floats, targets: Floats, item_spread: float) -> None:
        self._weights, weighted = weights, weights * targets
        self._item_precision = weights.sum(0) + item_spread**-2
        self._item_sums = weighted.sum(0)
        shares = weights / self._item_precision
        self._precision = np.diag(weights.sum(1)) - shares @ weights.T
        self._sums = weighted.sum(1) - shares @ self._item_sums

    def solve(self, prior: Floats) -> Fit:
        covariance = np.linalg.solve(np.eye(len(prior)) + prior @ self._precision, prior)
        covariance = (covariance + covariance.T) / 2
        mean = covariance @ self._sums
        return Fit(mean, covariance, (self._item_sums - mean @ self._weights) / self._item_precision)

    def likely_spread(self, similarity: Floats) -> float:
        """Return the genes' standard deviation, as the candidates' mean weighted by marginal likelihood."""
        evidence = []
        for spread in _GENE_SPREADS:
            prior = _prior(similarity, spread)
            system = np.eye(len(prior)) + prior @ self._precision
            fitted = self._sums @ np.linalg.solve(system, prior @ self._sums)
            evidence.append((fitted - np.linalg.slogdet(system)[1]) / 2)
        weights = np.exp(np.array(evidence) - max(evidence))
        return float(np.sqrt(np.average(np.square(_GENE_SPREADS), weights=weights)))
