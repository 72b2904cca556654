"""Makes the children of a racing search. Operators whose children survive get to make more."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from random import Random

from epic.core.prompt import Demonstration, Prompt
from epic.core.registry import Plugin, built_ins
from epic.core.seeds import derive_seed
from epic.engine.individual import Individual
from epic.operators import form, structure
from epic.operators.credit import OperatorCredit
from epic.operators.examples import without_examples
from epic.operators.form import Breeding
from epic.operators.rewording import Reword
from epic.operators.selection import select_by_items
from epic.runs import operators
from epic.tune.trials import Trials
from epic.tune.workload import genome_of

FORMS, CROSSOVER = "forms", "crossover"
_TRIES, _PAID_TRIES = 20, 3
"""For one child. A model that repeats the instruction must not use up the allowance before a race."""
_CROSSOVER_PRIOR = 2
_OWN_MUTATOR_PRIOR = 6


class Breeder:
    def __init__(self, trials: Trials, training: Sequence[str], reword: Reword) -> None:
        self._trials, self._training, self._reword = trials, training, reword
        self.genome = genome_of(trials.workload)
        self.population: Sequence[Individual] = ()
        """Where second parents come from."""
        own, without = trials.plugins.get("mutator"), trials.settings.without
        mix = [own] if own else [one for one in built_ins("mutator").values() if self._applies(one)]
        self._mutators = {one.name: one for one in mix if one.name not in without}
        priors = {name: one.traits.get("prior", _OWN_MUTATOR_PRIOR) for name, one in self._mutators.items()}
        self.credit = OperatorCredit(priors | ({} if CROSSOVER in without else {CROSSOVER: _CROSSOVER_PRIOR}))
        self._forms = [] if own or FORMS in without else [self._allowed(one) for one in self.genome.forms]
        self._seen = {trials.behaviour(self.genome.default, training)}
        self._origins: dict[Prompt, tuple[str, tuple[int, ...]]] = {}

    def first_population(self, default: Prompt, size: int, seed: int) -> list[Prompt]:
        return [self.breed(default, derive_seed(seed, number)) for number in range(size)]

    def breed(self, parent: Prompt, seed: int) -> Prompt:
        """The next of the genome's forms, or else a child. The parent itself if nothing new is found."""
        while self._forms:
            if self._is_new(child := self._forms.pop(0)):
                self._origins[child] = FORMS, (0,)
                return child
        numbers = {one.prompt: one.number for one in self.population}
        others = [one for one in self.population if one.prompt != parent]
        paid = 0
        for attempt in range(_TRIES):
            rng, spent = Random(derive_seed(seed, attempt)), self._trials.tokens
            name = self.credit.draw(rng)
            partners = select_by_items(others, 1, rng) if name == CROSSOVER and others else []
            child = self._vary(name, parent, partners[0].prompt if partners else None, rng)
            record, is_new = self.credit.record(name), self._is_new(child)
            record.tokens += self._trials.tokens - spent
            if is_new:
                self._origins[child] = name, (numbers.get(parent, 0), *(one.number for one in partners))
                return child
            if self._trials.tokens > spent:  # A rewrite that was paid for, and is no use.
                record.children, paid = record.children + 1, paid + 1
                if paid == _PAID_TRIES:
                    break
        return parent

    def with_origin(self, child: Individual) -> Individual:
        """The individual, with the operator and the parents that really made it."""
        operator, parents = self._origins.get(child.prompt, (child.operator, child.parents))
        return replace(child, operator=operator, parents=parents)

    def _applies(self, mutator: Plugin) -> bool:
        return "prior" in mutator.traits and (mutator.name != "examples" or "shots" in self.genome.choices)

    def _allowed(self, prompt: Prompt) -> Prompt:
        return without_examples(prompt) if "examples" in self._trials.settings.without else prompt

    def _vary(self, name: str, parent: Prompt, partner: Prompt | None, rng: Random) -> Prompt:
        trials = self._trials
        failures = {i: t.wrong for i in self._training if (t := trials.known.get((parent, i))) and t.wrong}
        reflect: Callable[[Prompt, Random], Prompt] = partial(self._reflect, list(failures.values()))
        breeding = Breeding(
            self.genome,
            self._reword,
            () if "examples" in trials.settings.without else self.genome.examples or self._successes(),
            failures,
            partner,
            self._neighbours,
            reflect,
            operators.crossover(trials.plugins["crossover"]) or structure.cross,
        )
        if name == CROSSOVER:
            return form.crossover(parent, rng, breeding)

        def rewrite(text: str, seed: int) -> str:
            return reflect(Prompt.of(text), Random(seed)).text

        mutate = operators.mutation(self._mutators[name], trials.store, breeding.reword, rewrite, breeding)
        return mutate(parent, rng.getrandbits(31))

    def _reflect(self, failures: Sequence[str], prompt: Prompt, rng: Random) -> Prompt:
        return self._trials.reflector().improve(prompt, failures, self.genome.protected, rng)

    def _neighbours(self, word: str) -> list[str]:
        from epic.operators.words.retrieval import neighbours  # NumPy is slow to import.

        return self._trials.store.memo("neighbours", word, partial(neighbours, word))

    def _successes(self) -> list[Demonstration]:
        """The shortest right answer that the model has given to each training item."""
        solved = [(item, t) for (_, item), t in self._trials.known.items() if t.solved and t.values]
        solved.sort(key=lambda pair: -len(pair[1].answer))
        return list({i: Demonstration(i, tuple(t.values.items()), t.answer) for i, t in solved}.values())

    def _is_new(self, child: Prompt) -> bool:
        """Whether it is valid, and sends something that no earlier prompt has."""
        if not child.sections or not self._trials.workload.accepts(child):
            return False
        known = len(self._seen)
        self._seen.add(self._trials.behaviour(child, self._training))
        return len(self._seen) > known
