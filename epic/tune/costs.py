"""What a tuning may cost, worked out without a call."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from epic.core.calls import Model, Request, Usage
from epic.core.errors import InputError, TaskError
from epic.models.account import SHORTEST_REPLY
from epic.runs.job import FirstCalls
from epic.runs.pool import ResourcePool
from epic.tune.plan import TunePlan
from epic.tune.racing import trials_needed
from epic.tune.search import FINALISTS
from epic.tune.trials import most_tokens

_SAMPLED = 16


def first_calls(plan: TunePlan, model: Model, pool: ResourcePool) -> FirstCalls:
    """One generation's calls. An allowance with no room for them and their validation is refused."""
    settings, splits = plan.settings, plan.splits
    if settings.allowance is None and not settings.budget().capped:
        return FirstCalls()
    trials = _requests(plan, model, pool)
    shortest = _usage(trials, model, longest=False)
    count = len(splits.training) + trials_needed(settings.population_size, len(splits.training))
    need = (count + 2 * len(splits.validation)) * shortest.total
    need += max(most_tokens(requests, model) for requests in trials)
    if settings.allowance is not None and settings.allowance < need:
        raise InputError(
            f"--allowance {settings.allowance} does not cover one generation and its validation, which take "
            f"{need:,} tokens or more. Raise it, or lower --limit."
        )
    return FirstCalls(trials[0][:1], [shortest] * (count - 1))


def estimate(plan: TunePlan, model: Model, pool: ResourcePool) -> dict[str, Any]:
    """For templates as long as the default: from one short call a trial, to every call at its limit."""
    settings, splits, price = plan.settings, plan.splits, plan.settings.budget().price
    trials = _requests(plan, model, pool)
    searching = len(splits.training) + settings.generations * trials_needed(
        settings.population_size, len(splits.training)
    )
    tokens, dollars = [], []
    for longest in (False, True):
        usage = _usage(trials, model, longest=longest)
        tuning = float(searching + longest * (FINALISTS + 1) * len(splits.validation))
        count = min(tuning, (settings.allowance or float("inf")) / usage.total) + (1 + longest) * len(
            splits.test
        )
        tokens.append(round(count * usage.total))
        dollars.append(count * price.cost(usage) if price else 0.0)
    return {"tasks": len(splits.groups), "tokens": tokens, "usd": dollars if price else None}


def _requests(plan: TunePlan, model: Model, pool: ResourcePool) -> list[list[Request]]:
    found, problem = [], ""
    with plan.workload(model, None, pool) as workload:
        for item in plan.splits.training[:: max(1, len(plan.splits.training) // _SAMPLED)]:
            try:
                found.append(workload.requests(workload.default, item, model))
            except TaskError as error:
                problem = str(error)
    if not found:
        raise InputError(problem)
    return found


def _usage(trials: Sequence[list[Request]], model: Model, *, longest: bool) -> Usage:
    """Of a mean trial."""
    calls = [requests if longest else requests[:1] for requests in trials]
    prompt = fmean(sum(map(model.count, requests)) for requests in calls)
    output = fmean(
        sum(r.n * (r.max_tokens if longest else SHORTEST_REPLY // 2) for r in requests) for requests in calls
    )
    return Usage(round(prompt), round(output))
