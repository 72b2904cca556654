"""Makes templates that are valid, and that send something no earlier one has."""

from collections.abc import Callable, Sequence
from functools import partial
from random import Random

from epic.core.prompt import Prompt
from epic.core.seeds import derive_seed
from epic.operators import structure
from epic.operators.rewording import Reword, keeps_placeholders
from epic.runs import operators
from epic.tune.trials import Trials

Edit = Callable[[Prompt, Random], Prompt]
_TRIES = 20


class Variation:
    def __init__(self, trials: Trials, training: Sequence[str], reword: Reword) -> None:
        self._trials, self._training, self._reword = trials, training, reword
        workload = trials.workload
        self._seen = {trials.behaviour(workload.default, training)}
        self._weights: dict[Edit, int] = {
            partial(structure.change_setting, workload.choices): 8,
            structure.drop: 4,
            structure.shorten: 3,
            partial(structure.restore, workload.default): 1,
            structure.reorder: 1,
            self._similar_words: 1,
        }

    def first_population(self, default: Prompt, size: int, seed: int) -> list[Prompt]:
        return [self._leap(default, derive_seed(seed, number), most_edits=6) for number in range(size)]

    def breed(self, parent: Prompt, seed: int) -> Prompt:
        """Half of the children leap, because small steps alone stay on the first slope that they find."""
        return self._leap(parent, seed, most_edits=3) if seed % 2 else self.mutate(parent, seed)

    def _leap(self, parent: Prompt, seed: int, most_edits: int) -> Prompt:
        if "mutator" in self._trials.plugins:
            return self.mutate(parent, seed)
        workload = self._trials.workload
        start = structure.redraw_settings(workload.choices, parent, Random(seed))
        return self.mutate(start if workload.accepts(start) else parent, seed, most_edits)

    def mutate(self, parent: Prompt, seed: int, most_edits: int = 3) -> Prompt:
        """The parent itself if nothing new is found."""
        weights = self._weights | {partial(self._reflect, parent): 1}
        if "mutator" in self._trials.plugins:
            weights, most_edits = {partial(self._chosen_mutator, parent): 1}, 1
        for attempt in range(_TRIES):
            rng, child = Random(derive_seed(seed, attempt)), parent
            for edit in rng.choices(list(weights), list(weights.values()), k=rng.randint(1, most_edits)):
                if child.sections and self._trials.workload.accepts(changed := edit(child, rng)):
                    child = changed
            if (
                self._trials.workload.accepts(child)
                and (behaviour := self._trials.behaviour(child, self._training)) not in self._seen
            ):
                self._seen.add(behaviour)
                return child
        return parent

    def _chosen_mutator(self, parent: Prompt, template: Prompt, rng: Random) -> Prompt:
        def rewrite(text: str, seed: int) -> str:
            return self._reflect(parent, Prompt.of(text), Random(seed)).text

        mutate = operators.mutation(
            self._trials.plugins["mutator"], self._trials.store, self._reword, rewrite
        )
        return mutate(template, rng.getrandbits(31))

    def _similar_words(self, template: Prompt, rng: Random) -> Prompt:
        section = rng.choice(template.sections)
        text = self._reword(section.text, rng.getrandbits(31))
        return (
            structure.reworded(template, section, text)
            if keeps_placeholders(section.text, text)
            else template
        )

    def _reflect(self, parent: Prompt, template: Prompt, rng: Random) -> Prompt:
        """A crossed parent has no failures of its own yet, so the default's serve."""
        known, default = self._trials.known, self._trials.workload.default
        trials = (known.get((parent, item)) or known[default, item] for item in self._training)
        return self._trials.reflector().rewrite(template, [t.wrong for t in trials if t.wrong], rng)
