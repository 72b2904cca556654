"""Chooses parents."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple, Protocol, TypeVar

from deap import base, tools


class Scored(Protocol):
    @property
    def fitness(self) -> Any: ...


T = TypeVar("T", bound=Scored)


class _Weight(NamedTuple):
    values: tuple[float]


class _Objectives(base.Fitness):  # type: ignore[misc]
    weights = (1.0, 1.0)


def select_weighted(individuals: Sequence[T], count: int) -> list[T]:
    """Draw with replacement, in proportion to the first objective (EPiC, section 3.2).

    DEAP's roulette needs weights of 0 or more with a positive sum. So negative fitness is shifted up,
    and a population of zeros is drawn from evenly.
    """
    values = [individual.fitness.values[0] for individual in individuals]
    floor = min(0.0, *values)
    if max(values) == floor:
        return list(tools.selRandom(individuals, count))
    slots = [
        SimpleNamespace(individual=individual, fitness=_Weight((value - floor,)))
        for individual, value in zip(individuals, values, strict=True)
    ]
    return [slot.individual for slot in tools.selRoulette(slots, count)]


def fittest(individuals: Sequence[T], count: int) -> list[T]:
    """Best first. Of equals, the earliest."""
    return list(tools.selBest(individuals, count))


def least_dominated(individuals: Sequence[T], count: int) -> list[T]:
    """By Pareto rank on the second and third objectives, then by crowding (NSGA-II; Deb et al. 2002)."""
    slots = [
        SimpleNamespace(individual=individual, fitness=_Objectives(individual.fitness.values[1:3]))
        for individual in fittest(individuals, len(individuals))
    ]
    return [slot.individual for slot in tools.selNSGA2(slots, count)]


def select_nsga2(individuals: Sequence[T], count: int) -> list[T]:
    """Binary tournaments, which the one that NSGA-II would keep longer wins."""
    pairs = (tools.selRandom(individuals, 2) for _ in range(count))
    kept = [least_dominated(individuals, size) for size in range(1, len(individuals) + 1)]
    return [max(pair, key=lambda one: sum(one in survivors for survivors in kept)) for pair in pairs]
