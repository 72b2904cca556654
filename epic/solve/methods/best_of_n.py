"""The strongest baseline: the unchanged prompt, with every advantage that is not evolution."""

from collections.abc import Iterator
from itertools import count

from epic.core.registry import register
from epic.engine.individual import Individual
from epic.solve.batches import Sampler
from epic.solve.pool import Pool
from epic.solve.prompt_builder import with_hints
from epic.solve.sampling import SAMPLING, planned_batches, reason_to_stop
from epic.solve.search import SolveSearch
from epic.solve.settings import SolveSettings
from epic.solve.worst_case import PlannedCall


def _worst_case(settings: SolveSettings, prompt: int) -> Iterator[PlannedCall]:
    if settings.tries:
        return iter([PlannedCall(prompt, settings.reply_tokens)] * (settings.tries - 1))
    return planned_batches(settings, prompt)


@register(
    "method",
    "best-of-n",
    uses=("population_size", "generations", *SAMPLING),
    defaults={"population_size": 2},
    worst_case=_worst_case,
)
def best_of_n(search: SolveSearch) -> str:
    """Makes the calls that evolution would, and every second one asks for brief code."""
    settings, pool, sampler = search.settings, Pool(search), Sampler(search)
    for number in range(settings.prompts) if settings.tries is None else count():
        prompt = with_hints(search.original, [], brief=number % 2 == 1 and settings.uses("brevity"))
        generation = -(-number // settings.population_size)
        origin = ("resample", (0,)) if number else ("original", ())
        individual = Individual(number, generation, prompt, *origin)
        pool.add(individual, *sampler.draw(individual))
        if reason := reason_to_stop(search, pool):
            return reason
    return "samples"
