"""What a repair would send and may cost, worked out without a call."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from epic.core.calls import Model, Request, Usage
from epic.core.errors import InputError, TaskError
from epic.models.account import SHORTEST_REPLY
from epic.models.gateway import Gateway
from epic.repair.plan import RepairPlan
from epic.repair.search import within
from epic.repair.sites import Site
from epic.repair.validators import PatchValidator


def first_request(
    plan: RepairPlan, validator: PatchValidator, model: Model, bug_id: str
) -> tuple[Site, Request]:
    builder = next(validator.case(bug_id).builders(plan.templates, model, plan.settings.max_tokens))
    request = builder.initiation()
    room = plan.settings.allowance - model.count(request)
    request = replace(request, n=1) if plan.settings.strategy == "chatrepair" else within(request, room)
    limit = max(SHORTEST_REPLY, min(request.max_tokens, room))
    return builder.site, replace(request, max_tokens=limit)


def check_budget(plan: RepairPlan, validator: PatchValidator, model: Model, gateway: Gateway) -> None:
    """Refuse an allowance or a budget with no room for the first call."""
    with suppress(TaskError):  # The bug's own result will say what is wrong with it.
        _, request = first_request(plan, validator, model, plan.ids[0])
        if plan.project:
            require_room(plan.settings.allowance, model.count(request))
        gateway.require([request])


def require_room(allowance: int, prompt_tokens: int) -> None:
    if allowance - prompt_tokens < SHORTEST_REPLY:
        raise InputError(
            f"--allowance {allowance} leaves no room for a reply: "
            f"the first prompt has {prompt_tokens:,} tokens."
        )


def estimate(plan: RepairPlan, validator: PatchValidator, model: Model) -> dict[str, Any]:
    """From one call for each bug, to every search using its whole allowance."""
    price, allowance = plan.settings.budget().price, plan.settings.allowance
    fewest = []
    for bug_id in plan.ids:
        with suppress(TaskError):
            _, request = first_request(plan, validator, model, bug_id)
            fewest.append(Usage(model.count(request), request.n * SHORTEST_REPLY))
    tokens = [sum(min(usage.total, allowance) for usage in fewest), allowance * len(fewest)]
    dollars = price and [
        sum(map(price.cost, fewest)),
        max(price.cost(Usage(allowance, 0)), price.cost(Usage(0, allowance))) * len(fewest),
    ]
    return {"tasks": len(plan.ids), "tokens": tokens, "usd": dollars}
