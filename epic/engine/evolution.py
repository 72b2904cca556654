"""Algorithm 1 of the EPiC paper (Taherkhani et al. 2024), by ask and tell."""

import itertools
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Literal

from deap import algorithms, base, tools

from epic.core.prompt import Prompt
from epic.core.seeds import derive_seed
from epic.engine.chance import seeded_deap
from epic.engine.individual import Child, Individual, Score
from epic.engine.stopping import StoppingRule
from epic.operators.selection import select_weighted

Selection = Callable[[Sequence[Individual], int, Random], list[Individual]]
"""Takes a population, a count and a generator, and returns that many parents."""
Crossover = Callable[[Prompt, Prompt, Random], Prompt]
Mutation = Callable[[Prompt, int], Child]
"""Takes a parent and a seed."""


@dataclass(frozen=True)
class Operators:
    """How a search makes prompts. An operator may use only the seed or generator that it is given."""

    first_population: Callable[[Prompt, int, int], Sequence[Child]]
    """Takes the original prompt, the population size and a seed."""
    mutate: Mutation
    select: Selection = select_weighted
    elite: Literal["best", "roulette", "none"] = "best"
    """Which individual each generation carries over unchanged.

    With "roulette" it is drawn like any parent and the last generation's best is the result, as published.
    "none" is for a job that keeps its own survivors, and tells them again with each generation.
    """
    cross: Crossover | None = None
    crossover_probability: float = 0.4
    mutates_crossed: bool = True
    """If false, a child comes from crossover or from mutation, and never from both."""


def mutants(mutate: Mutation, original: Prompt, size: int, seed: int) -> list[Child]:
    """Return a first population of `size` mutants of the original prompt."""
    return [Child(mutate(original, derive_seed(seed, n)).prompt, "first population") for n in range(size)]


class Evolution:
    """Offers one generation at a time. The job scores as much of it as it likes."""

    def __init__(
        self, original: Prompt, operators: Operators, size: int, rule: StoppingRule, seed: int
    ) -> None:
        self.stop_reason: str | None = None
        self.population: list[Individual] = []
        self.logbook = tools.Logbook()
        self._original, self._operators, self._size = original, operators, size
        self._rule, self._seed = rule, seed
        self._numbers = itertools.count()
        self._hall_of_fame = tools.HallOfFame(1)
        self._statistics = tools.Statistics(lambda individual: individual.fitness.values[0])
        self._statistics.register("best", max)
        self._statistics.register("mean", statistics.fmean)

    def ask(self) -> list[Individual]:
        """Return the next generation, or an empty list once the search is over."""
        generation = len(self.logbook)
        seed = derive_seed(self._seed, generation)
        if self.stop_reason:
            return []
        if generation == 0:
            return [self._born(Child(self._original, "original"))]
        if generation == 1:
            children = self._operators.first_population(self._original, self._size, seed)
            return [self._born(child, self.population[0]) for child in children]

        with seeded_deap(seed) as rng:
            toolbox = self._toolbox(rng)
            parents = toolbox.select(self.population, self._size - (self._operators.elite != "none"))
            births = algorithms.varAnd(
                parents, toolbox, cxpb=self._operators.crossover_probability, mutpb=1.0
            )
            elite = (
                toolbox.select(self.population, 1)[0] if self._operators.elite == "roulette" else self.best
            )
        # Mutating may call a model, so it waits until DEAP's lock is free.
        offspring = [self._child(birth) for birth in births]
        if self._operators.elite == "none":
            return offspring
        return [replace(self._born(Child(elite.prompt, "elite"), elite), score=elite.score), *offspring]

    def tell(self, scores: Iterable[tuple[Individual, Score]]) -> None:
        """End the generation.

        Args:
            scores: The individuals that may become parents, each with its score. They may include
                survivors of earlier generations. An individual that is left out has no children.
        """
        self.population = [replace(individual, score=score) for individual, score in scores]
        self._hall_of_fame.update(self.population)
        self.logbook.record(size=len(self.population), **self._statistics.compile(self.population))
        self.stop_reason = self._rule.reason(self.logbook.select("best"))

    @property
    def best(self) -> Individual:
        """The fittest individual. Of equals, the earliest."""
        pool = self._hall_of_fame if self._operators.elite == "best" else self.population
        best: Individual = tools.selBest(pool, 1)[0]
        return best

    def _toolbox(self, rng: Random) -> base.Toolbox:
        toolbox = base.Toolbox()
        toolbox.register("select", lambda population, count: self._operators.select(population, count, rng))
        toolbox.register("clone", _Birth)
        toolbox.register("mate", _Birth.mate)
        toolbox.register("mutate", _Birth.mutate, rng=rng)
        return toolbox

    def _child(self, birth: "_Birth") -> Individual:
        operators, parent, partner = self._operators, birth.parent, birth.partner
        if operators.cross and partner and partner.prompt != parent.prompt:
            crossed = operators.cross(parent.prompt, partner.prompt, Random(birth.seed))
            if operators.mutates_crossed:
                crossed = operators.mutate(crossed, birth.seed).prompt
            if operators.mutates_crossed or crossed != parent.prompt:
                return self._born(Child(crossed, "crossover"), parent, partner)
        return self._born(operators.mutate(parent.prompt, birth.seed), parent)

    def _born(self, child: Child, *parents: Individual) -> Individual:
        number, generation = next(self._numbers), len(self.logbook)
        numbers = tuple(parent.number for parent in parents)
        return Individual(number, generation, child.prompt, child.operator, numbers, targets=child.targets)


class _Birth:
    """What DEAP's variation decided for one child."""

    def __init__(self, parent: Individual) -> None:
        self.parent, self.fitness, self.seed = parent, parent.fitness, 0
        self.partner: Individual | None = None

    def mate(self, other: "_Birth") -> tuple["_Birth", "_Birth"]:
        """Make the two each other's partners. The crossover itself runs later, outside DEAP's lock."""
        self.partner, other.partner = other.parent, self.parent
        return self, other

    def mutate(self, rng: Random) -> tuple["_Birth"]:
        """Draw the seed for the child's mutation, which also runs later."""
        self.seed = rng.getrandbits(31)
        return (self,)
