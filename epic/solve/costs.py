"""What a solve run may cost, worked out without a call."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

from epic.core.calls import Model, Request, Usage
from epic.core.errors import InputError
from epic.core.task import Task
from epic.models.account import SHORTEST_REPLY
from epic.models.gateway import Gateway
from epic.runs.settings import MAIN
from epic.solve.batches import OUTPUT_PER_PROMPT_TOKEN
from epic.solve.plan import Plan
from epic.solve.settings import ESCALATE, SolveSettings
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
    rest = min(settings.prompts - 1, settings.population_size, room // model.count(first))
    gateway.require([first], then=[Usage(model.count(first), SHORTEST_REPLY)] * rest)


def estimate(plan: Plan, model: Model) -> dict[str, Any]:
    """From every first answer passing, to every search going the whole way with replies at their limit."""
    budgets, dearer = plan.settings.budgets(), plan.settings.helpers().get(ESCALATE)
    searches = [(0, MAIN, plan, _fewest), (1, MAIN, plan, _most)]
    searches += [(1, ESCALATE, replace(plan, settings=dearer), _most)] if dearer else []
    tokens, dollars = [0, 0], [0.0, 0.0]
    for problem, (end, role, own, calls) in product(plan.problems, searches):
        usages = list(calls(own, model, problem.task))
        total = sum(usage.total for usage in usages)
        kept = min(total, plan.settings.allowance or total)
        tokens[end] += kept
        if price := budgets[role].price:
            dearest = max(price.cost(Usage(kept, 0)), price.cost(Usage(0, kept)))
            dollars[end] += min(sum(map(price.cost, usages)), dearest)
    return {"tasks": len(plan.problems), "tokens": tokens, "usd": dollars if budgets[MAIN].price else None}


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
        yield from [Usage(prompt, reply)] * (settings.prompts - 1)
    elif settings.method == "reflexion":
        # Each prompt also holds the last attempt and its failures, and then the reflection on them.
        yield from [Usage(prompt + 2 * reply, reply), Usage(prompt + 3 * reply, reply)] * (
            settings.prompts - 1
        )
    elif settings.method == "epic":
        for generation in range(1, settings.generations + 1):
            yield from _generation(settings, generation, prompt)


def _generation(settings: SolveSettings, number: int, prompt: int) -> Iterator[Usage]:
    size, reply = settings.population_size, settings.reply_tokens
    if settings.preset and number == 1:
        yield from [Usage(prompt, reply)] * size
    elif settings.mutator == "model":
        yield from [Usage(prompt + reply, reply)] * (size - (number > 1))
    # A rewritten description, and the tests that a published prompt shows, are each a reply long at most.
    prompt += reply * (settings.rewrites + bool(settings.preset))
    batch = min(settings.samples * reply, OUTPUT_PER_PROMPT_TOKEN * number * prompt + reply)
    yield from [Usage(prompt, reply if settings.preset else batch)] * size
