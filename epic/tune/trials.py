"""Runs templates on items, each pair once, side by side and within the allowance."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property
from statistics import fmean

from epic.core.calls import Request, TokenCounter, Usage
from epic.core.errors import AllowanceSpent, HarnessError, InputError, TaskError
from epic.core.evaluation import Evaluation
from epic.core.prompt import Prompt
from epic.core.seeds import digest
from epic.engine.individual import Score
from epic.models.account import Account
from epic.models.gateway import Gateway
from epic.models.prices import Price
from epic.models.reasoning import ROOMS
from epic.operators.reflecting import Reflector
from epic.runs.operators import objectives
from epic.runs.run import Run
from epic.runs.settings import MAIN
from epic.solve.settings import REWRITER
from epic.store.run import RunStore
from epic.tune.racing import jackknife
from epic.tune.settings import TuneSettings
from epic.tune.workload import Trial, WholeSearches, Workload, in_turn

Pair = tuple[Prompt, str]
_PROBES = 8
_MOST_THINKING = 2 * ROOMS[-1]
_HISTORY = 1000
"""Room for what a later call repeats of the earlier ones."""


def most_tokens(requests: Sequence[Request], counter: TokenCounter) -> int:
    """A trial's own allowance. An endpoint may ignore `n`, and charge for the prompt once a sample."""
    return sum(
        (counter.count(request) + _HISTORY * bool(number)) * (1 if counter.can_prefill else request.n)
        + request.n * request.max_tokens
        for number, request in enumerate(requests)
    )


