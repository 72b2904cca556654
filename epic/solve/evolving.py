"""The default method: EPiC's population, on as few tokens as will do."""

from epic.engine.evolution import Evolution
from epic.engine.individual import Individual
from epic.engine.stopping import StoppingRule
from epic.solve.batches import Sampler
from epic.solve.pool import Pool
from epic.solve.search import Ending, SolveSearch
from epic.solve.variation import cheap_operators

_CONFIRMATIONS = 2
"""Further calls that a sampled program may get, once it passes, for another to agree with it."""


def evolve(search: SolveSearch) -> Ending:
    settings, pool, sampler = search.settings, Pool(search), Sampler(search)
    operators = cheap_operators(search, pool.missing_imports)
    rule = StoppingRule(settings.generations, settings.patience)
    evolution = Evolution(
        search.original, operators, settings.population_size, StoppingRule(rule.generations), search.seed
    )
    passed: list[float] = []
    while True:
        generation = _distinct(evolution.ask())
        for individual in generation:
            pool.add(individual, *sampler.draw(individual))
            if reason := _reason_to_stop(search, pool):
                return search.end(reason)
        evolution.tell((individual, pool.fitness(individual)) for individual in generation)
        # Fitness is relative to the pool, so only the tests passed can show progress.
        passed.append(max(one.score.objectives[0] for one in search.tried))
        if reason := rule.reason(passed):
            return search.end(reason)


def _distinct(generation: list[Individual]) -> list[Individual]:
    prompts = [individual.prompt for individual in generation]
    return [one for place, one in enumerate(generation) if one.prompt not in prompts[:place]]


def _reason_to_stop(search: SolveSearch, pool: Pool) -> str | None:
    if not search.cases:
        return "no tests"
    passes = [one.score.objectives[0] == 1 for one in search.tried]
    # The first answer is the model's likeliest. If it passes, others are seldom better.
    if passes[0] or not search.settings.uses("agreement"):
        return "target" if any(passes) else None
    if pool.judgement.settled:
        return "settled"
    return "target" if any(passes[:-_CONFIRMATIONS]) else None
