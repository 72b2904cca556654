"""What a solve run may cost, worked out without a call."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from epic.core.calls import Model, Request, Usage
from epic.core.errors import InputError
from epic.core.task import Task
from epic.models.account import SHORTEST_REPLY
from epic.runs.job import FirstCalls
from epic.runs.settings import MAIN
from epic.solve.batches import HEADROOM, OUTPUT_PER_PROMPT_TOKEN
from epic.solve.plan import SolvePlan
from epic.solve.settings import ESCALATE, REWRITER, SolveSettings
from epic.source.examples import docstring_examples


class _Call(NamedTuple):
    prompt: int
    output: int
    rewrites: bool = False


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
    rest = min(settings.prompts - 1, settings.population_size, room // model.count(first))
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


def _tests(plan: SolvePlan, model: Model, task: Task, reply: int) -> Iterator[_Call]:
    choice = plan.settings.tests
    if plan.settings.method != "direct" and (
        choice == "generated" or (choice == "auto" and not docstring_examples(task))
    ):
        yield _Call(model.count(plan.builder(task, prefill=model.can_prefill).tests_request(0)), reply)


def _fewest(plan: SolvePlan, model: Model, task: Task) -> Iterator[_Call]:
    yield _Call(model.count(_first_request(plan, model, task)), SHORTEST_REPLY)
    yield from _tests(plan, model, task, SHORTEST_REPLY)


def _most(plan: SolvePlan, model: Model, task: Task) -> Iterator[_Call]:
    settings, reply = plan.settings, plan.settings.reply_tokens
    prompt = model.count(_first_request(plan, model, task))
    yield _Call(prompt, reply)
    yield from _tests(plan, model, task, reply)
    if settings.method == "retry":
        yield from [_Call(prompt, reply)] * (settings.prompts - 1)
    elif settings.method == "reflexion":
        # Each prompt also holds the last attempt and its failures, and then the reflection on them.
        yield from [_Call(prompt + 2 * reply, reply), _Call(prompt + 3 * reply, reply)] * (
            settings.prompts - 1
        )
    elif settings.method == "epic":
        for generation in range(1, settings.generations + 1):
            yield from _generation(settings, generation, prompt)


def _generation(settings: SolveSettings, number: int, prompt: int) -> Iterator[_Call]:
    size, reply = settings.population_size, settings.reply_tokens
    if settings.preset and number == 1:
        yield from [_Call(prompt, reply, rewrites=True)] * size
    elif settings.mutator == "model":
        yield from [_Call(prompt + reply, reply, rewrites=True)] * (size - (number > 1))
    batch = reply if settings.preset else settings.samples * reply
    if not settings.embedded:
        batch = min(batch, max(reply, HEADROOM * OUTPUT_PER_PROMPT_TOKEN * number * prompt))
    # A rewritten description, and the tests that a published prompt shows, are each a reply long at most.
    yield from [_Call(prompt + reply * (settings.rewrites + bool(settings.preset)), batch)] * size
