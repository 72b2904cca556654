"""What a solve run may cost, worked out without a call."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from epic.core.calls import Model, Request, Usage
from epic.core.errors import InputError
from epic.core.task import Task
from epic.models.account import SHORTEST_REPLY
from epic.models.gateway import Gateway
from epic.solve.plan import Plan
from epic.source.examples import docstring_examples


def require_means(plan: Plan, model: Model, gateway: Gateway) -> None:
    """Refuse an allowance with no room for any answer, or a budget with none for one generation."""
    settings = plan.settings
    if settings.allowance is None and not settings.budget().capped:
        return
    first = min((_first_request(plan, model, problem.task) for problem in plan.problems), key=model.count)
    room = (settings.allowance or 10**9) - model.count(first)
    if room < SHORTEST_REPLY:
        raise InputError(
            f"--allowance {settings.allowance} leaves no room for a reply: "
            f"the shortest prompt has {model.count(first):,} tokens."
        )
    first = replace(first, max_tokens=min(first.max_tokens, room))
    rest = min(settings.candidates - 1, settings.population_size, room // model.count(first))
    gateway.require([first], then=[Usage(model.count(first), SHORTEST_REPLY)] * rest)


def estimate(plan: Plan, model: Model) -> dict[str, Any]:
    """From every first answer passing, to every search going the whole way with replies at their limit."""
    price, allowance = plan.settings.budget().price, plan.settings.allowance
    tokens, dollars = [0, 0], [0.0, 0.0]
    for problem in plan.problems:
        for end, calls in enumerate((_fewest(plan, model, problem.task), _most(plan, model, problem.task))):
            usages = list(calls)
            total = sum(usage.total for usage in usages)
            kept = min(total, allowance or total)
            tokens[end] += kept
            if price:
                dearest = max(price.cost(Usage(kept, 0)), price.cost(Usage(0, kept)))
                dollars[end] += min(sum(map(price.cost, usages)), dearest)
    return {"tasks": len(plan.problems), "tokens": tokens, "usd": dollars if price else None}


def _first_request(plan: Plan, model: Model, task: Task) -> Request:
    phrasing = plan.phrasing(task, prefill=model.can_prefill)
    return phrasing.code_request(phrasing.original)


def _tests(plan: Plan, model: Model, task: Task, reply: int) -> Iterator[Usage]:
    choice = plan.settings.tests
    if plan.settings.method != "direct" and (
        choice == "generated" or (choice == "auto" and not docstring_examples(task))
    ):
        yield Usage(model.count(plan.phrasing(task, prefill=model.can_prefill).tests_request(0)), reply)


def _fewest(plan: Plan, model: Model, task: Task) -> Iterator[Usage]:
    yield Usage(model.count(_first_request(plan, model, task)), SHORTEST_REPLY)
    yield from _tests(plan, model, task, SHORTEST_REPLY)


def _most(plan: Plan, model: Model, task: Task) -> Iterator[Usage]:
    settings, reply = plan.settings, plan.settings.reply_tokens
    prompt = model.count(_first_request(plan, model, task))
    yield Usage(prompt, reply)
    yield from _tests(plan, model, task, reply)
    if settings.method == "retry":
        yield from [Usage(prompt, reply)] * (settings.candidates - 1)
    elif settings.method == "epic" and settings.generations:
        # An evolved prompt holds a rewritten description and the tests, each as long as a reply at most.
        rewrites = settings.population_size
        mutations = (rewrites - 1) * (settings.generations - 1) if settings.mutator == "model" else 0
        yield from [Usage(prompt, reply)] * rewrites
        yield from [Usage(prompt + reply, reply)] * mutations
        yield from [Usage(prompt + 2 * reply, reply)] * (settings.candidates - 1)
