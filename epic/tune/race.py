"""Chooses which prompt meets which item next.

Each round draws a few prompts by their probability of being the fittest (Thompson sampling). No prompt is
dropped for good, and one that nothing speaks for costs no trial.
"""

from collections.abc import Sequence

from epic.core.prompt import Prompt
from epic.engine.individual import Individual
from epic.tune.breeding import FORMS
from epic.tune.rare_classes import lost_class, rare_items
from epic.tune.tuning import Tuning

ROUNDS = 3
"""The rounds in each generation."""
_RUNNERS = 4
"""The prompts in a round."""
_BLOCKS = 160
"""A block is the items that a prompt meets in one round. It is sized so that the allowance buys this many."""
_SMALLEST_BLOCK, _LARGEST_BLOCK = 2, 8
FIRST_ITEMS = 8
_FORM_ITEMS, _FOR_THE_FORMS = 6, 0.5
"""Every form meets this many items, as far as this share of the remaining trials allows."""
_CEILING_ITEMS = 40
"""A default that solves this many items in a row has little room to gain."""
_FAILURES_TO_READ = 8
_SCREENED_SUCCESSES = 3
_MOST_WAITING = 32
"""The most prompts that are kept although they were never measured."""
_FRESH_SHARE = 0.6
_SCARCE = 0.4
"""Below this score, one prompt tries a fresh item before the others do."""
_GREED = 2
"""An item that some prompt has met is drawn in proportion to this power of its information."""
_SETTLED = 0.004
"""The lead is settled once knowing the best prompt is expected to add less than this share of fitness."""


def generation_trials(affordable: float) -> int:
    """Return the trials in one generation's rounds, where the whole search can afford this many."""
    return ROUNDS * _RUNNERS * _block(affordable)


def _block(affordable: float) -> int:
    return int(max(_SMALLEST_BLOCK, min(_LARGEST_BLOCK, affordable / _BLOCKS)))


