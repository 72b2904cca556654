"""Works out what each change in a prompt is worth, and undoes those that earn nothing."""

from contextlib import suppress
from statistics import fmean
from typing import Any

from epic.core.errors import AllowanceSpent
from epic.core.prompt import Prompt
from epic.operators.genes import Change, changes
from epic.tune.tuning import Tuning
from epic.tune.workload import Trial

_ITEMS = 12
"""The most items on which a prompt without one change is measured, besides what the race gave it."""
_LEAST_WORTH = 0.002
"""The share of fitness that a change must add."""
_SHOWN_GAIN = 1.0
"""The standard errors by which the replacement of a user's sentence must raise the score."""
_CLEAR = 2.0
"""A gain of this many standard errors needs no further trials."""
_SURE = 0.9
"""With no paired trials, a change is undone only if the estimates give this probability that it harms."""
_SAVES = 0.99
"""A change that leaves every score as it is must bring the cost below this share."""


def pruned(prompt: Prompt, tuning: Tuning) -> Prompt:
    """Return the prompt without the changes that are shown not to pay, trying the least useful first.

    Each change is measured on the prompt as it then stands. Two changes may do the same job, such as fixing
    the reply's format, so that either can go but not both.
    """
    judged: set[str] = set()
    while found := [one for one in _undoable(prompt, tuning) if one.description not in judged]:
        change = max(found, key=lambda one: (one.replaces, tuning.estimates().fitness(one.undone)))
        judged.add(change.description)
        with suppress(AllowanceSpent):
            _measure(change, prompt, tuning)
        if not _stays(change, prompt, tuning):
            prompt = change.undone
    return prompt


def effects(prompt: Prompt, tuning: Tuning) -> list[dict[str, Any]]:
    """Return each change with its estimated effect in points and in tokens a trial, the largest first."""
    found = _undoable(prompt, tuning)
    estimates, rows = tuning.estimates(), []
    for change in found:
        gain, error = estimates.gain(prompt, change.undone)
        tokens = _added_tokens(change, prompt, tuning)
        points = {"points": round(100 * gain, 1), "error": round(100 * error, 1)}
        rows.append({"change": change.description, **points, "tokens": round(tokens)})
    return sorted(rows, key=lambda row: -row["points"])


def _added_tokens(change: Change, prompt: Prompt, tuning: Tuning) -> float:
    """Return what a change adds to a trial: by paired trials, else by counting its text, else by estimate."""
    pairs = _pairs(change, prompt, tuning)
    if len(pairs) >= _ITEMS // 2:
        return fmean(kept.tokens - undone.tokens for kept, undone in pairs)
    count, items = tuning.trials.evaluator.input_tokens, tuning.items[:_ITEMS]
    counted = [(count(prompt, item), count(change.undone, item)) for item in items]
    added = [kept - undone for kept, undone in counted if kept is not None and undone is not None]
    return fmean(added) if added else tuning.estimates().cost(prompt) - tuning.estimates().cost(change.undone)


def _undoable(prompt: Prompt, tuning: Tuning) -> list[Change]:
    found = [one for one in changes(prompt, tuning.breeder.genome) if tuning.breeder.allows(one.undone)]
    for change in found:
        tuning.adopt(change.undone, "undo", prompt)
    return found


def _measure(change: Change, prompt: Prompt, tuning: Tuning) -> None:
    """If the change's worth is in doubt, measure the prompt without it, on items that the prompt has met."""
    own = tuning.evidence(prompt)
    if own and tuning.trials.evaluator.repeats(change.undone, prompt, own):
        # No trial exercised this change, so the prompt without it has the very same results.
        tuning.trials.known |= {(change.undone, item): trial for item, trial in own.items()}
        tuning.measure([(change.undone, item) for item in own])
    gain, error = tuning.estimates().gain(prompt, change.undone)
    in_doubt, paired = gain < _CLEAR * error, len(_pairs(change, prompt, tuning))
    # Only where the prompt scores can a change show a gain, but a replacement needs a fair sample.
    items = [item for item, trial in own.items() if change.replaces or trial.progress > 0]
    items = [item for item in items if item not in tuning.results.get(change.undone, {})]
    wanted = min(len(items), (3 * _ITEMS if change.replaces and in_doubt else _ITEMS) - paired)
    can_decide = paired + min(wanted, tuning.trials_left()) >= _fewest_pairs(tuning)
    if wanted > 0 and can_decide and (change.replaces or in_doubt):
        tuning.evaluate([change.undone], tuning.rng.sample(items, wanted))


def _fewest_pairs(tuning: Tuning) -> int:
    return min(_ITEMS, len(tuning.items)) // 2


def _pairs(change: Change, prompt: Prompt, tuning: Tuning) -> list[tuple[Trial, Trial]]:
    """Return the trials with the change and without it, for each item that has both."""
    without = tuning.evidence(change.undone)
    return [(trial, without[item]) for item, trial in tuning.evidence(prompt).items() if item in without]


def _stays(change: Change, prompt: Prompt, tuning: Tuning) -> bool:
    """Return whether the change stays. Paired trials overrule the regression where they tie.

    A change that could not be measured stays, since the prompt was chosen for its results with that change.
    """
    estimates, pairs = tuning.estimates(), _pairs(change, prompt, tuning)
    gain, error = estimates.gain(prompt, change.undone)
    measured = len(pairs) >= _fewest_pairs(tuning)
    if change.replaces:
        lead = sum(kept.progress - undone.progress for kept, undone in pairs)
        return lead > 0 and gain > _SHOWN_GAIN * error if measured else gain > _CLEAR * error
    if not measured:
        return estimates.chances([prompt, change.undone])[1] < _SURE
    if all(kept.progress == undone.progress for kept, undone in pairs) and gain < _CLEAR * error:
        cost, cost_without = (sum(map(tuning.trials.cost, side)) for side in zip(*pairs, strict=True))
        return cost < _SAVES * cost_without and tuning.settings.token_weight > 0
    return estimates.fitness(prompt) > (1 + _LEAST_WORTH) * estimates.fitness(change.undone)
