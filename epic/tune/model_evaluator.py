"""Runs a workload's trials through the gateway: side by side, recorded, and within the allowance."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property

from epic.core.calls import Request, TokenCounter
from epic.core.errors import AllowanceSpent, HarnessError, InputError, TaskError
from epic.core.prompt import Prompt
from epic.core.seeds import digest
from epic.models.account import Account
from epic.models.gateway import Gateway
from epic.models.reasoning import ROOMS
from epic.runs.run import Run
from epic.tune.evaluator import Evaluator, Pair
from epic.tune.workload import Trial, WholeSearches, Workload, genome_of

_PROBES = 8
_MOST_THINKING = 2 * ROOMS[-1]
_HISTORY = 1000
"""Tokens allowed for what a later call of a trial repeats of the earlier ones."""


def most_tokens(requests: Sequence[Request], counter: TokenCounter) -> int:
    """Return the most that a trial with these requests can use.

    An endpoint may ignore `n`, and then charges for the prompt once for each sample.
    """
    return sum(
        (counter.count(request) + _HISTORY * bool(number)) * (1 if counter.in_process else request.n)
        + request.n * request.max_tokens
        for number, request in enumerate(requests)
    )


class ModelEvaluator(Evaluator):
    """A trial is a workload's calls to a model. A resumed run finds each finished trial in its record."""

    def __init__(self, workload: Workload, run: Run, workers: int) -> None:
        self.workload, self.genome = workload, genome_of(workload)
        self.counter = run.gateway.account("traits")
        self._run, self._workers = run, workers
        self._thinking: int | None = 0 if self.counter.in_process else None
        """The most tokens that a trial has thought. Until that is known, trials run one at a time."""
        self._reruns = Counter[Pair]()

    def evaluate(self, pairs: Sequence[Pair], room: float) -> dict[Pair, Trial]:
        """Run a wave of trials that fits even at its longest, so that timing cannot decide what runs."""
        wave: dict[Pair, int] = {}
        for pair in pairs:
            most = self.longest(*pair)
            thinking = 2 * (self._thinking or 0)
            if wave and self._thinking is None:
                break
            if room < sum(wave.values()) + most + (thinking * (len(wave) + 1) if wave else 0):
                break
            wave[pair] = most
        return self._run_wave(wave, room) if wave else {}

    def accepts(self, prompt: Prompt) -> bool:
        return bool(prompt.sections) and self.workload.accepts(prompt)

    def behaviour(self, prompt: Prompt, items: Sequence[str]) -> str:
        """Prompts that send the same requests for the first few items are taken to behave alike."""
        if isinstance(self.workload, WholeSearches):
            return digest(prompt)
        return digest([self._requests(prompt, item) for item in items[:_PROBES]])

    def repeats(self, prompt: Prompt, original: Prompt, trials: dict[str, Trial]) -> bool:
        """Replay the prompt on the record of the original's calls, which fails if any request differs."""

        def same(item: str) -> bool:
            if self._requests(prompt, item)[:1] != self._requests(original, item)[:1]:
                return False
            thinking = 0 if self.counter.in_process else _MOST_THINKING
            scope, allowance = _scope(original, item), self.longest(original, item)
            with suppress(InputError):  # The record has no such call.
                account = self._record.account(scope, allowance, reasoning=thinking)
                return self._try(prompt, item, account) == trials[item]
            return False

        key = digest(prompt, original, list(trials))
        return self._run.store.memo("repeats", key, lambda: all(map(same, trials)))

    def class_of(self, item: str) -> str:
        return str(getattr(self.workload, "class_of", lambda item: "")(item))

    def to_toml(self, prompt: Prompt) -> str:
        return self.workload.to_toml(prompt)

    def longest(self, prompt: Prompt, item: str) -> int:
        """Return the most tokens that this trial may use, apart from thinking."""
        if isinstance(self.workload, WholeSearches):
            return self.workload.trial_allowance
        return most_tokens(self._requests(prompt, item), self.counter)

    def input_tokens(self, prompt: Prompt, item: str) -> int | None:
        requests = [] if isinstance(self.workload, WholeSearches) else self._requests(prompt, item)
        return self.counter.count(requests[0]) if len(requests) == 1 and requests[0].n == 1 else None

    @cached_property
    def _record(self) -> Gateway:
        return Run(self._run.store).gateway

    def _requests(self, prompt: Prompt, item: str) -> list[Request]:
        with suppress(TaskError):  # The trial itself will report the error.
            return self.workload.requests(prompt, item, self.counter)
        return []

    def _run_wave(self, wave: dict[Pair, int], room: float) -> dict[Pair, Trial]:
        """The trials share the rest of the room for thinking. One that needed more is marked to run again."""
        done: dict[Pair, Trial] = {}
        spare = (room - sum(wave.values())) / len(wave)
        thinking = 0 if self.counter.in_process else int(min(spare, _MOST_THINKING))

        def work(pair: Pair) -> None:
            done[pair] = self._recorded(*pair, wave[pair], thinking)

        if pause := self._run.work_through(wave, work, self._workers):
            raise pause
        self._thinking = max(self._thinking or 0, *(trial.reasoning_tokens for trial in done.values()))
        cut = [pair for pair in wave if done[pair].cut_thinking and 0 < thinking < _MOST_THINKING]
        self._reruns.update(cut)
        return {pair: replace(done[pair], cut_thinking=pair in cut) for pair in wave}

    def _recorded(self, prompt: Prompt, item: str, allowance: int, thinking: int) -> Trial:
        """Run one trial. A resumed run trusts the record, and a replay checks it."""
        store, scope = self._run.store, _scope(prompt, item) + " again" * self._reruns[prompt, item]

        def attempt() -> Trial:
            return self._try(prompt, item, self._run.gateway.account(scope, allowance, reasoning=thinking))

        trial = Trial(**store.memo("trial", scope, lambda: asdict(attempt())))
        if store.read_only and attempt() != trial:
            raise InputError(f"The replay differs from the record in a trial on {item}.")
        return trial

    def _try(self, prompt: Prompt, item: str, account: Account) -> Trial:
        try:
            trial = self.workload.attempt(prompt, item, account)
        except HarnessError:
            raise
        except (TaskError, AllowanceSpent) as error:
            trial = Trial(error=str(error))
        usage = account.tally.usage
        return replace(
            trial,
            tokens=usage.total,
            output_tokens=usage.output_tokens,
            reasoning_tokens=usage.reasoning_tokens,
            cut_thinking=account.tally.cut_thinking and not trial.solved,
        )


def _scope(prompt: Prompt, item: str) -> str:
    return f"{digest(prompt)[:16]} {item}"
