"""What the test split says of a template, beside the default."""

import math
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epic.core.prompt import Prompt
from epic.fitness.metrics.macro import macro_f1
from epic.models.prices import Price
from epic.stats.intervals import paired_gain
from epic.tune.sequence import run_sequence
from epic.tune.splits import Splits
from epic.tune.trials import Trials
from epic.tune.workload import Trial

Rows = NDArray[np.float64]
Cost = Callable[[Trial], float]
_tokens: Cost = attrgetter("tokens")


def on_test_split(
    trials: Trials, chosen: Sequence[Prompt], splits: Splits, tuning_cost: float, seed: int
) -> dict[str, Any]:
    """Compare the first of the chosen prompts with the default, and score the whole sequence if it has more.

    Returns:
        The summary's `test`, and the `rows` of tasks.jsonl.
    """
    old, new = trials.results([trials.evaluator.genome.default, chosen[0]], splits.test)
    groups = [splits.groups[item] for item in splits.test]
    compared = compare(old, new, groups, seed, trials.cost)
    saves = compared["saving"] and (compared["saving"][1] or 0) > 0
    test = {
        "default": totals(old, trials.price),
        "winner": totals(new, trials.price),
        **compared,
        "payback": payback(tuning_cost, old, new, trials.cost) if saves else None,
    }
    rows = [
        {"task_id": item, "function": group, **trial_row(after), "default": trial_row(before)}
        for item, group, before, after in zip(splits.test, groups, old, new, strict=True)
    ]
    if chosen[1:]:
        results = run_sequence(trials, chosen, splits.test)
        test["sequence"] = totals(results, trials.price)
        rows = [row | {"sequence": trial_row(result)} for row, result in zip(rows, results, strict=True)]
    return {"test": test, "rows": rows}


def trial_row(trial: Trial) -> dict[str, Any]:
    """Return a trial as tasks.jsonl shows it."""
    reply = {"reply": trial.answer} if trial.graded else {}
    return {name: getattr(trial, name) for name in ("solved", "progress", "tokens", "error")} | reply


def totals(trials: Sequence[Trial], price: Price | None = None) -> dict[str, Any]:
    """Return the number solved, the errors and the tokens of these trials."""
    solved, tokens = sum(trial.worth for trial in trials), sum(trial.tokens for trial in trials)
    each, errors = tokens / solved if solved else None, sum(bool(trial.error) for trial in trials)
    dollars = {"usd": sum(trial.usd(price) for trial in trials)} if price else {}
    found = {"solved": solved, "errors": errors, "tokens": tokens, "tokens_per_solved": each, **dollars}
    if any(trial.label for trial in trials):
        found["macro_f1"] = macro_f1([trial.label for trial in trials], [trial.named for trial in trials])
    return found


def compare(
    default: Sequence[Trial], other: Sequence[Trial], groups: Sequence[str], seed: int, cost: Cost = _tokens
) -> dict[str, Any]:
    """Return the gain and the saving with paired 95% intervals. Related items are resampled together."""
    from scipy.stats import bootstrap  # It is slow to import.

    sums: dict[str, Rows] = {}
    for group, old, new in zip(groups, default, other, strict=True):
        sums[group] = sums.get(group, 0) + np.array([1, old.worth, cost(old), new.worth, cost(new)], float)
    columns = tuple(np.array(list(sums.values())).T)
    if len(sums) < 2:
        return {"solved_gain": None, "saving": None}
    resampled = bootstrap(
        columns, _figures, paired=True, method="percentile", random_state=np.random.default_rng(seed)
    ).bootstrap_distribution
    low, high = map(float, np.percentile(resampled[0], [2.5, 97.5]))
    # A bootstrap alone is too sure of itself when few bugs differ.
    gain, lowest, highest = paired_gain(
        [trial.solved for trial in other], [trial.solved for trial in default]
    )
    if any(trial.worth != trial.solved for trial in (*default, *other)):  # That interval is for counts.
        gain = lowest = highest = float(_figures(*columns)[0])
    return {
        "solved_gain": [gain, min(low, lowest), max(high, highest)],
        "saving": _interval(_figures(*columns)[1], resampled[1]) if columns[1].any() else None,
    }


def payback(
    tuning: float, default: Sequence[Trial], other: Sequence[Trial], cost: Cost = _tokens
) -> int | None:
    """Return the number of solved items after which the saving repays the `tuning`, or None if never."""
    old, new = (
        sum(map(cost, trials)) / solved if (solved := sum(trial.worth for trial in trials)) else None
        for trials in (default, other)
    )
    return math.ceil(tuning / (old - new)) if old and new and new < old else None


def _figures(*columns: Rows, axis: int = -1) -> Rows:
    """The gain in the share solved, and the share saved of the tokens for each one solved."""
    count, old_solved, old_tokens, new_solved, new_tokens = (column.sum(axis) for column in columns)
    # Resamples in which one side solves nothing get an extreme saving, since they must not be left out.
    ratio = (new_tokens * np.maximum(old_solved, 1e-9)) / np.maximum(old_tokens * new_solved, 1e-9)
    return np.array([(new_solved - old_solved) / count, 1 - ratio])


def _interval(value: float, resampled: Rows) -> list[float | None] | None:
    """A bound is None where too little was solved to give one."""
    low, high = (float(bound) if bound > -1000 else None for bound in np.percentile(resampled, [2.5, 97.5]))
    return [float(value), low, high] if value > -1000 else None
