"""The loop of the methods that draw samples in batches, and choose among them by agreement."""

from collections.abc import Callable, Iterator

from epic.engine.evolution import Evolution, Operators
from epic.engine.individual import Individual
from epic.engine.stopping import StoppingRule
from epic.solve.batches import HEADROOM, OUTPUT_PER_PROMPT_TOKEN, Sampler
from epic.solve.pool import Pool
from epic.solve.search import SolveSearch
from epic.solve.settings import SolveSettings
from epic.solve.worst_case import PlannedCall, mutation_calls

SAMPLING = ("samples", "temperature", "without")
"""The settings of every such method."""
_CONFIRMATIONS = 2
"""Further calls that a sampled program may get, once it passes, for another to agree with it."""


def planned_batches(settings: SolveSettings, prompt: int) -> Iterator[PlannedCall]:
    size, reply = settings.population_size, settings.reply_tokens
    for generation in range(1, settings.generations + 1):
        yield from mutation_calls(settings, size - (generation > 1), prompt)
        batch = settings.samples * reply
        if not settings.embedded:
            batch = min(batch, max(reply, HEADROOM * OUTPUT_PER_PROMPT_TOKEN * generation * prompt))
        # A rewritten description is a reply long at most.
        yield from [PlannedCall(prompt + (reply if settings.model_mutates else 0), batch)] * size


def evolve_and_sample(
    search: SolveSearch,
    pool: Pool,
    operators: Operators,
    prepare: Callable[[Individual], Individual] = lambda individual: individual,
) -> str:
    """Return why the search ended. `prepare` may change an individual just before its call."""
    settings, sampler = search.settings, Sampler(search)
    rule = StoppingRule(settings.generations, settings.patience)
    evolution = Evolution(
        search.original, operators, settings.population_size, StoppingRule(rule.generations), search.seed
    )
    passed: list[float] = []
    while True:
        generation = []
        for individual in map(prepare, _distinct(evolution.ask())):
            generation.append(individual)
            pool.add(individual, *sampler.draw(individual))
            if reason := reason_to_stop(search, pool):
                return reason
        evolution.tell((individual, pool.fitness(individual)) for individual in generation)
        # Fitness is relative to the pool, so only the tests passed can show progress.
        passed.append(max(one.score.objectives["pass_rate"] for one in search.tried))
        if reason := rule.reason(passed):
            return reason


def reason_to_stop(search: SolveSearch, pool: Pool) -> str | None:
    if not search.cases:
        return "no tests"
    passes = [one.score.objectives["pass_rate"] == 1 for one in search.tried]
    # The first answer is the model's likeliest. If it passes, others are seldom better.
    if passes[0] or not search.settings.uses("agreement"):
        return "target" if any(passes) else None
    if pool.judgement.settled:
        return "settled"
    return "target" if any(passes[:-_CONFIRMATIONS]) else None


def _distinct(generation: list[Individual]) -> list[Individual]:
    prompts = [individual.prompt for individual in generation]
    return [one for place, one in enumerate(generation) if one.prompt not in prompts[:place]]
