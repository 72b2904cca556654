"""What the searches for a template share: the engine breeds, and races do the scoring."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from epic.core.errors import AllowanceSpent, InputError
from epic.core.prompt import Prompt
from epic.engine.evolution import Evolution, Operators
from epic.engine.individual import Individual
from epic.engine.stopping import StoppingRule
from epic.fitness.pareto import front
from epic.operators.rewording import Reword
from epic.tune.trials import Trials

FINALISTS = 3


@dataclass(frozen=True)
class Decision:
    """What validation made of a search."""

    finalists: Sequence[Individual]
    """The default comes first."""
    validated: Sequence[Individual]
    """The finalists that the allowance had room for, with their scores on validation."""
    winner: Individual
    then: Sequence[Prompt] = ()
    """The prompts to try, in turn, where the winner fails."""
    figures: Mapping[str, Any] = field(default_factory=dict)
    """The summary's fields that only this search has."""


@dataclass
class TemplateSearch(ABC):
    """Evolves templates on the training split. Only `decide` sees the validation split."""

    trials: Trials
    training: Sequence[str]
    validation_size: int
    reword: Reword
    on_race: Callable[[Sequence[Individual], Sequence[Individual]], None]
    """Takes those that raced, and all the `proven`."""

    def __post_init__(self) -> None:
        self.settings = self.trials.settings
        self.proven: list[Individual] = []
        """Those that met all of `training`, from the default on. Only they can be compared."""

    @abstractmethod
    def operators(self) -> Operators: ...

    @abstractmethod
    def race(self, new: Sequence[Individual]) -> list[Individual]:
        """The individuals, best first, each scored on the items that it met."""

    @abstractmethod
    def parents(self) -> list[Individual]:
        """Those that the next generation is bred from."""

    @abstractmethod
    def affords_a_race(self) -> bool: ...

    @abstractmethod
    def decide(self, items: Sequence[str]) -> Decision:
        """Choose the winner on these items, the validation split."""

    def evolve(self) -> str:
        """Return why the search ended."""
        settings, default = self.settings, self.trials.workload.default
        rule = StoppingRule(settings.generations)
        evolution = Evolution(default, self.operators(), settings.population_size, rule, settings.seed)
        try:
            while generation := evolution.ask():
                if not self._score(generation):
                    return "nothing new"
                evolution.tell((parent, parent.score) for parent in self.parents())
                if not evolution.stop_reason and not self.affords_a_race():
                    return "allowance"
        except AllowanceSpent:
            if not self.proven:
                raise InputError(
                    "--allowance does not cover the default template's trials. Raise it."
                ) from None
            return "allowance"
        return str(evolution.stop_reason)

    def front(self) -> list[Individual]:
        """The Pareto front of the share solved against cost, from the cheapest to the most accurate."""
        return front(self.proven, share_solved, mean_cost)

    def _score(self, generation: Sequence[Individual]) -> bool:
        """Return whether it held a new template."""
        known = {one.prompt for one in self.proven}
        if not (new := list({one.prompt: one for one in generation if one.prompt not in known}.values())):
            return False
        raced = self.race(new)
        self.proven += [one for one in raced if one.score.evidence["tasks"] == len(self.training)]
        self.on_race(raced, self.proven)
        if all(trial.error for trial in self.trials.known.values()):
            first = next(iter(self.trials.known.values()))
            raise InputError(f"Every trial ended in an error. The first: {first.error}")
        return True


def beats(one: Individual, default: Individual) -> bool:
    """A higher fitness counts only with something solved, and more mended than broken."""
    useful = one.score.evidence["solved"] > 0 and one.score.evidence["progress"] > 0
    return bool(useful and one.score.fitness > default.score.fitness)


def share_solved(one: Individual) -> float:
    return one.score.objectives["solved"]


def mean_cost(one: Individual) -> float:
    """In tokens, with input and output weighed by their prices."""
    return -one.score.objectives["neg_tokens"]


def mean_tokens(one: Individual) -> float:
    return float(one.score.evidence["tokens"] / one.score.evidence["tasks"])
