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
_HINTED, _SEEMS_TO_SAVE = 0.5, 0.97
"""With no paired trials, a change to a user's prompt must gain this many standard errors, or else cut the
cost to this share."""
_SAVES = 0.99
"""A change that leaves every score as it is must bring the cost below this share."""


def pruned(prompt: Prompt, tuning: Tuning) -> Prompt:
    """Return the prompt without the changes that do not pay, undoing the least useful first.

    While the allowance lasts, the prompt is measured without each change. Once one is undone, the estimates
    decide on the others, except that a replaced sentence is always measured again.
    """
    visited = {prompt}
    while True:
        found = [one for one in _undoable(prompt, tuning) if one.undone not in visited]
        with suppress(AllowanceSpent):
            _measure(prompt, [one for one in found if one.replaces or len(visited) == 1], tuning)
        idle = [one for one in found if not _pays(one, prompt, tuning)]
        if not idle:
            return prompt
        prompt = max((one.undone for one in idle), key=tuning.estimates().fitness)
        visited.add(prompt)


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


def _measure(prompt: Prompt, found: list[Change], tuning: Tuning) -> None:
    """Measure the prompt without each change whose worth is in doubt, on items that the prompt has met."""
    own, evaluator = tuning.evidence(prompt), tuning.trials.evaluator
    for change in found:
        if own and evaluator.repeats(change.undone, prompt, own):
            # No trial exercised this change, so the prompt without it has the very same results.
            tuning.trials.known |= {(change.undone, item): trial for item, trial in own.items()}
            tuning.measure([(change.undone, item) for item in own])
    for change in sorted(found, key=lambda one: not one.replaces):
        gain, error = tuning.estimates().gain(prompt, change.undone)
        in_doubt = gain < _CLEAR * error
        enough = 3 * _ITEMS if change.replaces and in_doubt else _ITEMS
        wanted = enough - len(_pairs(change, prompt, tuning))
        if wanted > 0 and (change.replaces or in_doubt):
            # Only where the prompt scores can a change show a gain, but a replacement needs a fair sample.
            items = [item for item, trial in own.items() if change.replaces or trial.progress > 0]
            items = [item for item in items if item not in tuning.results.get(change.undone, {})]
            tuning.evaluate([change.undone], tuning.rng.sample(items, min(wanted, len(items))))


def _pairs(change: Change, prompt: Prompt, tuning: Tuning) -> list[tuple[Trial, Trial]]:
    """Return the trials with the change and without it, for each item that has both."""
    without = tuning.evidence(change.undone)
    return [(trial, without[item]) for item, trial in tuning.evidence(prompt).items() if item in without]


def _pays(change: Change, prompt: Prompt, tuning: Tuning) -> bool:
    """Return whether the change earns its place. Paired trials overrule the regression where they tie."""
    estimates, pairs = tuning.estimates(), _pairs(change, prompt, tuning)
    gain, error = estimates.gain(prompt, change.undone)
    measured = len(pairs) >= min(_ITEMS, len(tuning.items)) // 2
    lead = sum(kept.progress - undone.progress for kept, undone in pairs)
    if change.replaces:
        return lead > 0 and gain > _SHOWN_GAIN * error if measured else gain > _CLEAR * error
    if measured and all(kept.progress == undone.progress for kept, undone in pairs) and gain < _CLEAR * error:
        cost, cost_without = (sum(map(tuning.trials.cost, side)) for side in zip(*pairs, strict=True))
        return cost < _SAVES * cost_without and tuning.settings.token_weight > 0
    saves = estimates.cost(prompt) < _SEEMS_TO_SAVE * estimates.cost(change.undone)
    if tuning.breeder.genome.owned and not measured and not saves and gain < _HINTED * error:
        return False
    return estimates.fitness(prompt) > (1 + _LEAST_WORTH) * estimates.fitness(change.undone)
