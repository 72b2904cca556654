"""What a tuning may cost, worked out without a call."""

from collections.abc import Sequence
from math import sqrt
from statistics import fmean
from typing import Any

from epic.core.calls import Model, Request, Usage
from epic.core.errors import InputError
from epic.models.account import SHORTEST_REPLY
from epic.runs.job import FirstCalls
from epic.runs.pool import ResourcePool
from epic.tune.halving.racing import trials_needed
from epic.tune.plan import TunePlan
from epic.tune.racing import RacingRule
from epic.tune.search import FINALISTS
from epic.tune.sizing import sample_requests, search_size
from epic.tune.trials import most_tokens

_SPREAD = 2.9
"""The high end of an estimate, over its low end."""
_ITEMS_MET = 0.3
"""The share of a race's items that a template usually meets after the first block."""
_ALLOWANCE_USED = 0.85


def first_calls(plan: TunePlan, model: Model, pool: ResourcePool) -> FirstCalls:
    """One generation's calls. An allowance with no room for them and their validation is refused."""
    settings, splits = plan.settings, plan.splits
    if settings.allowance is None and not settings.budget().capped:
        return FirstCalls()
    with plan.workload(model, None, pool) as workload:
        trials = sample_requests(workload, workload.default, splits.training, model)
        items = search_size(workload, splits.training, model, settings.allowance).items
    shortest = _shortest(trials, model)
    if settings.method == "halving":
        count, validating = len(splits.training) + _race(plan, items), 2 * len(splits.validation)
    else:  # Validation makes do with fewer items.
        count, validating = items + _race(plan, items), 2 * min(items, len(splits.validation))
    need = round(count + validating) * shortest.total + max(most_tokens(one, model) for one in trials)
    if settings.allowance is not None and settings.allowance < need:
        raise InputError(
            f"--allowance {settings.allowance} does not cover one generation and its validation, which take "
            f"{need:,} tokens or more. Raise it, or lower --limit."
        )
    return FirstCalls(trials[0][:1], [shortest] * round(count - 1))


def estimate(plan: TunePlan, model: Model, pool: ResourcePool) -> dict[str, Any]:
    """A range around the likeliest cost: the search as far as its allowance goes, and then the test."""
    settings, splits, price = plan.settings, plan.splits, plan.settings.budget().price
    with plan.workload(model, None, pool) as workload:
        size = search_size(workload, splits.training, model, settings.allowance)
    typical = size.typical
    trials = settings.generations * _race(plan, size.items) + FINALISTS * len(splits.validation)
    search = size.items * size.default.total + trials * typical.total
    if settings.method != "halving" or settings.allowance:
        search = min(search, _ALLOWANCE_USED * size.allowance)
    likeliest = search + len(splits.test) * (size.default.total + typical.total)
    tokens = [round(likeliest / sqrt(_SPREAD)), round(likeliest * sqrt(_SPREAD))]
    return {
        "tasks": len(splits.groups),
        "tokens": tokens,
        "usd": [count / typical.total * price.cost(typical) for count in tokens] if price else None,
        "basis": "That is the search and the test, with replies of a usual length. A model that reasons "
        "takes more. --allowance sets the size of the search.",
    }


def _race(plan: TunePlan, items: int) -> float:
    """The number of trials in one generation."""
    size, block = plan.settings.population_size, min(items, RacingRule().block)
    if plan.settings.method == "halving":
        return trials_needed(size, len(plan.splits.training))
    return size * (block + _ITEMS_MET * (items - block))


def _shortest(trials: Sequence[list[Request]], model: Model) -> Usage:
    """Of a trial that makes one call, and gets short replies."""
    prompt = fmean(sum(map(model.count, requests[:1])) for requests in trials)
    output = fmean(sum(r.n * (SHORTEST_REPLY // 2) for r in requests[:1]) for requests in trials)
    return Usage(round(prompt), round(output))
