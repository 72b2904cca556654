"""The strongest baseline: the unchanged prompt, with every advantage that is not evolution."""

from collections.abc import Iterator

from epic.core.registry import register
from epic.engine.individual import Individual
from epic.solve.batches import Sampler
from epic.solve.pool import Pool
from epic.solve.prompt_builder import with_hints
from epic.solve.questions import planned_questions
from epic.solve.sampling import SAMPLING, planned_batches
from epic.solve.search import SolveSearch
from epic.solve.settings import SolveSettings
from epic.solve.stopping import Stopping
from epic.solve.worst_case import PlannedCall


def _worst_case(settings: SolveSettings, prompt: int) -> Iterator[PlannedCall]:
    if settings.tries:
        later = [PlannedCall(prompt, settings.reply_tokens)] * (settings.tries - 1)
        return iter(later + planned_questions(prompt) if later and settings.uses("questions") else later)
    return planned_batches(settings, prompt)


@register(
    "method",
    "best-of-n",
    uses=("population_size", "generations", "patience", *SAMPLING),
    defaults={"population_size": 2},
    worst_case=_worst_case,
)
def best_of_n(search: SolveSearch) -> str:
    """Makes the calls that evolution would, and every second one asks for brief code."""
    settings, pool, sampler = search.settings, Pool(search), Sampler(search)
    stopping = Stopping(search, pool)
    number, reason = 0, None
    while not reason:
        imports = pool.missing_imports() if settings.uses("imports") else []
        prompt = with_hints(search.original, imports, brief=number % 2 == 1 and settings.uses("brevity"))
        generation = -(-number // settings.population_size)
        origin = ("resample", (0,)) if number else ("original", ())
        individual = Individual(number, generation, prompt, *origin)
        pool.add(individual, *sampler.draw(individual))
        reason = stopping.after_call()
        if not reason and settings.tries is None and number % settings.population_size == 0:
            reason = stopping.after_generation()
        number += 1
    return stopping.end("samples" if reason == "generations" else reason)
