"""EPiC's population of reworded prompts, on as few tokens as will do."""

from epic.core.registry import register
from epic.solve.pool import Pool
from epic.solve.sampling import SAMPLING, evolve_and_sample, planned_batches
from epic.solve.search import SolveSearch
from epic.solve.settings import EVOLUTION
from epic.solve.variation import cheap_operators


@register(
    "method",
    "epic",
    uses=(*EVOLUTION, *SAMPLING),
    defaults={"population_size": 2},
    worst_case=planned_batches,
)
def evolve(search: SolveSearch) -> str:
    pool = Pool(search, probe_all=True)
    return evolve_and_sample(search, pool, cheap_operators(search, pool.missing_imports))
