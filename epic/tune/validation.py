"""Decides on held-out items whether a prompt may replace the default. Every search meets this same gate.

A prompt that is not cheaper must be shown to be better. A cheaper one must be shown to be no worse, within
the margin.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from math import sqrt

from epic.core.errors import AllowanceSpent
from epic.core.prompt import Prompt
from epic.engine.individual import Score
from epic.fitness.metrics.macro import pseudo_values
from epic.tune.splits import FEWEST
from epic.tune.trials import Trials, is_cheaper
from epic.tune.workload import Trial

CONFIDENCE = 0.9
"""It holds for all finalists together."""
FINALISTS = 3
_FIRST_SHARE = 0.8
"""The first finalist's share of the permitted error. The others divide the rest (weighted Bonferroni)."""
_BLOCK = 8


def affordable_items(
    trials: Trials, prompts: Sequence[Prompt], items: Sequence[str], fewest: int = FEWEST
) -> list[str]:
    """Run all the prompts on as many items as the allowance covers. Return those, or none if too few."""
    with suppress(AllowanceSpent):
        for start in range(0, len(items), _BLOCK):
            block = items[start : start + _BLOCK]
            each = sum(map(trials.charge, trials.known.values())) / max(1, len(trials.known))
            # Near the end the prompts take turns, so that they all get equally far.
            if trials.room < 4 * each * len(prompts) * len(block):
                trials.run([(prompt, item) for item in block for prompt in prompts])
            trials.results(prompts, block)
    met = [item for item in items if all((prompt, item) in trials.known for prompt in prompts)]
    return met if len(met) >= fewest else []


def judged(
    trials: Trials, results: Sequence[Sequence[Trial]], groups: Sequence[str], margin: float, finalists: int
) -> list[Score]:
    """Score the default and the finalists on the same held-out items.

    Args:
        trials: Gives the fitness function and the costs.
        results: The default's trials, and then each finalist's, in the order that the search ranked them.
        groups: For each item, the group of related items that it belongs to.
        margin: The share of the score that a cheaper prompt may lose.
        finalists: How many the search named, including any that the allowance had no room for.

    Returns:
        A score for each. A finalist's evidence has its `gain`, the `least_gain` that the items vouch for,
        whether it is `cheaper`, and whether it `passes`.
    """
    default, *scores = (trials.score(own) for own in results)
    found = [default]
    for rank, (own, score) in enumerate(zip(results[1:], scores, strict=True)):
        share = 1.0 if finalists == 1 else _FIRST_SHARE if rank == 0 else (1 - _FIRST_SHARE) / (finalists - 1)
        gains = paired_gains(own, results[0])
        least = least_gain(gains, groups, share * (1 - CONFIDENCE))
        cheaper = is_cheaper(-score.objectives["neg_tokens"], -default.objectives["neg_tokens"])
        useful = score.evidence["solved"] > 0 and score.evidence["progress"] > 0
        shown = least >= -margin if cheaper else least > 0
        verdict: Mapping[str, float | bool] = {
            "gain": sum(gains) / len(gains),
            "least_gain": least,
            "cheaper": cheaper,
            "passes": bool(shown and useful and score.fitness > default.fitness),
        }
        found.append(replace(score, evidence={**score.evidence, **verdict}))
    return found


def paired_gains(trials: Sequence[Trial], baseline: Sequence[Trial]) -> list[float]:
    """Return what each item adds to the lead of `trials` over `baseline`, in the metric's own terms."""

    def values(own: Sequence[Trial]) -> list[float]:
        if any(trial.label for trial in own):  # Macro-F1 is no mean of rows, so it needs pseudo-values.
            return pseudo_values([trial.label for trial in own], [trial.named for trial in own])
        return [trial.worth for trial in own]

    return [new - old for new, old in zip(values(trials), values(baseline), strict=True)]


def least_gain(gains: Sequence[float], groups: Sequence[str], error: float = 1 - CONFIDENCE) -> float:
    """Return the lower end of a one-sided interval for the mean of paired gains.

    Related items are summed by group, so that they count as one observation. One win and one loss are added,
    as Bonett and Price do, so that a few ties do not look like certainty. They are whole ones under a graded
    score too, since a prompt may fail outright on items too rare to have been seen.

    Args:
        gains: For each item, a prompt's score minus the default's.
        groups: For each item, its group.
        error: The probability that the true mean is below the result.
    """
    from scipy.special import stdtrit  # SciPy is slow to import.

    sizes, totals = Counter(groups), dict.fromkeys(groups, 0.0)
    for group, gain in zip(groups, gains, strict=True):
        totals[group] += gain
    size = len(gains) / len(sizes)
    observed = [*((totals[group], sizes[group]) for group in sizes), (size, size), (-size, size)]
    count = sum(members for _, members in observed)
    mean = sum(total for total, _ in observed) / count
    spread = sqrt(sum((total - mean * members) ** 2 for total, members in observed)) / count
    return round(mean - float(stdtrit(len(observed) - 1, 1 - error)) * spread, 9)
