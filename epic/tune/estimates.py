"""What all the trials so far say of each prompt's score, cost and fitness."""

from collections.abc import Mapping, Sequence

import numpy as np
from threadpoolctl import ThreadpoolController

from epic.core.prompt import Prompt
from epic.runs.operators import objectives
from epic.tune.regression import Floats, fit_costs, fit_scores, sigmoid
from epic.tune.trials import Trials
from epic.tune.workload import Trial

_DRAWS = 200
_DIGITS = 6
"""Estimates are rounded, so that two machines decide alike."""
_THREAD_POOLS = ThreadpoolController()
_CURVE = np.linspace(-8, 8, 65)


class Estimates:
    """Estimates for measured and unmeasured prompts alike, from a regression on their genes."""

    def __init__(
        self,
        trials: Trials,
        genes: Mapping[Prompt, Mapping[str, float]],
        results: Mapping[Prompt, Mapping[str, Trial]],
        seed: int,
    ) -> None:
        """Fit the regression.

        Args:
            trials: Gives the fitness function and the cost of a trial.
            genes: The weighted genes of each prompt to estimate.
            results: The trials to learn from, by prompt and item. There must be at least one.
            seed: For the draws from the posterior.
        """
        self._rows = {prompt: row for row, prompt in enumerate(genes)}
        self._columns = {item: n for n, item in enumerate({i: 0 for own in results.values() for i in own})}
        seen, scores, costs = self._tables(trials, results)
        noise = np.random.RandomState(seed).standard_normal((2, _DRAWS, len(genes)))
        # On matrices this small, BLAS threads only take cores from a local model.
        with _THREAD_POOLS.limit(limits=1, user_api="blas"):
            similarity = _similarity(list(genes.values()))
            self._scores = fit_scores(similarity, scores, seen)
            self._costs = fit_costs(similarity, costs, seen)
            score_effects, cost_effects = self._scores.draws(noise[0]), self._costs.draws(noise[1])
        # These two turn a prompt's effect into its mean over the items.
        self._curve = sigmoid(_CURVE[:, None] + self._scores.items).mean(1)
        self._cost_level = float(np.log(np.exp(self._costs.items).mean()))
        self._mean_scores = self._mean_score(self._scores.mean).round(_DIGITS)
        self._mean_costs = self._mean_cost(self._costs.mean).round(_DIGITS)
        self._score_draws, weight = self._mean_score(score_effects), _token_weight(trials)
        self._fitness = _blended(self._mean_scores, self._mean_costs, weight)
        self._draws = _blended(self._score_draws, self._mean_cost(cost_effects), weight)

    def fitness(self, prompt: Prompt) -> float:
        return float(self._fitness[self._rows[prompt]])

    def score(self, prompt: Prompt) -> float:
        """Return the prompt's mean score on the training items, from 0 to 1."""
        return float(self._mean_scores[self._rows[prompt]])

    def cost(self, prompt: Prompt) -> float:
        """Return the mean cost of one of the prompt's trials."""
        return float(self._mean_costs[self._rows[prompt]])

    def gain(self, prompt: Prompt, other: Prompt) -> tuple[float, float]:
        """Return how much higher the prompt scores than the other, and the standard error of that."""
        gaps = self._score_draws[:, self._rows[prompt]] - self._score_draws[:, self._rows[other]]
        return self.score(prompt) - self.score(other), round(float(gaps.std()), _DIGITS)

    def chances(self, prompts: Sequence[Prompt]) -> list[float]:
        """Return each prompt's probability of being the fittest of these."""
        winners = self._draws[:, [self._rows[prompt] for prompt in prompts]].argmax(1)
        return [float(count) / _DRAWS for count in np.bincount(winners, minlength=len(prompts))]

    def regret(self, prompt: Prompt, rivals: Sequence[Prompt]) -> float:
        """Return the share of its fitness that knowing the best of these rivals is expected to add."""
        own = self._draws[:, self._rows[prompt]]
        best = self._draws[:, [self._rows[one] for one in (prompt, *rivals)]].max(1)
        return float((best - own).mean() / max(own.mean(), 1e-9))

    def information(self, item: str, prompt: Prompt) -> float | None:
        """Return the variance of the prompt's result on the item per unit of cost, or None for a new item.

        An item that every prompt solves, or none does, has little variance and tells prompts apart poorly.
        """
        if item not in self._columns:
            return None
        linear = self._scores.mean[self._rows[prompt]] + self._scores.items[self._columns[item]]
        chance = 1 / (1 + np.exp(-linear))
        return round(float(chance * (1 - chance) / np.exp(self._costs.items[self._columns[item]])), _DIGITS)

    def _tables(self, trials: Trials, results: Mapping[Prompt, Mapping[str, Trial]]) -> tuple[Floats, ...]:
        """Return where trials have run, their scores and their costs, as tables of prompts by items."""
        seen, scores, costs = np.zeros((3, len(self._rows), len(self._columns)))
        rows = np.repeat([self._rows[prompt] for prompt in results], [len(own) for own in results.values()])
        cells = rows, [self._columns[item] for own in results.values() for item in own]
        done = [trial for own in results.values() for trial in own.values()]
        seen[cells], costs[cells] = 1, [trials.cost(trial) for trial in done]
        scores[cells] = [_response(trials, trial) for trial in done]
        if not trials.fitness.built_in:  # A user's fitness has any scale.
            values = scores[seen > 0]
            scores = (scores - values.min()) / (float(np.ptp(values)) or 1.0)
        return seen, scores.clip(0, 1), costs

    def _mean_score(self, effects: Floats) -> Floats:
        return np.asarray(np.interp(effects, _CURVE, self._curve))

    def _mean_cost(self, effects: Floats) -> Floats:
        return np.expm1(effects + self._cost_level)


def _blended(scores: Floats, costs: Floats, token_weight: float) -> Floats:
    """Return the fitness that `epic.fitness.blend` gives to each mean score and mean cost."""
    return np.asarray(scores / (np.maximum(costs, 1) / 1000) ** token_weight).round(_DIGITS)


def _response(trials: Trials, trial: Trial) -> float:
    """Return what is regressed: the trial's progress, or a user's fitness of this trial alone."""
    if trials.fitness.built_in:
        return trial.progress
    return next(iter(objectives(trials.fitness, [trials.evaluation(trial)]).values()))


def _token_weight(trials: Trials) -> float:
    """Return the exponent of cost in the fitness. A user's fitness has already weighed each trial's cost."""
    return float(trials.fitness.keywords.get("token_weight", 0)) if trials.fitness.built_in else 0.0


def _similarity(genes: Sequence[Mapping[str, float]]) -> Floats:
    columns = {gene: n for n, gene in enumerate({gene: 0 for own in genes for gene in own})}
    features = np.zeros((len(genes), len(columns)))
    for row, own in enumerate(genes):
        features[row, [columns[gene] for gene in own]] = list(own.values())
    return features @ features.T
