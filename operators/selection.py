"""Chooses parents."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple, Protocol, TypeVar

from deap import tools


class Scored(Protocol):
    @property
    def fitness(self) -> Any: ...


T = TypeVar("T", bound=Scored)


class _Weight(NamedTuple):
    values: tuple[float]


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
