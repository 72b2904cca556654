"""Runs templates on items, each pair once, side by side and within the allowance."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from statistics import fmean

from epic.core.calls import Request
from epic.core.errors import AllowanceSpent, HarnessError, InputError, TaskError
from epic.core.evaluation import Evaluation
from epic.core.prompt import Prompt
from epic.core.registry import Plugin
from epic.core.seeds import digest
from epic.engine.individual import Score
from epic.models.account import Account
from epic.repair.prompt_builder import TokenCounter
from epic.runs.operators import objectives
from epic.runs.run import Run
from epic.tune.settings import TuneSettings
from epic.tune.workload import Trial, Workload

Pair = tuple[Prompt, str]
_HISTORY = 1000
"""Room for what a later call repeats of the earlier ones."""


def score(trials: Sequence[Trial], fitness: Plugin) -> Score:
    """The fitness function's objectives, then the share `solved`, and the mean tokens as `neg_tokens`."""
    solved, tokens = sum(trial.solved for trial in trials), sum(trial.tokens for trial in trials)
    progress, count = fmean(trial.progress for trial in trials), len(trials)
    own = objectives(fitness, [Evaluation(one.solved, one.progress, one.tokens, one.wrong) for one in trials])
    found = Score(own | {"solved": solved / count, "neg_tokens": -tokens / count})
    evidence = {"tasks": count, "solved": solved, "tokens": tokens, "progress": progress}
    return replace(found, evidence=evidence | {"fitness": found.fitness})


def most_tokens(requests: Sequence[Request], counter: TokenCounter) -> int:
    """A trial's own allowance. An endpoint may ignore `n`, and charge for the prompt once a sample."""
    return sum(
        (counter.count(request) + _HISTORY * bool(number)) * (1 if counter.can_prefill else request.n)
        + request.n * request.max_tokens
        for number, request in enumerate(requests)
    )


class Trials:
    def __init__(self, workload: Workload, run: Run, settings: TuneSettings) -> None:
        self.workload, self.settings = workload, settings
        self.allowance = settings.allowance
        self.known: dict[Pair, Trial] = {}
        self.plugins, self.store = settings.plugins(), run.store
        self._run = run
        self._rewrites = run.gateway.account("rewrites")

    @property
    def tokens(self) -> int:
        return self._rewrites.tokens + sum(trial.tokens for trial in self.known.values())

    @property
    def room(self) -> float:
        return float("inf") if self.allowance is None else self.allowance - self.tokens

    def rewriting_account(self) -> Account:
        """With what is left of the allowance."""
        if self.allowance is not None:
            self._rewrites.allowance = self._rewrites.tokens + int(self.room)
        return self._rewrites

    def requests(self, template: Prompt, item: str) -> list[Request]:
        with suppress(TaskError):  # The trial will say what is wrong.
            return self.workload.requests(template, item, self._rewrites)
        return []

    def longest(self, template: Prompt, item: str) -> int:
        return most_tokens(self.requests(template, item), self._rewrites)

    def score(self, templates: Sequence[Prompt], items: Sequence[str]) -> list[Score]:
        self.run([(template, item) for template in templates for item in items])
        fitness = self.plugins["fitness"]
        return [score([self.known[template, item] for item in items], fitness) for template in templates]

    def run(self, pairs: Sequence[Pair]) -> None:
        """In waves that fit the allowance even at their longest, so that timing cannot decide what runs."""
        new = (pair for pair in dict.fromkeys(pairs) if pair not in self.known)
        left = {pair: self.longest(*pair) for pair in new}
        while left:
            wave, room = {}, self.room
            for pair, most in left.items():
                if (room := room - most) < 0:
                    break
                wave[pair] = most
            if not wave:
                raise AllowanceSpent(f"The allowance of {self.allowance:,} tokens is spent.")
            self._run_wave(wave)
            left = {pair: most for pair, most in left.items() if pair not in wave}

    def _run_wave(self, wave: dict[Pair, int]) -> None:
        done: dict[Pair, Trial] = {}

        def work(pair: Pair) -> None:
            done[pair] = self._recorded(*pair, wave[pair])

        if pause := self._run.work_through(wave, work, self.settings.workers):
            raise pause
        self.known |= {pair: done[pair] for pair in wave}

    def _recorded(self, template: Prompt, item: str, allowance: int) -> Trial:
        """A resumed run trusts the record. A replay checks it."""
        store, scope = self._run.store, f"{digest(template)[:16]} {item}"
        trial = Trial(
            **store.memo("trial", scope, lambda: asdict(self._try(template, item, scope, allowance)))
        )
        if store.read_only and self._try(template, item, scope, allowance) != trial:
            raise InputError(f"The replay differs from the record in a trial on {item}.")
        return trial

    def _try(self, template: Prompt, item: str, scope: str, allowance: int) -> Trial:
        account = self._run.gateway.account(scope, allowance)
        try:
            trial = self.workload.attempt(template, item, account)
        except HarnessError:
            raise
        except (TaskError, AllowanceSpent) as error:
            trial = Trial(error=str(error))
        return replace(trial, tokens=account.tokens)
