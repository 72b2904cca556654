"""The built-in ways to choose parents. DEAP draws for them from the `rng` that they are given."""

from collections.abc import Sequence
from random import Random
from types import SimpleNamespace

from deap import tools

from epic.core.registry import register
from epic.engine.individual import Fitness, Individual


def fittest(population: Sequence[Individual], count: int) -> list[Individual]:
    """Return the `count` fittest, the best first. Of equals, the earliest comes first."""
    return list(tools.selBest(population, count))


def least_dominated(population: Sequence[Individual], count: int) -> list[Individual]:
    """Return the `count` best by Pareto rank, then by crowding (NSGA-II; Deb et al. 2002).

    "fitness" sums up the other objectives, so it counts only where it is alone.
    """
    slots = []
    for one in fittest(population, len(population)):
        parts = tuple(value for name, value in one.score.objectives.items() if name != "fitness")
        slots.append(SimpleNamespace(individual=one, fitness=Fitness(parts or (one.score.fitness,))))
    return [slot.individual for slot in tools.selNSGA2(slots, count)]


@register("selection", "weighted")
def select_weighted(population: Sequence[Individual], count: int, rng: Random) -> list[Individual]:
    """Draw with replacement, in proportion to fitness (EPiC, section 3.2).

    DEAP's roulette needs weights of 0 or more with a positive sum. So negative fitness is shifted up,
    and a population of zeros is drawn from evenly. When tuning, fitness is only estimated, and an
    individual's weight is its probability of being the fittest.
    """
    scores = [one.score for one in population]
    values = [score.fitness if score.chance_best is None else score.chance_best for score in scores]
    floor = min(0.0, *values)
    if max(values) == floor:
        return list(tools.selRandom(population, count))
    slots = [
        SimpleNamespace(individual=one, fitness=Fitness((value - floor,)))
        for one, value in zip(population, values, strict=True)
    ]
    return [slot.individual for slot in tools.selRoulette(slots, count)]


@register("selection", "nsga2")
def select_nsga2(population: Sequence[Individual], count: int, rng: Random) -> list[Individual]:
    """Hold binary tournaments, each won by the one that NSGA-II would keep longer."""
    pairs = (tools.selRandom(population, 2) for _ in range(count))
    kept = [least_dominated(population, size) for size in range(1, len(population) + 1)]
    return [max(pair, key=lambda one: sum(one in survivors for survivors in kept)) for pair in pairs]


@register("selection", "items")
def select_by_items(population: Sequence[Individual], count: int, rng: Random) -> list[Individual]:
    """Draw in proportion to the number of items on which each is best, as GEPA does.

    A tied item goes to the fittest, so another individual counts only for items where it beats the fittest.
    """
    ranked = fittest(population, len(population))
    items = zip(*(one.score.by_item for one in ranked), strict=True)
    winners = [ranked[scores.index(max(scores))] for scores in items if max(scores) > 0]
    return rng.choices(winners, k=count) if winners else rng.choices(ranked, k=count)
