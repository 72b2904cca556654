"""What a repair from reports would send and may cost, worked out without a call."""

from contextlib import suppress
from typing import Any

from epic.core.calls import Model, Request, Usage
from epic.core.errors import TaskError
from epic.models.account import SHORTEST_REPLY
from epic.models.gateway import Gateway
from epic.repair.costs import require_room
from epic.repair.issues.plan import IssuePlan
from epic.repair.issues.results import open_environment
from epic.repair.issues.search import IssueSearch
from epic.repair.issues.strategies import Rehearsal
from epic.repair.issues.validators import IssueValidator


def first_request(
    plan: IssuePlan, validator: IssueValidator, model: Model, issue_id: str
) -> tuple[str, Request]:
    """With the stage that sends it."""
    client, issue = Rehearsal(model, 1), plan.issues[plan.ids.index(issue_id)]
    with open_environment(issue, None, validator) as environment:
        [request] = client.run(
            IssueSearch(issue, plan.settings, plan.templates, client, environment, script=plan.script)
        )
    return client.stages[0], request


def check_budget(plan: IssuePlan, validator: IssueValidator, model: Model, gateway: Gateway) -> None:
    """Refuse an allowance or a budget with no room for the first call."""
    if plan.project or plan.settings.budget().capped:
        with suppress(TaskError):  # The report's own result will say what is wrong with it.
            _, request = first_request(plan, validator, model, plan.ids[0])
            if plan.project:
                require_room(plan.settings.allowance, model.count(request))
            gateway.require([request])


def estimate(plan: IssuePlan, validator: IssueValidator, model: Model) -> dict[str, Any]:
    """From one call like the first for each report, to every search using its whole allowance."""
    price, allowance, count = plan.settings.budget().price, plan.settings.allowance, len(plan.ids)
    _, request = first_request(plan, validator, model, plan.ids[0])
    fewest = Usage(model.count(request), request.n * SHORTEST_REPLY)
    dollars = price and [
        price.cost(fewest) * count,
        max(price.cost(Usage(allowance, 0)), price.cost(Usage(0, allowance))) * count,
    ]
    return {
        "tasks": count,
        "tokens": [min(fewest.total, allowance) * count, allowance * count],
        "usd": dollars,
    }
