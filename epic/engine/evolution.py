"""Algorithm 1 of the EPiC paper (Taherkhani et al. 2024), by ask and tell."""

import itertools
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from random import Random

from deap import algorithms, base, tools

from epic.core.prompt import Prompt
from epic.core.seeds import derive_seed
from epic.engine.chance import seeded_deap
from epic.engine.individual import Individual, Score
from epic.engine.stopping import StoppingRule
from epic.operators.selection import select_weighted

Selection = Callable[[Sequence[Individual], int, Random], list[Individual]]
"""(population, count, rng)"""
Crossover = Callable[[Prompt, Prompt, Random], Prompt]


@dataclass(frozen=True)
class Operators:
    """How a search makes prompts. Each operator gets a seed or a generator, and uses no other chance."""

    first_population: Callable[[Prompt, int, int], Sequence[Prompt]]
    """(original, size, seed)"""
    mutate: Callable[[Prompt, int], Prompt]
    select: Selection = select_weighted
    roulette_elite: bool = False
    """Draw the elite like any parent and return the last generation's best, as published."""
    cross: Crossover | None = None
    crossover_probability: float = 0.4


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
        """The next generation, or nothing once the search is over."""
        generation = len(self.logbook)
        seed = derive_seed(self._seed, generation)
        if self.stop_reason:
            return []
        if generation == 0:
            return [self._born(self._original, "original")]
        if generation == 1:
            prompts = self._operators.first_population(self._original, self._size, seed)
            return [self._born(prompt, "first population", self.population[0]) for prompt in prompts]

        with seeded_deap(seed) as rng:
            toolbox = self._toolbox(rng)
            parents = toolbox.select(self.population, self._size - 1)
            births = algorithms.varAnd(
                parents, toolbox, cxpb=self._operators.crossover_probability, mutpb=1.0
            )
            elite = toolbox.select(self.population, 1)[0] if self._operators.roulette_elite else self.best
        # Mutating may call a model, so it waits until DEAP's lock is free.
        mutants = [self._child(birth) for birth in births]
        return [replace(self._born(elite.prompt, "elite", elite), score=elite.score), *mutants]

    def tell(self, scores: Iterable[tuple[Individual, Score]]) -> None:
        """End the generation. Individuals left out die unscored."""
        self.population = [replace(individual, score=score) for individual, score in scores]
        self._hall_of_fame.update(self.population)
        self.logbook.record(size=len(self.population), **self._statistics.compile(self.population))
        self.stop_reason = self._rule.reason(self.logbook.select("best"))

    @property
    def best(self) -> Individual:
        """The earliest of the fittest."""
        pool = self.population if self._operators.roulette_elite else self._hall_of_fame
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
        if operators.cross is None or partner is None or partner.prompt == parent.prompt:
            return self._born(operators.mutate(parent.prompt, birth.seed), "mutation", parent)
        crossed = operators.cross(parent.prompt, partner.prompt, Random(birth.seed))
        return self._born(operators.mutate(crossed, birth.seed), "crossover", parent, partner)

    def _born(self, prompt: Prompt, operator: str, *parents: Individual) -> Individual:
        numbers = tuple(parent.number for parent in parents)
        return Individual(next(self._numbers), len(self.logbook), prompt, operator, numbers)


class _Birth:
    """What DEAP's variation decided for one child."""

    def __init__(self, parent: Individual) -> None:
        self.parent, self.fitness, self.seed = parent, parent.fitness, 0
        self.partner: Individual | None = None

    def mate(self, other: "_Birth") -> tuple["_Birth", "_Birth"]:
        self.partner, other.partner = other.parent, self.parent
        return self, other

    def mutate(self, rng: Random) -> tuple["_Birth"]:
        self.seed = rng.getrandbits(31)
        return (self,)
