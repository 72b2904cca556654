"""What a search is given: the training items, a way to measure prompts on them, and ways to make prompts."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random
from statistics import fmean

from epic.core.errors import InputError, PluginError
from epic.core.prompt import Prompt
from epic.core.seeds import derive_seed
from epic.engine.individual import Individual
from epic.operators.genes import genes
from epic.operators.reflecting import Reflector
from epic.runs.operators import Memo
from epic.tune.breeding import Breeder
from epic.tune.estimates import Estimates
from epic.tune.evaluator import Pair
from epic.tune.settings import TuneSettings
from epic.tune.trials import Trials
from epic.tune.workload import Trial

_FEWEST_TO_LEAD = 2
"""A prompt must have met this many items to lead. Most of its estimate may come from its relatives."""


class Tuning:
    """One search's view of a tuning. It holds no validation or test item.

    Attributes:
        default: The prompt to beat.
        items: The names of the training items, in a seeded order.
        rng: A generator seeded from the run's seed. A search must use no other source of chance.
        stop_reason: Why the search ended. A search may set it.
    """

    def __init__(
        self,
        trials: Trials,
        items: Sequence[str],
        settings: TuneSettings,
        reflector: Reflector | None,
        memo: Memo,
        limit: Callable[["Tuning"], float],
        note: Callable[[str, bool], None],
    ) -> None:
        """`limit` gives the most that the trials may have spent, and `note` reports progress."""
        self.trials, self.items, self.settings, self.note = trials, list(items), settings, note
        self.default = trials.evaluator.genome.default
        self.rng = Random(derive_seed(settings.seed, "search", len(items)))
        self.stop_reason = "done"
        self.results: dict[Prompt, dict[str, Trial]] = {}
        """This search's trials, by prompt and item."""
        self.breeder = Breeder(trials, settings, self.results, self.items, reflector, memo)
        self.individuals: dict[Prompt, Individual] = {}
        self._limit, self._training, self._start = limit, frozenset(items), trials.spent
        self._screened: set[Pair] = set()
        self._genes: dict[Prompt, dict[str, float]] = {}
        self._estimates: Estimates | None = None
        self._last_leader = self.default
        self.add(Individual(0, 0, self.default, "original"))

    def evaluate(self, prompts: Sequence[Prompt], items: Sequence[str]) -> list[list[Trial]]:
        """Run each prompt on each item. A trial that has run before costs nothing.

        Returns:
            For each prompt, its trials in the order of the items.

        Raises:
            AllowanceSpent: The search's share of the allowance has ended. If the search lets this pass, the
                prompt with the best estimate goes on to validation.
        """
        self.measure([(prompt, item) for prompt in prompts for item in items])
        return [[self.results[prompt][item] for item in items] for prompt in prompts]

    def fitness(self, prompt: Prompt, items: Sequence[str] | None = None) -> float:
        """Return the prompt's fitness on these items, running it if need be, or on all that it has met."""
        own = self.results[prompt].values() if items is None else self.evaluate([prompt], items)[0]
        return self.trials.score(list(own)).fitness

    def mutate(self, parent: Prompt) -> Prompt:
        """Return a new child from one of the operators, or the parent if they find nothing new."""
        self.trials.allowance = self._limit(self)
        child = self.breeder.mutate(parent, self.rng.getrandbits(31))
        self.adopt(child.prompt, child.operator, parent)
        return child.prompt

    def random_prompt(self) -> Prompt:
        """Return a new prompt that is drawn without regard to any score, or the default if none is left."""
        prompt = self.breeder.draw(self.rng)
        self.adopt(prompt, "random", self.default)
        return prompt

    def trials_left(self) -> float:
        """Return about how many more trials the search can afford. The default must have met some item."""
        done = [trial for own in self.results.values() for trial in own.values()]
        return (self._limit(self) - self.trials.spent) / max(1.0, fmean(map(self.trials.charge, done)))

    def share_left(self) -> float:
        """Return the share of the search's allowance that is unspent."""
        limit = self._limit(self)
        return (limit - self.trials.spent) / max(1.0, limit - self._start)

    def lift_limit(self, limit: float) -> None:
        """Release what was reserved for later steps, once the search has ended."""
        self._limit = lambda _: limit

    def add(self, individual: Individual) -> None:
        """Make a prompt known, so that it is estimated. One that is known keeps its first origin."""
        if individual.prompt not in self.individuals:
            self.individuals[individual.prompt] = individual
            self._genes[individual.prompt] = genes(individual.prompt, self.breeder.genome)
            self._estimates = None

    def adopt(self, prompt: Prompt, operator: str, parent: Prompt) -> None:
        """Make a prompt known that did not come from the engine, as a child of `parent`."""
        origin = self.individuals.get(parent, self.individuals[self.default])
        number = max(one.number for one in self.individuals.values()) + 1
        self.add(Individual(number, origin.generation + 1, prompt, operator, (origin.number,)))

    def forget(self, prompt: Prompt) -> None:
        """Stop estimating a prompt that was never measured."""
        del self.individuals[prompt], self._genes[prompt]

    def measure(self, pairs: Sequence[Pair], *, screening: bool = False) -> None:
        """Run these trials. Those of a `screening` are a biased sample, so no estimate uses them."""
        for prompt, item in pairs:
            self._check(prompt, item)
        self.trials.allowance = self._limit(self)
        try:
            self.trials.run(pairs)
        finally:
            self._estimates = None
            for prompt, item in (pair for pair in pairs if pair in self.trials.known):
                self.results.setdefault(prompt, {})[item] = self.trials.known[prompt, item]
            self._screened |= set(pairs) if screening else set()
        if self.trials.known and all(trial.error for trial in self.trials.known.values()):
            first = next(iter(self.trials.known.values()))
            raise InputError(f"Every trial ended in an error. The first: {first.error}")

    def evidence(self, prompt: Prompt) -> dict[str, Trial]:
        """Return the prompt's trials that are a fair sample: all but those of its screening."""
        own = self.results.get(prompt, {})
        if not self.individuals[prompt].targets:
            return own
        return {item: trial for item, trial in own.items() if (prompt, item) not in self._screened}

    def estimates(self) -> Estimates:
        """Return the estimates for all known prompts, given every trial so far."""
        if self._estimates is None:
            evidence = {prompt: self.evidence(prompt) for prompt in self.results}
            seed = derive_seed(self.settings.seed, sum(map(len, evidence.values())))
            self._estimates = Estimates(self.trials, self._genes, evidence, seed)
        return self._estimates

    def ranked(self) -> list[Prompt]:
        """Return the default and the prompts that have met enough items and solved any, the fittest first."""

        def is_proven(prompt: Prompt) -> bool:
            own = self.evidence(prompt).values()
            return len(own) >= _FEWEST_TO_LEAD and any(trial.worth for trial in own)

        proven = [prompt for prompt in self.results if prompt == self.default or is_proven(prompt)]
        proven.sort(key=self.estimates().fitness, reverse=True)
        self._last_leader = proven[0]
        return proven

    def likely_finalist(self) -> Prompt:
        """Return the latest leader without a new fit. Failing that, the rival that has had most trials."""
        rivals = [prompt for prompt in self.results if prompt != self.default] or [self.default]
        return (
            self._last_leader
            if self._last_leader in rivals
            else max(rivals, key=lambda p: len(self.results[p]))
        )

    def scored(self, prompt: Prompt) -> Individual:
        """Return the prompt's individual, with its estimates as objectives and its own trials as evidence."""
        estimates, own = self.estimates(), self.evidence(prompt) or self.results[prompt]
        seen = self.trials.score(list(own.values()))
        estimated = {
            "fitness": estimates.fitness(prompt),
            "solved": estimates.score(prompt),
            "neg_tokens": -estimates.cost(prompt),
        }
        score = replace(
            seen,
            objectives={**seen.objectives, **estimated} if self.trials.fitness.built_in else seen.objectives,
            evidence={**seen.evidence, "estimate": estimates.score(prompt)},
            by_item=tuple(own[item].progress if item in own else 0.0 for item in self.items),
        )
        return replace(self.individuals[prompt], score=score)

    def _check(self, prompt: Prompt, item: str) -> None:
        if item not in self._training:
            raise PluginError(f"The search asked for the item {item!r}, which is not in `tuning.items`.")
        if prompt not in self.individuals:
            if not isinstance(prompt, Prompt) or not self.breeder.allows(prompt, by_user=True):
                raise PluginError(
                    "The search made a prompt that is not valid. It may lack a placeholder or fixed text, or "
                    "hold an answer from the training data."
                )
            self.adopt(prompt, self.settings.method, self.default)
