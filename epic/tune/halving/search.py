"""A search by successive halving, in which the fittest on validation wins."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from epic.core.errors import AllowanceSpent
from epic.core.seeds import derive_seed
from epic.engine.evolution import Operators
from epic.engine.individual import Individual
from epic.operators import selection
from epic.runs import operators
from epic.tune.halving import racing
from epic.tune.halving.variation import Variation
from epic.tune.search import FINALISTS, Decision, TemplateSearch, beats, mean_tokens


class HalvingSearch(TemplateSearch):
    @cached_property
    def _keep(self) -> racing.Keep:
        keep: racing.Keep = self.trials.plugins["selection"].traits.get("survivors", selection.fittest)
        return keep

    def operators(self) -> Operators:
        variation, plugins = Variation(self.trials, self.training, self.reword), self.trials.plugins
        return Operators(
            variation.first_population,
            variation.breed,
            operators.selection(plugins["selection"]),
            cross=operators.crossover(plugins["crossover"]),
        )

    def race(self, new: Sequence[Individual]) -> list[Individual]:
        solvable = {item for (_, item), trial in self.trials.known.items() if trial.solved}
        order = racing.telling_first(self.training, solvable, derive_seed(self.settings.seed, new[0].number))
        return racing.race(new, order, self.trials.score, self._keep)

    def parents(self) -> list[Individual]:
        return self._keep(self.proven, max(2, self.settings.population_size // 3))

    def affords_a_race(self) -> bool:
        """Going by the tokens that the best template takes, and leaving enough to validate."""
        best = selection.fittest(self.proven, 1)[0]
        trials_needed = racing.trials_needed(self.settings.population_size, len(self.training))
        validating = self.validation_size * sum(map(mean_tokens, [*self._finalists(), best][: FINALISTS + 1]))
        # A trial starts only if it would fit at its longest.
        last = max(self.trials.longest(self.proven[0].prompt, item) for item in self.training)
        return self.trials.room >= trials_needed * mean_tokens(best) + validating + last

    def decide(self, items: Sequence[str]) -> Decision:
        """Score the finalists anew, in order, as far as the allowance goes. A lone default needs none."""
        finalists, validated = self._finalists(), []
        try:
            for one in finalists if len(finalists) > 1 else ():
                validated.append(replace(one, score=self.trials.score([one.prompt], items)[0]))
        except AllowanceSpent:
            pass
        better = [one for one in validated if beats(one, validated[0])]
        return Decision(finalists, validated, selection.fittest(better or finalists[:1], 1)[0])

    def _finalists(self) -> list[Individual]:
        better = [one for one in self.proven if beats(one, self.proven[0])]
        return [self.proven[0], *selection.fittest(better, FINALISTS)]
