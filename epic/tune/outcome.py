"""Sums up a finished search, as a run records it."""

from collections.abc import Mapping, Sequence
from typing import Any

from epic.core.prompt import Prompt
from epic.engine.individual import Score
from epic.fitness.pareto import front
from epic.operators.structure import differences
from epic.tune.pruning import effects
from epic.tune.tuning import Tuning

_FEWEST_ON_THE_FRONT = 8
"""The items that a prompt must have met to be offered as the cheapest or the most accurate."""


def describe_search(
    tuning: Tuning, finalists: Sequence[Prompt], validated: Mapping[Prompt, Score], winner: Prompt
) -> dict[str, Any]:
    """Return the summary's fields for the winner, the finalists, the Pareto front and the operators."""
    estimates, default = tuning.estimates(), tuning.default
    enough = min(_FEWEST_ON_THE_FRONT, len(tuning.items) // 2)
    measured = [p for p in tuning.ranked() if p in finalists or len(tuning.evidence(p)) >= enough]
    solving = [p for p in measured if any(trial.worth for trial in tuning.results[p].values())]
    best = front(solving, estimates.score, estimates.cost)
    numbers = {prompt: one.number for prompt, one in tuning.individuals.items()}
    templates = [
        {
            "number": numbers[prompt],
            "front": prompt in best,
            "changes": differences(default, prompt),
            "training": dict(tuning.scored(prompt).score.evidence),
            "validation": dict(validated[prompt].evidence) if prompt in validated else None,
            "toml": tuning.trials.evaluator.to_toml(prompt),
        }
        for prompt in sorted({default, *finalists, *best}, key=numbers.__getitem__)
    ]
    return {
        "search_stop": tuning.stop_reason,
        "prompts_measured": len(tuning.results),
        "winner": numbers[winner],
        "improved": winner != default,
        "unvalidated": [numbers[prompt] for prompt in finalists[:1] if prompt not in validated],
        "templates": templates,
        "cheapest": numbers[best[0]] if best else None,
        "most_accurate": numbers[best[-1]] if best else None,
        "operators": [row for row in tuning.breeder.credit.table() if row["children"]],
        "effects": effects(winner, tuning),
    }
