"""The default search: evolution on DEAP, in which prompts race for trials by their chance of being best."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from epic.core.errors import AllowanceSpent
from epic.core.prompt import Prompt
from epic.core.registry import register
from epic.engine.evolution import Evolution, Operators
from epic.engine.individual import Individual, Score
from epic.engine.stopping import StoppingRule
from epic.operators.credit import OperatorRecord
from epic.runs import operators
from epic.tune.pruning import pruned
from epic.tune.race import ROUNDS, Race
from epic.tune.trials import is_cheaper
from epic.tune.tuning import Tuning
from epic.tune.wording import estimate_of

_FOR_SETTLING, _FOR_PRUNING = 0.2, 0.1
"""The shares of the allowance that are left when breeding ends, and when pruning begins."""
_TRIALS_TO_SETTLE, _MOST_FOR_SETTLING = 64, 0.5
"""A short search stops breeding with this many trials left, or this share if that is less. More children
would thin out the trials until none of them could be told from the others."""
_PATIENCE = 5
_LEAST_GAIN = 0.02
"""The search has stalled if `_PATIENCE` generations add less than this share to the fitness."""
_NEAR_PERFECT = 0.97
_USES = ("population_size", "generations", "selection", "mutator", "add_mutator", "crossover", "rewriter")


@register("search", "racing", uses=_USES)
def racing(tuning: Tuning) -> list[Prompt]:
    """Breed from the prompts that are likeliest to be best, and undo the winner's changes that do not pay."""
    race = Race(tuning)
    tuning.stop_reason = "allowance"
    with suppress(AllowanceSpent):
        tuning.stop_reason = _Breeding(tuning, race).evolve()
        race.settle(keep=_FOR_PRUNING)
        pruned(race.leader(), tuning)
        race.settle(keep=_FOR_PRUNING / 3)  # What pruning did not need goes to the prompts still in doubt.
    leader = pruned(race.leader(), tuning)
    return [leader, *_cheaper_fallback(leader, tuning, race)]


class _Breeding:
    """The generations of one search."""

    def __init__(self, tuning: Tuning, race: Race) -> None:
        self._tuning, self._race = tuning, race
        self._leaders: list[Prompt] = []

    def evolve(self) -> str:
        """Breed and race generations, and return why that ended."""
        tuning, breeder, settings = self._tuning, self._tuning.breeder, self._tuning.settings
        chosen = Operators(
            breeder.first_population,
            breeder.mutate,
            operators.selection(settings.plugins()["selection"]),
            elite="none",
            cross=breeder.cross,
            crossover_probability=0.25,
            mutates_crossed=False,
        )
        rule = StoppingRule(settings.generations)
        evolution = Evolution(tuning.default, chosen, settings.population_size, rule, settings.seed)
        try:
            while generation := evolution.ask():
                new = [one for one in generation if one.prompt not in tuning.individuals]
                if generation[0].generation and not new and self._race.is_settled():
                    return "nothing new"
                self._race_generation(new, generation[0].generation)
                evolution.tell(self._parents())
                if self._has_stalled():
                    return "stalled"
                is_short = generation[0].generation and tuning.trials_left() <= _TRIALS_TO_SETTLE
                if tuning.share_left() <= (_MOST_FOR_SETTLING if is_short else _FOR_SETTLING):
                    return "allowance"
        finally:
            self._credit_operators()
        return str(evolution.stop_reason)

    def _race_generation(self, new: Sequence[Individual], number: int) -> None:
        tuning = self._tuning
        self._race.enter(new)
        for _ in range(ROUNDS if number else 0):
            self._race.run_round()
        self._leaders.append(leader := self._race.leader())
        self._credit_operators()
        tuning.note(f"generation {number}: {estimate_of(leader, tuning)}", False)

    def _parents(self) -> list[tuple[Individual, Score]]:
        """Return the measured prompts that are likeliest to be best. They may be of any generation."""
        tuning = self._tuning
        measured = [prompt for prompt in self._race.field() if tuning.evidence(prompt)]
        measured = [tuning.default] if "inheritance" in tuning.settings.without else measured
        chances = dict(zip(measured, tuning.estimates().chances(measured), strict=True))
        measured.sort(key=chances.__getitem__, reverse=True)
        parents = [tuning.scored(prompt) for prompt in measured[: tuning.settings.population_size]]
        return [(one, replace(one.score, chance_best=chances[one.prompt])) for one in parents]

    def _has_stalled(self) -> bool:
        """Return whether recent generations gained little, and no rival is likely to gain more."""
        estimates, leader = self._tuning.estimates(), self._leaders[-1]
        patience = 2 if estimates.score(leader) >= _NEAR_PERFECT else _PATIENCE
        if len(self._leaders) <= patience:
            return False
        gained = estimates.fitness(leader) > (1 + _LEAST_GAIN) * estimates.fitness(
            self._leaders[-1 - patience]
        )
        return not gained and estimates.regret(leader, self._race.field()) < _LEAST_GAIN

    def _credit_operators(self) -> None:
        """Work out each operator's record anew, since later trials change what a child seems worth."""
        tuning, credit = self._tuning, self._tuning.breeder.credit
        credit.records = {name: OperatorRecord() for name in credit.records}
        numbered = {one.number: prompt for prompt, one in tuning.individuals.items()}
        field, estimates = set(self._race.field()), tuning.estimates()
        for prompt, own in tuning.results.items():
            one = tuning.individuals[prompt]
            if one.parents:
                record = credit.record(one.operator)
                record.children += 1
                parent = numbered[one.parents[0]]
                record.survived += prompt in field and estimates.fitness(prompt) > estimates.fitness(parent)
                record.led += prompt in self._leaders
                record.tokens += tuning.breeder.paid.get(prompt, 0) + sum(t.tokens for t in own.values())
        for name, tokens in tuning.breeder.wasted:
            credit.record(name).children += 1
            credit.record(name).tokens += tokens


def _cheaper_fallback(leader: Prompt, tuning: Tuning, race: Race) -> list[Prompt]:
    """If the leader is dearer than the default, return the best cheaper prompt that scores as well."""
    estimates, default = tuning.estimates(), tuning.default
    cheaper = [
        prompt
        for prompt in race.contenders()
        if is_cheaper(estimates.cost(prompt), estimates.cost(default))
        and estimates.score(prompt) >= estimates.score(default)
    ]
    if estimates.cost(leader) < estimates.cost(default) or not cheaper:
        return []
    return [pruned(cheaper[0], tuning)]