class Trials:
    """Every trial so far, and what they add up to."""

    def __init__(self, workload: Workload, run: Run, settings: TuneSettings) -> None:
        self.workload, self.settings = workload, settings
        self.allowance = settings.allowance
        self.known: dict[Pair, Trial] = {}
        self.plugins, self.store = settings.plugins(), run.store
        self.counter = run.gateway.account("traits")
        self.price = _recorded_price(settings, run.store)
        self._run, self._spent = run, Trial()
        self._may_think = not self.counter.can_prefill and settings.method != "halving"
        self._thinking: int | None = None
        """The most that a trial has thought. Until that is known, an endpoint's trials run alone."""
        self._repeats = Counter[Pair]()
        self.rewriter = REWRITER if REWRITER in settings.roles() else MAIN
        """The role of the model that reflects."""
        self._rewrites = self.account(self.rewriter, "rewrites")
        self._reflector = Reflector(
            self._rewrites, settings.max_tokens or (64 if self._rewrites.can_prefill else 512)
        )

    @property
    def tokens(self) -> int:
        return self._rewrites.tokens + self._spent.tokens

    @property
    def room(self) -> float:
        return float("inf") if self.allowance is None else self.allowance - self.tokens

    def account(self, role: str, scope: str) -> Account:
        return self._run.gateway_for(role).account(scope)

    def rewriting_account(self) -> Account:
        """With what is left of the allowance."""
        if self.allowance is not None:
            self._rewrites.allowance = self._rewrites.tokens + int(self.room)
        return self._rewrites

    def reflector(self) -> Reflector:
        self.rewriting_account()
        return self._reflector

    def requests(self, template: Prompt, item: str) -> list[Request]:
        with suppress(TaskError):  # The trial will say what is wrong.
            return self.workload.requests(template, item, self.counter)
        return []

    def behaviour(self, template: Prompt, items: Sequence[str]) -> str:
        """The same for templates that send the same requests for the first few items."""
        if isinstance(self.workload, WholeSearches):
            return digest(template)
        return digest([self.requests(template, item) for item in items[:_PROBES]])

    def longest(self, template: Prompt, item: str) -> int:
        if isinstance(self.workload, WholeSearches):
            return self.workload.trial_allowance
        return most_tokens(self.requests(template, item), self.counter)

    def expected_tokens(self, template: Prompt, items: Sequence[str]) -> float:
        """For its trials on these items that have not run. The default's must have."""
        trials = [self.known.get((template, item)) for item in items]
        if done := [trial.tokens for trial in trials if trial]:
            return fmean(done) * (len(items) - len(done))
        default, item = self.workload.default, items[0]
        ours, theirs = (sum(map(self.counter.count, self.requests(t, item)[:1])) for t in (template, default))
        return len(items) * max(ours, fmean(self.known[default, i].tokens for i in items) + ours - theirs)

    def cost(self, trial: Trial) -> float:
        """Its tokens. With prices, input and output are weighed by theirs, so that the two average 1."""
        if not self.price:
            return trial.tokens
        return trial.usd(self.price) / (self.price.cost(Usage(1, 1)) / 2)

    def total_cost(self) -> float:
        """Of all calls so far. Rewrites count at the tuned model's price."""
        output = self._rewrites.tally.usage.output_tokens + self._spent.output_tokens
        return self.cost(Trial(tokens=self.tokens, output_tokens=output))

    def score(self, templates: Sequence[Prompt], items: Sequence[str]) -> list[Score]:
        """The fitness function's objectives, then the share `solved`, and the mean cost as `neg_tokens`."""
        return [self._score(trials) for trials in self._results(templates, items)]

    def by_item(self, templates: Sequence[Prompt], items: Sequence[str]) -> list[list[float]]:
        """What each item adds to each template's fitness."""

        def fitness(results: Sequence[Evaluation]) -> float:
            return Score(objectives(self.plugins["fitness"], results)).fitness

        return [jackknife(self._evaluations(trials), fitness) for trials in self._results(templates, items)]

    def repeats(self, template: Prompt, original: Prompt, items: Sequence[str]) -> bool:
        """Whether the template sends just what the original's trials on these items did, by the record."""

        def same(item: str) -> bool:
            if self.requests(template, item)[:1] != self.requests(original, item)[:1]:
                return False
            scope, allowance = _scope(original, item), self.longest(original, item)
            thinking = _MOST_THINKING if self._may_think else 0
            with suppress(InputError):  # The record has no such call.
                again = self._try(template, item, self._record.account(scope, allowance, reasoning=thinking))
                return again == self.known[original, item]
            return False

        return self.store.memo("repeats", digest(template, original), lambda: all(map(same, items)))

    @cached_property
    def _record(self) -> Gateway:
        return Run(self.store).gateway

    def _results(self, templates: Sequence[Prompt], items: Sequence[str]) -> list[list[Trial]]:
        self.run([(template, item) for template in templates for item in items])
        return [[self.known[template, item] for item in items] for template in templates]

    def _evaluations(self, trials: Sequence[Trial]) -> list[Evaluation]:
        return [Evaluation(one.worth > 0, one.progress, round(self.cost(one)), one.wrong) for one in trials]

    def _score(self, trials: Sequence[Trial]) -> Score:
        results, count = self._evaluations(trials), len(trials)
        solved, cost = sum(trial.worth for trial in trials), sum(result.tokens for result in results)
        own = objectives(self.plugins["fitness"], results)
        found = Score(own | {"solved": solved / count, "neg_tokens": -cost / count})
        evidence = {
            "tasks": count,
            "solved": solved,
            "tokens": sum(trial.tokens for trial in trials),
            "progress": fmean(trial.progress for trial in trials),
            "fitness": found.fitness,
            **({"usd": sum(trial.usd(self.price) for trial in trials)} if self.price else {}),
        }
        return Score(found.objectives, evidence, tuple(trial.progress for trial in trials))

    def run(self, pairs: Sequence[Pair]) -> None:
        """In waves that fit the allowance even at their longest, so that timing cannot decide what runs."""
        new = (pair for pair in dict.fromkeys(pairs) if pair not in self.known)
        left = {pair: self.longest(*pair) for pair in new}
        while left:
            wave, room = dict[Pair, int](), self.room
            for pair, most in left.items():
                if wave and self._may_think and self._thinking is None:
                    break
                if room < most + (2 * (self._thinking or 0) if wave else 0):
                    break
                wave[pair], room = most, room - most - 2 * (self._thinking or 0)
            if not wave:
                raise AllowanceSpent(f"The allowance of {self.allowance:,} tokens is spent.")
            self._run_wave(wave)
            left = {pair: most for pair, most in left.items() if pair not in self.known}

    def _run_wave(self, wave: dict[Pair, int]) -> None:
        """The trials share what is left of the allowance for thinking. One that needs more runs again."""
        done: dict[Pair, Trial] = {}
        spare = (self.room - sum(wave.values())) / len(wave)
        thinking = int(min(spare, _MOST_THINKING)) if self._may_think else 0

        def work(pair: Pair) -> None:
            done[pair] = self._recorded(*pair, wave[pair], thinking)

        if pause := self._run.work_through(wave, work, self.settings.workers):
            raise pause
        self._spent = in_turn([*done.values(), self._spent])
        self._thinking = max(self._thinking or 0, *(trial.reasoning_tokens for trial in done.values()))
        cut = [pair for pair in wave if done[pair].cut_thinking and 0 < thinking < _MOST_THINKING]
        self._repeats.update(cut)
        self.known |= {pair: done[pair] for pair in wave if pair not in cut}
        if cut and len(wave) == 1:
            raise AllowanceSpent(f"The allowance of {self.allowance:,} tokens has no room for more thinking.")

    def _recorded(self, template: Prompt, item: str, allowance: int, thinking: int) -> Trial:
        """A resumed run trusts the record. A replay checks it."""
        scope = _scope(template, item) + " again" * self._repeats[template, item]

        def attempt() -> Trial:
            return self._try(template, item, self._run.gateway.account(scope, allowance, reasoning=thinking))

        trial = Trial(**self.store.memo("trial", scope, lambda: asdict(attempt())))
        if self.store.read_only and attempt() != trial:
            raise InputError(f"The replay differs from the record in a trial on {item}.")
        return trial

    def _try(self, template: Prompt, item: str, account: Account) -> Trial:
        try:
            trial = self.workload.attempt(template, item, account)
        except HarnessError:
            raise
        except (TaskError, AllowanceSpent) as error:
            trial = Trial(error=str(error))
        usage, cut = account.tally.usage, account.tally.cut_thinking and not trial.solved
        trial = replace(trial, tokens=usage.total, output_tokens=usage.output_tokens)
        return replace(trial, reasoning_tokens=usage.reasoning_tokens, cut_thinking=cut)


def _scope(template: Prompt, item: str) -> str:
    return f"{digest(template)[:16]} {item}"


def _recorded_price(settings: TuneSettings, store: RunStore) -> Price | None:
    """The price that the run began with, since a search that is run again must decide as it did."""

    def rates() -> list[float]:
        price = settings.price()
        return [price.input_per_million, price.output_per_million] if price else []

    found = [] if settings.method == "halving" else store.memo("run", "price", rates)
    return Price(found[0], found[1]) if any(found) else None
