"""What a solve run may cost, worked out without a call."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

from epic.core.calls import Model, Request, Usage
from epic.core.errors import InputError
from epic.core.task import Task
from epic.models.account import SHORTEST_REPLY
from epic.runs.job import FirstCalls
from epic.runs.settings import MAIN
from epic.solve.plan import SolvePlan
from epic.solve.settings import ESCALATE, REWRITER
from epic.solve.worst_case import PlannedCall
from epic.source.examples import docstring_examples


def first_calls(plan: SolvePlan, model: Model) -> FirstCalls:
    """The cheapest task's first generation. An allowance with no room for any answer is refused."""
    settings = plan.settings
    if settings.allowance is None and not settings.budget().capped:
        return FirstCalls()
    first = min((_first_request(plan, model, problem.task) for problem in plan.problems), key=model.count)
    room = (settings.allowance or 10**9) - model.count(first)
    if room < SHORTEST_REPLY:
        raise InputError(
            f"--allowance {settings.allowance} leaves no room for a reply: "
            f"the shortest prompt has {model.count(first):,} tokens."
        )
    first = replace(first, max_tokens=min(first.max_tokens, room))
    worst_case = settings.trait("worst_case")
    later = len(list(worst_case(settings, model.count(first)))) if worst_case else 0
    rest = min(later, settings.population_size, room // model.count(first))
    return FirstCalls([first], [Usage(model.count(first), SHORTEST_REPLY)] * rest)


def estimate(plan: SolvePlan, model: Model) -> dict[str, Any]:
    """The range from every first answer passing, to every search and reply reaching its limit."""
    budgets = plan.settings.budgets()
    searches = [(0, MAIN, plan, _fewest), (1, MAIN, plan, _most)]
    if ESCALATE in budgets:
        searches.append((1, ESCALATE, replace(plan, settings=plan.settings.for_role(ESCALATE)), _most))
    tokens, dollars = [0, 0], [0.0, 0.0]
    for problem, (end, role, own, calls) in product(plan.problems, searches):
        paid = [(c.rewrites, Usage(c.prompt, c.output)) for c in calls(own, model, problem.task)]
        total = sum(usage.total for _, usage in paid)
        kept = min(total, plan.settings.allowance or total)
        tokens[end] += kept
        prices = [budgets[REWRITER if rewrite and REWRITER in budgets else role].price for rewrite, _ in paid]
        if costs := [(price, usage) for price, (_, usage) in zip(prices, paid, strict=True) if price]:
            dearest = max(
                price.cost(all_of) for price, _ in costs for all_of in (Usage(kept, 0), Usage(0, kept))
            )
            dollars[end] += min(sum(price.cost(usage) for price, usage in costs), dearest)
    return {"tasks": len(plan.problems), "tokens": tokens, "usd": dollars if budgets[MAIN].price else None}


def _first_request(plan: SolvePlan, model: Model, task: Task) -> Request:
    builder = plan.builder(task, prefill=model.can_prefill)
    return builder.code_request(builder.original)


def _tests(plan: SolvePlan, model: Model, task: Task, reply: int) -> Iterator[PlannedCall]:
    choice = plan.settings.tests
    if plan.settings.uses_tests and (
        choice == "generated" or (choice == "auto" and not docstring_examples(task))
    ):
        yield PlannedCall(model.count(plan.builder(task, prefill=model.can_prefill).tests_request(0)), reply)


def _fewest(plan: SolvePlan, model: Model, task: Task) -> Iterator[PlannedCall]:
    yield PlannedCall(model.count(_first_request(plan, model, task)), SHORTEST_REPLY)
    yield from _tests(plan, model, task, SHORTEST_REPLY)


def _most(plan: SolvePlan, model: Model, task: Task) -> Iterator[PlannedCall]:
    settings, reply = plan.settings, plan.settings.reply_tokens
    prompt = model.count(_first_request(plan, model, task))
    yield PlannedCall(prompt, reply)
    yield from _tests(plan, model, task, reply)
    if worst_case := settings.trait("worst_case"):
        yield from worst_case(settings, prompt)
    else:
        yield PlannedCall(0, settings.allowance or 0)
