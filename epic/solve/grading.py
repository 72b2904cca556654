"""Grades a file of samples on their tasks' hidden tests."""

import hashlib
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache
from math import fsum

from epic.core.errors import HarnessError, InputError
from epic.core.hidden import Problem
from epic.core.task import Suite, Task
from epic.core.verdict import Outcome
from epic.datasets.samples import SampleRecord
from epic.sandbox.functions import Sandbox
from epic.sandbox.packages import missing_packages
from epic.source.programs import read_program
from epic.stats.pass_at_k import pass_at_k

_READ_AHEAD = 2048
"""Enough samples to keep the other workers busy while the oldest one runs out its time."""


@dataclass(frozen=True, slots=True)
class Graded:
    task_id: str
    outcome: Outcome | None
    """A pass, or the first failure. None if the task lacks a package, so that nothing ran."""
    missing: Sequence[str] = ()
    """Those packages."""

    @property
    def passed(self) -> bool | None:
        return self.outcome.status == "passed" if self.outcome else None


@dataclass(slots=True)
class GradeCounts:
    samples: Counter[str] = field(default_factory=Counter)
    passes: Counter[str] = field(default_factory=Counter)
    """Both by task."""
    statuses: Counter[str] = field(default_factory=Counter)
    skipped: dict[str, Sequence[str]] = field(default_factory=dict)
    """The tasks that count for nothing, each with the packages that it lacks."""

    def add(self, graded: Graded) -> None:
        if graded.outcome is None:
            self.skipped[graded.task_id] = graded.missing
            return
        self.samples[graded.task_id] += 1
        self.passes[graded.task_id] += bool(graded.passed)
        self.statuses[graded.outcome.status] += 1

    def pass_at(self, k: int) -> float | None:
        """The mean over the tasks that have samples. None if one has fewer than k, which would bias it."""
        if k > min(self.samples.values(), default=0):
            return None
        return fsum(pass_at_k(n, self.passes[task], k) for task, n in self.samples.items()) / len(
            self.samples
        )


def hidden_suite(problem: Problem, sample: SampleRecord) -> Suite:
    if problem.hidden is None or not problem.hidden.cases:
        raise InputError(
            f"{sample.place}: task {sample.task_id} has no tests to grade it on. "
            "Give --problems a dataset with tests."
        )
    return problem.hidden


def with_time_limit(problems: Sequence[Problem], seconds: float) -> list[Problem]:
    return [replace(p, hidden=p.hidden and replace(p.hidden, seconds=seconds)) for p in problems]


def grade_samples(
    samples: Iterable[SampleRecord], problems: Mapping[str, Problem], sandbox: Sandbox
) -> Iterator[Graded]:
    """Results in the samples' order, as they come. A task's identical programs run once."""
    known: dict[bytes, Future[Outcome] | Outcome] = {}
    waiting: deque[tuple[str, bytes]] = deque()

    @cache
    def missing(task_id: str) -> list[str]:
        return missing_packages(problems[task_id].task, problems[task_id].hidden)

    def oldest_is_done() -> bool:
        result = known.get(waiting[0][1])
        return not isinstance(result, Future) or result.done()

    def oldest() -> Graded:
        task_id, key = waiting.popleft()
        if missing(task_id):
            return Graded(task_id, None, missing(task_id))
        result = known[key]
        outcome = known[key] = result if isinstance(result, Outcome) else result.result()
        return Graded(task_id, outcome)

    pool = ThreadPoolExecutor(sandbox.workers)
    try:
        for sample in samples:
            problem = problems[sample.task_id]
            program = program_of(sample, problem.task)
            key = hashlib.sha256(f"{sample.task_id}\0{program}".encode(errors="surrogatepass")).digest()
            if key not in known and not missing(sample.task_id):
                known[key] = pool.submit(_run, sandbox, program, hidden_suite(problem, sample), sample.place)
            waiting.append((sample.task_id, key))
            while waiting and (len(waiting) > _READ_AHEAD or oldest_is_done()):
                yield oldest()
        while waiting:
            yield oldest()
    finally:
        # Waiting here would hold up Ctrl-C. Closing the sandbox ends the runs.
        pool.shutdown(wait=False, cancel_futures=True)


def program_of(sample: SampleRecord, task: Task) -> str:
    code = read_program(sample.text, task)
    if code.found:
        return code.program
    # Run it as written, as other graders do: the result then says what is wrong with it.
    return sample.text if sample.whole else task.stub + sample.text


def _run(sandbox: Sandbox, program: str, suite: Suite, place: str) -> Outcome:
    try:
        verdict = sandbox.run(program, suite, stop_at_failure=True)
    except HarnessError:
        try:
            verdict = sandbox.run(program, suite, stop_at_failure=True)
        except HarnessError as error:
            raise HarnessError(f"{place} was not graded. {error}") from error
    return verdict.first_failure or Outcome("passed")
