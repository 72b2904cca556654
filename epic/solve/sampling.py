"""The loop of the methods that draw samples in batches, and choose among them by agreement."""

from collections.abc import Callable, Iterator

from epic.engine.evolution import Evolution, Operators
from epic.engine.individual import Individual
from epic.engine.stopping import StoppingRule
from epic.solve.batches import HEADROOM, OUTPUT_PER_PROMPT_TOKEN, Sampler
from epic.solve.pool import Pool
from epic.solve.questions import planned_questions
from epic.solve.search import SolveSearch
from epic.solve.settings import SolveSettings
from epic.solve.stopping import Stopping
from epic.solve.worst_case import PlannedCall, mutation_calls

SAMPLING = ("samples", "temperature", "confirm", "without")
"""The settings of every such method."""


def planned_batches(settings: SolveSettings, prompt: int) -> Iterator[PlannedCall]:
    size, reply = settings.population_size, settings.reply_tokens
    for generation in range(1, settings.generations + 1):
        yield from mutation_calls(settings, size - (generation > 1), prompt)
        batch = settings.samples * reply
        if not settings.embedded:
            batch = min(batch, max(reply, HEADROOM * OUTPUT_PER_PROMPT_TOKEN * generation * prompt))
        # A rewritten description is a reply long at most.
        yield from [PlannedCall(prompt + (reply if settings.model_mutates else 0), batch)] * size
    if settings.generations and settings.uses("questions"):
        yield from planned_questions(prompt)


def evolve_and_sample(
    search: SolveSearch,
    pool: Pool,
    operators: Operators,
    prepare: Callable[[Individual], Individual] = lambda individual: individual,
) -> str:
    """Return why the search ended. `prepare` may change an individual just before its call."""
    settings, sampler, stopping = search.settings, Sampler(search), Stopping(search, pool)
    evolution = Evolution(
        search.original, operators, settings.population_size, StoppingRule(settings.generations), search.seed
    )
    while True:
        generation = []
        for individual in map(prepare, _distinct(evolution.ask())):
            generation.append(individual)
            pool.add(individual, *sampler.draw(individual))
            if reason := stopping.after_call():
                return stopping.end(reason)
        evolution.tell((individual, pool.fitness(individual)) for individual in generation)
        if reason := stopping.after_generation():
            return stopping.end(reason)


def _distinct(generation: list[Individual]) -> list[Individual]:
    prompts = [individual.prompt for individual in generation]
    return [one for place, one in enumerate(generation) if one.prompt not in prompts[:place]]
