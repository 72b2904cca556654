"""A prompt in a population, with its ancestry and its score."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from deap import base

from epic.core.prompt import Prompt


@dataclass(frozen=True)
class Score:
    objectives: Mapping[str, float]
    """By name. More is better in each. The first is the fitness, and the others break its ties."""
    evidence: Mapping[str, Any] = field(default_factory=dict)
    by_item: tuple[float, ...] = ()
    """When tuning, its progress on each item that it met."""

    @property
    def fitness(self) -> float:
        return next(iter(self.objectives.values()))


class Fitness(base.Fitness):  # type: ignore[misc]
    """Objectives as DEAP compares them. DEAP's `creator` would write globals, so this is a subclass."""

    def __init__(self, values: tuple[float, ...] = ()) -> None:
        self.weights = (1.0,) * len(values)
        super().__init__(values)


@dataclass(frozen=True)
class Individual:
    number: int
    generation: int
    prompt: Prompt
    operator: str
    parents: tuple[int, ...] = ()
    score: Score = field(default_factory=lambda: Score({}))
    """Empty until the job tells it. An elite arrives with the one it earned before."""

    @property
    def fitness(self) -> Fitness:
        return Fitness(tuple(self.score.objectives.values()))

    def __deepcopy__(self, memo: object) -> Self:
        # DEAP copies what it keeps, and nothing here can change.
        return self
