"""Notices a prompt that gives up a rare class, which a mean score hides."""

from collections import Counter
from collections.abc import Mapping, Sequence

from epic.core.prompt import Prompt
from epic.tune.evaluator import Evaluator
from epic.tune.trials import Trials

_RARE = 0.5
"""A class is rare if it has less than this much of an even share of the items."""
_FEWEST_RIGHT = 2
_KEPT = 1 / 3
"""A prompt has lost a class if it gets no more than this share of what the default gets right."""


def rare_items(evaluator: Evaluator, items: Sequence[str]) -> dict[str, list[str]]:
    """Return the items of each rare class."""
    classes = {item: name for item in items if (name := evaluator.class_of(item))}
    counts = Counter(classes.values())
    rare = [name for name, count in counts.items() if count < _RARE * len(classes) / len(counts)]
    return {name: [item for item in classes if classes[item] == name] for name in rare}


def lost_class(trials: Trials, prompt: Prompt, rare: Mapping[str, Sequence[str]]) -> str:
    """Return how the prompt collapses on a rare class, or "" if it does not.

    Of the `rare` classes' items, only those that both it and the default have met count.
    """
    default = trials.evaluator.genome.default
    for name, own in rare.items():
        met = [item for item in own if (prompt, item) in trials.known and (default, item) in trials.known]
        before, after = (sum(trials.known[one, item].solved for item in met) for one in (default, prompt))
        if before >= _FEWEST_RIGHT and after <= _KEPT * before:
            return f"gets {after} of {len(met)} in the rare class {name}, where the default gets {before}"
    return ""
