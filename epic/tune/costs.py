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
from epic.tune.labelled.plan import LabelledPlan
from epic.tune.model_evaluator import most_tokens
from epic.tune.plan import TunePlan
from epic.tune.race import FIRST_ITEMS, generation_trials
from epic.tune.settings import JUDGE
from epic.tune.sizing import sample_requests, search_size

_SPREAD = 2.9
"""The high end of an estimate, over its low end."""
_ALLOWANCE_USED = 0.85
_FEWEST_VALIDATED = 8


def first_calls(plan: TunePlan, pool: ResourcePool) -> FirstCalls:
    """Return one generation's calls. An allowance with no room for them and their validation is refused."""
    settings, splits = plan.settings, plan.splits
    if settings.without_model or (settings.allowance is None and not settings.budget().capped):
        return FirstCalls()
    model = pool.model(settings)
    with plan.workload(model, None, pool) as workload:
        trials = sample_requests(workload, workload.default, splits.training, model)
    shortest = _shortest(trials, model)
    count = min(FIRST_ITEMS + generation_trials(0), (1 + settings.population_size) * len(splits.training))
    validating = 2 * min(_FEWEST_VALIDATED, len(splits.validation))
    need = (count + validating) * shortest.total + max(most_tokens(one, model) for one in trials)
    if settings.allowance is not None and settings.allowance < need:
        raise InputError(
            f"--allowance {settings.allowance} does not cover one generation and its validation, which take "
            f"{need:,} tokens or more. Raise it, or lower --limit."
        )
    return FirstCalls(trials[0][:1], [shortest] * (count - 1))


def estimate(plan: TunePlan, pool: ResourcePool) -> dict[str, Any]:
    """Return a range around the likeliest cost of the search, validation and the test."""
    settings, splits, price = plan.settings, plan.splits, plan.settings.budget().price
    if settings.without_model:
        basis = "A recorded table needs no model."
        return {"tasks": len(splits.groups), "tokens": [0, 0], "usd": None, "basis": basis}
    model = pool.model(settings)
    with plan.workload(model, None, pool) as workload:
        size = search_size(workload, splits.training, model, settings.allowance)
    typical = size.typical
    # Settling the lead and testing the winner's changes take about as much as four generations.
    trials = (settings.generations + 4) * generation_trials(size.allowance / typical.total)
    trials *= 3 if plan.cross_validates else 1
    search = min((trials + 2 * len(splits.validation)) * typical.total, _ALLOWANCE_USED * size.allowance)
    likeliest = search + len(splits.test) * (size.default.total + typical.total)
    # A judge makes one more call for each trial, at its own price.
    judging = plan.job.judging(typical, model) if isinstance(plan.job, LabelledPlan) else Usage()
    counts = [likeliest / typical.total * factor for factor in (1 / sqrt(_SPREAD), sqrt(_SPREAD))]
    judges_price = settings.budgets()[JUDGE].price if settings.judge else price
    each = price.cost(typical) + judges_price.cost(judging) if price and judges_price else None
    return {
        "tasks": len(splits.groups),
        "tokens": [round(count * (typical + judging).total) for count in counts],
        "usd": None if each is None else [count * each for count in counts],
        "basis": "That is the search and the test, with replies of a usual length. A model that reasons "
        "takes more. --allowance sets the size of the search.",
    }


def _shortest(trials: Sequence[list[Request]], model: Model) -> Usage:
    """Return the usage of a trial that makes one call and gets short replies."""
    prompt = fmean(sum(map(model.count, requests[:1])) for requests in trials)
    output = fmean(sum(r.n * (SHORTEST_REPLY // 2) for r in requests[:1]) for requests in trials)
    return Usage(round(prompt), round(output))
