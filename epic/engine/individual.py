"""A prompt in a population, with its ancestry and its score."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from deap import base

from epic.core.prompt import Prompt


@dataclass(frozen=True)
class Score:
    objectives: Mapping[str, float]
    """By name. More is better in each. The first is the fitness, and the others break its ties."""
    evidence: Mapping[str, Any] = field(default_factory=dict)
    by_item: tuple[float, ...] = ()
    """When tuning, its progress on each training item. An item that it has not met counts as 0."""
    chance_best: float | None = None
    """When tuning, the estimated probability that it is the fittest of all prompts so far."""

    @property
    def fitness(self) -> float:
        return next(iter(self.objectives.values()))


class Fitness(base.Fitness):  # type: ignore[misc]
    """Objectives as DEAP compares them. DEAP's `creator` would write globals, so this is a subclass."""

    def __init__(self, values: tuple[float, ...] = ()) -> None:
        self.weights = (1.0,) * len(values)
        super().__init__(values)


class Child(NamedTuple):
    """What an operator returns: a new prompt, and its origin."""

    prompt: Prompt
    operator: str = "mutation"
    targets: tuple[str, ...] = ()
    """The items that the operator made it for, such as the failures that a new rule should mend."""


@dataclass(frozen=True)
class Individual:
    """A prompt in a search, numbered in order of birth. The original prompt is number 0."""

    number: int
    generation: int
    prompt: Prompt
    operator: str
    parents: tuple[int, ...] = ()
    score: Score = field(default_factory=lambda: Score({}))
    """Empty until the job tells it. An elite arrives with the one it earned before."""
    targets: tuple[str, ...] = ()
    """As for `Child`."""

    @property
    def fitness(self) -> Fitness:
        return Fitness(tuple(self.score.objectives.values()))

    def __deepcopy__(self, memo: object) -> Self:
        # DEAP deep-copies the individuals that it keeps. They are immutable, so no copy is needed.
        return self
