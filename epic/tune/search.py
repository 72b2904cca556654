"""The search for a template: the engine breeds, and races on the training split do the scoring."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from epic.core.errors import AllowanceSpent, InputError
from epic.core.seeds import derive_seed
from epic.engine.evolution import Evolution, Operators
from epic.engine.individual import Individual
from epic.engine.stopping import StoppingRule
from epic.operators import selection
from epic.operators.rewording import Reword
from epic.runs import operators
from epic.tune import racing
from epic.tune.trials import Trials
from epic.tune.variation import Variation

FINALISTS = 3


class TemplateSearch:
    """Evolves templates on the training split. Of the validation split it knows only the size."""

    def __init__(
        self,
        trials: Trials,
        training: Sequence[str],
        validation_size: int,
        reword: Reword,
        on_race: Callable[[list[Individual]], None],
    ) -> None:
        self.trials, self.training, self.settings = trials, training, trials.settings
        self.variation = Variation(trials, training, reword)
        self.proven: list[Individual] = []
        """Those that met the whole training split, from the default on. Only they can be compared."""
        self._validation_size, self._on_race = validation_size, on_race
        self._keep = trials.plugins["selection"].traits.get("survivors", selection.fittest)

    def evolve(self) -> str:
        """Return why the search ended."""
        settings, variation, plugins = self.settings, self.variation, self.trials.plugins
        chosen = Operators(
            variation.first_population,
            variation.breed,
            operators.selection(plugins["selection"]),
            cross=operators.crossover(plugins["crossover"]),
        )
        rule, size = StoppingRule(settings.generations), settings.population_size
        evolution = Evolution(self.trials.workload.default, chosen, size, rule, settings.seed)
        try:
            while generation := evolution.ask():
                if not self.race(generation):
                    return "nothing new"
                parents = self._keep(self.proven, max(2, size // 3))
                evolution.tell((parent, parent.score) for parent in parents)
                if not evolution.stop_reason and not self.affords_a_race():
                    return "allowance"
        except AllowanceSpent:
            if not self.proven:
                raise InputError(
                    "--allowance does not cover the default template's trials. Raise it."
                ) from None
            return "allowance"
        return str(evolution.stop_reason)

    def race(self, generation: Sequence[Individual]) -> bool:
        """Return whether it held a new template."""
        known = {one.prompt for one in self.proven}
        if not (new := list({one.prompt: one for one in generation if one.prompt not in known}.values())):
            return False
        solvable = {item for (_, item), trial in self.trials.known.items() if trial.solved}
        order = racing.telling_first(self.training, solvable, derive_seed(self.settings.seed, new[0].number))
        raced = racing.race(new, order, self.trials.score, self._keep)
        self.proven += [one for one in raced if one.score.evidence["tasks"] == len(self.training)]
        self._on_race(raced)
        if all(trial.error for trial in self.trials.known.values()):
            first = next(iter(self.trials.known.values()))
            raise InputError(f"Every trial ended in an error. The first: {first.error}")
        return True

    def finalists(self) -> list[Individual]:
        """The default, and the best few that beat it in training."""
        default = self.proven[0]
        better = [one for one in self.proven if _beats(one, default)]
        return [default, *selection.fittest(better, FINALISTS)]

    def affords_a_race(self) -> bool:
        """Going by the tokens that the best template takes, and leaving enough to validate."""
        best = selection.fittest(self.proven, 1)[0]
        racing_cost = racing.trials_needed(self.settings.population_size, len(self.training)) * _tokens(best)
        validated = [*self.finalists(), best][: FINALISTS + 1]
        # A trial starts only if it would fit at its longest.
        last = max(self.trials.longest(self.proven[0].prompt, item) for item in self.training)
        return self.trials.room >= racing_cost + self._validation_size * sum(map(_tokens, validated)) + last


def validate(trials: Trials, finalists: Sequence[Individual], items: Sequence[str]) -> list[Individual]:
    """Score them anew, in order, as far as the allowance goes. With no rival the default needs no score."""
    validated: list[Individual] = []
    try:
        for one in finalists if len(finalists) > 1 else ():
            validated.append(replace(one, score=trials.score([one.prompt], items)[0]))
    except AllowanceSpent:
        pass
    return validated


def winner(default: Individual, validated: Sequence[Individual]) -> Individual:
    """The fittest of those that beat the default on validation, or else the default."""
    better = [one for one in validated if _beats(one, validated[0])]
    return selection.fittest(better, 1)[0] if better else default


def _beats(one: Individual, default: Individual) -> bool:
    """A higher fitness counts only with something solved, and more mended than broken."""
    useful = one.score.evidence["solved"] > 0 and one.score.evidence["progress"] > 0
    return bool(useful and one.score.fitness > default.score.fitness)


def _tokens(one: Individual) -> float:
    return -one.score.objectives["neg_tokens"]