class Race:
    """The prompts that compete for trials. It starts by measuring the default."""

    def __init__(self, tuning: Tuning) -> None:
        self._tuning = tuning
        self._rejected: set[Prompt] = set()
        """Children that failed their screening."""
        self._owed: list[Prompt] = []
        """Children that passed their screening. Each gets a place in the next round."""
        self._rare = rare_items(tuning.trials.evaluator, tuning.items)
        self._measure_default()

    def field(self) -> list[Prompt]:
        """Return the prompts that may still get trials."""
        return [prompt for prompt in self._tuning.individuals if prompt not in self._rejected]

    def contenders(self) -> list[Prompt]:
        """Return the prompts that could be recommended now, the fittest first."""
        tuning = self._tuning
        ranked = (prompt for prompt in tuning.ranked() if prompt not in self._rejected)
        return [prompt for prompt in ranked if not lost_class(tuning.trials, prompt, self._rare)]

    def leader(self) -> Prompt:
        return self.contenders()[0]

    def enter(self, children: Sequence[Individual]) -> None:
        """Add a generation's children. One that was made for certain failures is screened on them first."""
        tuning = self._tuning
        waiting = [prompt for prompt in tuning.individuals if prompt not in tuning.results]
        waiting.sort(key=tuning.estimates().fitness, reverse=True)
        for prompt in waiting[_MOST_WAITING:]:
            tuning.forget(prompt)
        for child in children:
            tuning.add(child)
        self._try_forms([child.prompt for child in children if child.operator == FORMS])
        for child in (one for one in children if one.targets):
            self._rejected.add(child.prompt)  # It stays out if the allowance ends during its screening.
            if self._passes_screening(child):
                self._rejected.remove(child.prompt)
                self._owed.append(child.prompt)

    def _try_forms(self, forms: Sequence[Prompt]) -> None:
        """Run all the forms on the same few items, so that the first parents are not chosen by luck.

        A form may work in a way of its own, such as by reasoning, which its relatives' trials cannot show.
        """
        if forms:
            affordable = int(_FOR_THE_FORMS * self._tuning.trials_left() / len(forms))
            self._give_items(forms, min(_FORM_ITEMS, affordable))

    def run_round(self) -> bool:
        """Give a block of items to each of a few promising prompts. Return whether any had an item left."""
        tuning = self._tuning
        field = self.field()
        chances = dict(zip(field, tuning.estimates().chances(field), strict=True))
        chances = {p: c for p, c in chances.items() if len(tuning.results.get(p, ())) < len(tuning.items)}
        runners, self._owed = self._owed[:_RUNNERS], self._owed[_RUNNERS:]
        while len(runners) < _RUNNERS:
            left = {prompt: chance for prompt, chance in chances.items() if chance and prompt not in runners}
            if not left:
                break
            runners += tuning.rng.choices(list(left), list(left.values()))
        affordable = tuning.trials_left() / max(tuning.share_left(), 0.01)
        self._give_items(runners, _block(affordable))
        return bool(runners)

    def _give_items(self, prompts: Sequence[Prompt], count: int) -> None:
        """Have each prompt meet `count` items that are new to it. As far as can be, all meet the same ones.

        Most are items that no prompt has met, so that the search cannot overfit a fixed few. The others are
        drawn by how well they tell prompts apart for their cost. Where most items are beyond every prompt,
        the first prompt scouts the fresh ones, and the others follow only where it made progress.
        """
        if not prompts:
            return
        tuning, estimates, rng = self._tuning, self._tuning.estimates(), self._tuning.rng
        information = {item: estimates.information(item, prompts[0]) for item in tuning.items}
        fresh = [item for item, value in information.items() if value is None]
        weights = {item: value**_GREED + 1e-6 for item, value in information.items() if value is not None}
        taken = sum(rng.random() < _FRESH_SHARE for _ in range(count))
        if fresh and self._most_items_are_beyond(prompts):
            scout, *prompts = prompts
            [tried] = tuning.evaluate([scout], fresh[:count])
            promising = [item for item, trial in zip(fresh, tried, strict=False) if trial.progress > 0]
            fresh, taken = promising + fresh[count:], len(promising)
        order = [
            *fresh[:taken],
            *sorted(weights, key=lambda item: rng.expovariate(weights[item])),
            *fresh[taken:],
        ]
        pairs = []
        for prompt in prompts:
            met = tuning.results.get(prompt, {})
            pairs += [(prompt, item) for item in order if item not in met][:count]
        if pairs:
            tuning.measure(pairs)

    def _most_items_are_beyond(self, prompts: Sequence[Prompt]) -> bool:
        """A user's own prompt often scores low for its format alone, which leaves every item within reach."""
        best = max(map(self._tuning.estimates().score, prompts))
        return best < _SCARCE and not self._tuning.breeder.genome.owned

    def is_settled(self) -> bool:
        """Return whether more trials are unlikely to find a fitter prompt among those that are known."""
        return self._tuning.estimates().regret(self.leader(), self.field()) < _SETTLED

    def settle(self, keep: float) -> None:
        """Run rounds until the lead is settled, or only the share `keep` of the allowance is left.

        A user who limits the generations wants a short search, so that limit bounds these rounds too.
        """
        for _ in range(self._tuning.settings.generations):
            if self._tuning.share_left() <= keep or self.is_settled() or not self.run_round():
                return

    def _measure_default(self) -> None:
        """Measure the default until it has failed, since reflection needs failures to read.

        With no forms to try, most of the first generation comes from reflection, which then needs several.
        """
        tuning = self._tuning
        wanted = _FAILURES_TO_READ if tuning.breeder.starts_by_reflecting else 1
        for end in range(FIRST_ITEMS, _CEILING_ITEMS + 1, FIRST_ITEMS):
            [own] = tuning.evaluate([tuning.default], tuning.items[:end])
            failures = sum(not trial.solved for trial in own)
            if failures >= wanted or tuning.trials_left() < 4 * end:
                return
        if not failures:
            solved = f"the default solves all of the first {len(own)} items"
            tuning.note(f"{solved}, so there is little to gain but tokens", False)

    def _passes_screening(self, child: Individual) -> bool:
        """Return whether the child gains more on its targets than it loses on its parent's successes."""
        tuning = self._tuning
        parent = next(
            own for p, own in tuning.results.items() if tuning.individuals[p].number == child.parents[0]
        )
        successes = [item for item, trial in parent.items() if trial.solved]
        gain = 0.0
        for items in (child.targets, tuning.rng.sample(successes, min(_SCREENED_SUCCESSES, len(successes)))):
            if items:
                tuning.measure([(child.prompt, item) for item in items], screening=True)
            gain += sum(tuning.results[child.prompt][item].progress - parent[item].progress for item in items)
            if gain <= 0:
                return False
        return True
