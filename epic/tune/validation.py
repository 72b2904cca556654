"""Decides on the validation split whether a template may replace the default."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from math import ceil, sqrt
from statistics import NormalDist, fmean, pvariance

from epic.core.errors import AllowanceSpent
from epic.engine.individual import Individual
from epic.tune.splits import FEWEST
from epic.tune.trials import Trials

CONFIDENCE = 0.9
MARGIN = 0.05
_BLOCK = 8


def validate(trials: Trials, finalists: Sequence[Individual], items: Sequence[str]) -> list[Individual]:
    """Score the default and its rivals anew, on the same items: as many as the allowance has room for.

    Each one's evidence gets its `gain` on the default, and the `least_gain` that the items vouch for.
    """
    prompts = [one.prompt for one in finalists]
    with suppress(AllowanceSpent):
        for start in range(0, len(items), _BLOCK):
            trials.run([(prompt, item) for item in items[start : start + _BLOCK] for prompt in prompts])
    met = [item for item in items if all((prompt, item) in trials.known for prompt in prompts)]
    if len(met) < FEWEST:
        return []
    validated: list[Individual] = []
    for one, score in zip(finalists, trials.score(prompts, met), strict=True):
        gains = [trials.known[one.prompt, item].worth - trials.known[prompts[0], item].worth for item in met]
        found = {"gain": fmean(gains), "least_gain": least_gain(gains)} if validated else {}
        validated.append(replace(one, score=replace(score, evidence={**score.evidence, **found})))
    return validated


def least_gain(gains: Sequence[float]) -> float:
    """The lower end of a one-sided interval for the mean of paired gains.

    One win and one loss are added, as Bonett and Price do, so that a few ties do not look like certainty.
    """
    padded = [*gains, 1.0, -1.0]
    return round(fmean(padded) - NormalDist().inv_cdf(CONFIDENCE) * sqrt(pvariance(padded) / len(padded)), 9)


def margin_for(given: float | None, items: int) -> float:
    """By default, it is widened where so few items could not vouch even for a template that ties on all."""
    return given if given is not None else max(MARGIN, ceil(-100 * least_gain([0.0] * items)) / 100)
