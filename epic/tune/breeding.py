"""Makes a tuning's children. Operators whose children do well get to make more."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from random import Random

from epic.core.errors import AllowanceSpent
from epic.core.prompt import Demonstration, Prompt
from epic.core.registry import Plugin, built_ins
from epic.core.seeds import derive_seed, digest
from epic.engine.individual import Child
from epic.operators import form, lists, ownership, structure
from epic.operators.credit import OperatorCredit
from epic.operators.examples import with_examples, without_examples
from epic.operators.form import Breeding
from epic.operators.genome import Genome
from epic.operators.reflecting import Failure, Reflector
from epic.runs import operators
from epic.runs.operators import Memo
from epic.tune.settings import TuneSettings
from epic.tune.trials import Trials
from epic.tune.workload import Trial

FORMS = "forms"
_TRIES = 8
"""The most operators that are tried for one child."""
_OWN_PRIOR = 4
_MOST_EDITS = 3
_IDLE_REFLECTIONS = 4
"""Reflection ends after this many paid tries in a row that give no new prompt, or twice as many in a search
that has no forms to fall back on."""


class Breeder:
    """Applies the operators that the settings allow, and lets only valid, new prompts through."""

    def __init__(
        self,
        trials: Trials,
        settings: TuneSettings,
        results: Mapping[Prompt, Mapping[str, Trial]],
        items: Sequence[str],
        reflector: Reflector | None,
        memo: Memo,
    ) -> None:
        """`results` is the search's own record, which grows. Only `items` may serve as worked examples."""
        self._trials, self._settings, self._results, self._items = trials, settings, results, items
        self._reflector, self._memo, self._plugins = reflector, memo, settings.plugins()
        self.genome = _restricted(trials.evaluator.genome, items, settings)
        self._reword = operators.recorded_rewording(settings.words(), memo, self.genome.protected)
        self._mutators = self._mix()
        priors = {name: one.traits.get("prior", _OWN_PRIOR) for name, one in self._mutators.items()}
        if "reflect" in priors and reflector and reflector.client.is_small:
            priors["reflect"] /= 3  # A small model's rules seldom pass their screening.
        self.credit = OperatorCredit(priors)
        self.wasted: list[tuple[str, int]] = []
        """The operator and the tokens of each paid try that gave no child."""
        self.paid: dict[Prompt, int] = {}
        """The tokens that making a child took."""
        self._forms = [] if "mutator" in self._plugins else list(self.genome.forms)
        self._seen = {trials.evaluator.behaviour(self.genome.default, items)}
        self._offered: set[Prompt] = set()
        self._idle_reflections = 0
        self.starts_by_reflecting = bool(reflector) and "reflect" in self._mutators and not self._forms

    def first_population(self, default: Prompt, size: int, seed: int) -> list[Child]:
        """Return the genome's forms, then prompts drawn at random, and last a child of the default.

        Children of the default differ from it in one gene, so they would tell the regression little.
        """
        children = []
        for number in range(size):
            own = derive_seed(seed, number)
            explores = not self._forms and number < size - 1 and "mutator" not in self._plugins
            explores = explores and "leap" in self._mutators
            children.append(Child(self.draw(Random(own)), "leap") if explores else self.mutate(default, own))
        return children

    def mutate(self, parent: Prompt, seed: int) -> Child:
        """Return an untried form with the parent's rules, or else a mutant. The parent if nothing is new."""
        while self._forms:
            prompt = lists.with_learnt(self._forms.pop(0), parent)
            if self._admits(prompt):
                return Child(prompt, FORMS)
        rng, breeding = Random(seed), self._breeding(parent)
        for _ in range(_TRIES if self._mutators else 0):
            before = self._trials.usage.total
            mutator, child = self._mutators[self.credit.draw(rng)], Child(parent)
            with suppress(AllowanceSpent):
                child = self._apply(mutator, parent, rng, breeding)
            tokens = self._trials.usage.total - before
            if child.prompt != parent and self._admits(child.prompt, by_user=not mutator.built_in):
                self.paid[child.prompt] = tokens
                self._idle_reflections = 0 if tokens else self._idle_reflections
                return child
            if tokens:
                self.wasted.append((mutator.name, tokens))
                self._idle_reflections += 1
        return Child(parent)

    def cross(self, parent: Prompt, partner: Prompt, rng: Random) -> Prompt:
        """Return a child of both, or the first parent if crossover gives nothing new."""
        if self._forms or "crossover" in self._settings.without:
            return parent
        breeding = replace(self._breeding(parent), partner=partner)
        children = (form.crossover(parent, rng, breeding) for _ in range(_MOST_EDITS))
        return next(filter(self._admits, children), parent)

    def draw(self, rng: Random) -> Prompt:
        """Return a new prompt that owes nothing to any score: a form or the default, with a few changes."""
        free = [one for one in self._mutators.values() if "rewriter" not in one.settings or not one.built_in]
        free = [one for one in free if one.name != "undo"]
        breeding = replace(self._breeding(self.genome.default), failures={})
        for _ in range(_TRIES):
            prompt = rng.choice([self.genome.default, *self.genome.forms])
            for mutator in rng.choices(free, k=rng.randint(0, _MOST_EDITS)) if free else ():
                child = self._apply(mutator, prompt, rng, breeding).prompt
                prompt = child if self.allows(child, by_user=not mutator.built_in) else prompt
            if not prompt.sections:  # With settings alone, every combination is equally likely.
                prompt = prompt.with_settings(**{n: rng.choice(v) for n, v in self.genome.choices.items()})
            if self._admits(prompt, by_user=True):
                return prompt
        return self.genome.default

    def allows(self, prompt: Prompt, *, by_user: bool = False) -> bool:
        """Return whether the prompt is valid. A user's own operator may change all but their fixed text."""
        if not ownership.keeps_fixed(prompt, self.genome.default):
            return False
        return (by_user or ownership.respects(prompt, self.genome)) and self._trials.evaluator.accepts(prompt)

    def _admits(self, prompt: Prompt, *, by_user: bool = False) -> bool:
        """Return whether the prompt is valid and behaves as no earlier one does, and remember it."""
        if prompt in self._offered or not self.allows(prompt, by_user=by_user):
            return False
        self._offered.add(prompt)
        known = len(self._seen)
        self._seen.add(self._trials.evaluator.behaviour(prompt, self._items))
        return len(self._seen) > known

    def _mix(self) -> dict[str, Plugin]:
        mix = [one for one in built_ins("mutator").values() if "prior" in one.traits]
        mix = [one for one in mix if one.traits["applies"](self.genome)]
        mix = [self._plugins["mutator"]] if "mutator" in self._plugins else mix
        mix += [self._plugins["add_mutator"]] if "add_mutator" in self._plugins else []
        return {one.name: one for one in mix if one.name not in self._settings.without}

    def _apply(self, mutator: Plugin, parent: Prompt, rng: Random, breeding: Breeding) -> Child:
        def rewrite(text: str, seed: int) -> str:
            self._trials.limit_reflection()
            return self._reflector.reword(text, Random(seed)) if self._reflector else text

        mutate = operators.mutation(mutator, self._memo, self._reword, rewrite, breeding)
        return mutate(parent, rng.getrandbits(31))

    def _breeding(self, parent: Prompt) -> Breeding:
        own = self._results.get(parent, {})
        failures = {item: Failure(trial.wrong, trial.cause) for item, trial in own.items() if trial.wrong}
        shows_examples = "shots" in self.genome.choices
        return Breeding(
            self.genome,
            self._reword,
            self.genome.examples or (self._successes() if shows_examples else ()),
            failures,
            neighbours=self._neighbours,
            typical_words=self._typical_words,
            reflect=partial(self._reflect, failures),
            cross=operators.crossover(self._plugins.get("crossover")) or structure.cross,
        )

    def _reflect(self, failures: Mapping[str, Failure], prompt: Prompt, rng: Random) -> Child:
        patience = _IDLE_REFLECTIONS * (2 if self.starts_by_reflecting else 1)
        if not self._reflector or self._idle_reflections >= patience:
            return Child(prompt)
        self._trials.limit_reflection()
        # A model that has no new rule to offer may be up against an instruction that misleads.
        stuck = self._idle_reflections % 2 == 1
        return self._reflector.improve(prompt, failures, self.genome, rng, rewrite=stuck)

    def _neighbours(self, word: str) -> list[str]:
        from epic.operators.words.retrieval import neighbours  # Loading the vectors is slow.

        return self._recorded("neighbours", word, partial(neighbours, word))

    def _typical_words(self, items: Sequence[str]) -> list[str]:
        from epic.operators.words.retrieval import typical_words

        texts = {one.item: " ".join(text for _, text in one.values) for one in self.genome.examples}
        own = [texts[item] for item in items if item in texts]
        compute = partial(typical_words, own, list(texts.values()))
        return self._recorded("typical words", digest(items, list(texts)), compute) if own else []

    def _recorded(self, kind: str, key: str, compute: Callable[[], list[str]]) -> list[str]:
        """Word data is recorded, so that a replay needs no vectors."""
        return list(self._memo(kind, key, compute))

    def _successes(self) -> list[Demonstration]:
        """Return the shortest right answer that the model has given to each training item."""
        solved = [(i, t) for own in self._results.values() for i, t in own.items() if t.solved and t.values]
        solved.sort(key=lambda pair: -len(pair[1].answer))
        return list({i: Demonstration(i, tuple(t.values.items()), t.answer) for i, t in solved}.values())


