"""The default search: paired races, operators that earn their share, and a validated winner."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from random import Random
from typing import Any

from epic.core.errors import AllowanceSpent
from epic.core.prompt import Prompt
from epic.core.seeds import derive_seed
from epic.engine.evolution import Operators
from epic.engine.individual import Individual
from epic.operators.selection import fittest
from epic.runs import operators
from epic.tune import validation
from epic.tune.breeding import Breeder
from epic.tune.measured import as_measured
from epic.tune.racing import RacingRule, paired_race
from epic.tune.search import FINALISTS, Decision, TemplateSearch, beats, mean_cost, mean_tokens, share_solved
from epic.tune.sequence import learn_sequence
from epic.tune.sizing import PASSES, search_size
from epic.tune.workload import Sequenced

_FOR_VALIDATION, _FOR_THE_SEQUENCE = 0.3, 0.2
"""The most of the allowance that is kept back for each."""
_RULE = RacingRule()


class RacingSearch(TemplateSearch):
    def __post_init__(self) -> None:
        super().__post_init__()
        trials = self.trials
        self._size = search_size(trials.workload, self.training, trials.counter, self.settings.allowance)
        self._allowance = self._size.allowance
        self.training = self.training[: self._size.items]
        self._breeder = Breeder(trials, self.training, self.reword)
        self._dropped: list[Individual] = []
        self._learns_a_sequence = (
            isinstance(trials.workload, Sequenced) and "sequence" not in self.settings.without
        )

    def operators(self) -> Operators:
        select = operators.selection(self.trials.plugins["selection"])
        return Operators(self._breeder.first_population, self._breeder.breed, select)

    def parents(self) -> list[Individual]:
        self._breeder.population = self.proven
        return self.proven

    def race(self, new: Sequence[Individual]) -> list[Individual]:
        if not self.proven:
            return [self._score_the_default(new[0])]
        trials, leader = self.trials, self._leader
        order = Random(derive_seed(self.settings.seed, new[0].number)).sample(self.training, self._size.items)
        met = paired_race(
            [one.prompt for one in new], leader.prompt, order, trials.by_item, _RULE, self._affords
        )
        if not any(met.values()):
            raise AllowanceSpent("There is no room for another race.")
        raced = [
            self._scored(self._breeder.with_origin(one), order[: met[one.prompt]])
            for one in new
            if met[one.prompt]
        ]
        raced.sort(key=lambda one: (one.score.evidence["tasks"], one.score.fitness), reverse=True)
        for one in raced:
            record, finished = self._breeder.credit.record(one.operator), self._finished(one)
            record.children += 1
            record.survived += finished
            record.led += finished and one is raced[0] and beats(one, leader)
            record.tokens += one.score.evidence["tokens"]
        self._dropped += [one for one in raced if not self._finished(one)]
        return raced

    def affords_a_race(self) -> bool:
        self._keep_back()
        return self.trials.room >= (len(self.training) + 2 * _RULE.block) * mean_tokens(self._leader)

    def decide(self, items: Sequence[str]) -> Decision:
        trials, default = self.trials, self.proven[0]
        if not self._finalists()[1:]:
            self._keep_back(0.5)  # Validation's share would go unspent, unless a dropped prompt is finished.
        self._complete_the_front()
        finalists = self._finalists()
        trials.allowance = self._allowance - self._for_the_sequence
        validated = validation.validate(trials, finalists, items) if finalists[1:] else []
        met = validated[0].score.evidence["tasks"] if validated else len(items)
        margin = validation.margin_for(self.settings.margin, met)
        safe = [one for one in validated[1:] if one.score.evidence["least_gain"] >= -margin]
        winner = fittest([one for one in safe if beats(one, validated[0])] or [default], 1)[0]
        trials.allowance, then = self._allowance, []
        if self._learns_a_sequence:
            raced = [one.prompt for one in (*self.proven, *self._dropped)]
            then = learn_sequence(trials, winner.prompt, raced, self.training, items[:met])[1:]
        best = self.front()
        figures: dict[str, Any] = {
            "allowance": self._allowance,
            "margin": margin,
            "confidence": validation.CONFIDENCE,
            "cheapest": best[0].number if best else None,
            "most_accurate": best[-1].number if best else None,
            "operators": self._breeder.credit.table(),
        }
        return Decision(finalists, validated, winner, then, figures)

    @property
    def _leader(self) -> Individual:
        return fittest(self.proven, 1)[0]

    @property
    def _for_the_sequence(self) -> int:
        return int(_FOR_THE_SEQUENCE * self._allowance) if self._learns_a_sequence else 0

    def _score_the_default(self, default: Individual) -> Individual:
        """Where no allowance is given, replies far longer than expected, as with reasoning, raise it."""
        default = replace(default, score=self.trials.score([default.prompt], self.training)[0])
        if self.settings.allowance is None:
            longest = max(self.trials.longest(default.prompt, item) for item in self.training)
            self._allowance = max(self._allowance, PASSES // 2 * self.trials.tokens, 4 * longest)
        return default

    def _keep_back(self, share: float = 1.0) -> None:
        """Leave the search all but what the sequence needs, and this share of what validation needs."""
        dearest = max(self._size.typical.total, *map(mean_tokens, self._finalists()))
        validating = min(_FOR_VALIDATION * self._allowance, (FINALISTS + 1) * self.validation_size * dearest)
        self.trials.allowance = self._allowance - int(share * validating) - self._for_the_sequence

    def _affords(self, prompts: Sequence[Prompt], items: Sequence[str]) -> bool:
        wanted = [(prompts[0], self.training), *((prompt, items) for prompt in prompts[1:])]
        tokens = sum(self.trials.expected_tokens(prompt, own) for prompt, own in wanted)
        # A trial starts only if it would fit at its longest.
        return tokens + self.trials.longest(prompts[0], items[-1]) <= self.trials.room

    def _finished(self, one: Individual) -> bool:
        return bool(one.score.evidence["tasks"] == len(self.training))

    def _scored(self, one: Individual, items: Sequence[str]) -> Individual:
        if len(items) == len(self.training):
            items = self.training
            self.trials.score([one.prompt], items)
            one = replace(one, prompt=as_measured(one.prompt, self.trials, items))
        return replace(one, score=self.trials.score([one.prompt], items)[0])

    def _complete_the_front(self) -> None:
        """A race drops all but the fittest. Finish one that looked more accurate, and a cheaper one."""
        accurate, default = max(self.proven, key=share_solved), self.proven[0]
        good = [one for one in self.proven if share_solved(one) >= share_solved(default)]
        ahead = {one.number: self._lead(one, accurate) for one in self._dropped}
        better = [one for one in self._dropped if ahead[one.number] > 0]
        cheaper = [
            one
            for one in self._dropped
            if mean_cost(one) < min(map(mean_cost, good))
            and share_solved(one)
            and self._lead(one, default) >= 0
        ]
        better.sort(key=lambda one: -ahead[one.number])
        chosen = {one.number: one for one in (*better[:1], *sorted(cheaper, key=mean_cost)[:1])}
        with suppress(AllowanceSpent):
            for one in chosen.values():
                if self._affords([one.prompt], self.training):
                    self._dropped.remove(one)
                    self.proven.append(self._scored(one, self.training))

    def _lead(self, one: Individual, other: Individual) -> float:
        """How many more items it solved than the other, of those that it met."""
        known = self.trials.known
        met = [item for item in self.training if (one.prompt, item) in known]
        return sum(known[one.prompt, item].worth - known[other.prompt, item].worth for item in met)

    def _finalists(self) -> list[Individual]:
        """The default, and of those that beat it in training, the fittest, the most accurate and the next."""
        default = self.proven[0]
        better = fittest([one for one in self.proven if beats(one, default)], len(self.proven))
        safe = [one for one in better if share_solved(one) >= share_solved(default)]
        ranked = [*better[:1], *safe[:1], *sorted(better, key=share_solved, reverse=True)[:1], *better]
        return [default, *list({one.number: one for one in ranked}.values())[:FINALISTS]]