def _restricted(genome: Genome, items: Sequence[str], settings: TuneSettings) -> Genome:
    """Return the genome without what the settings leave out, and with examples only from these items."""
    allowed, rng = set(items), Random(derive_seed(settings.seed, "forms"))
    pool = [example for example in genome.examples if example.item in allowed]
    forms, choices = [] if FORMS in settings.without else list(genome.forms), dict(genome.choices)
    if genome.owned and "example_choice" in choices and not settings.retrieve_examples:
        # Retrieved examples need EPiC at run time, and put every training row into the saved prompt.
        choices["example_choice"] = ("fixed",)
        forms = [one for one in forms if ("example_choice", "nearest") not in one.settings]
    if "examples" in settings.without:
        forms = [without_examples(one) for one in forms]
        choices.pop("shots", None)
    elif len(pool) < len(genome.examples):
        forms = [_with_examples_from(one, pool, rng) for one in forms]
    return replace(genome, choices=choices, forms=forms, examples=pool)


def _with_examples_from(prompt: Prompt, pool: Sequence[Demonstration], rng: Random) -> Prompt:
    shown = dict(prompt.settings)
    if not prompt.demonstrations or "shots" not in shown:
        return prompt
    style, choice = str(shown.get("example_style", "turns")), str(shown.get("example_choice", "fixed"))
    return with_examples(without_examples(prompt), pool, int(shown["shots"]), style, choice, rng)
