"""Chooses one of each task's samples, with no model and no hidden tests."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace

from epic.core.observation import Observation, Probes
from epic.core.task import Suite, Task
from epic.datasets.samples import SampleRecord
from epic.fitness.trust import judge
from epic.sandbox.functions import Sandbox
from epic.sandbox.observe import observe
from epic.source.examples import docstring_examples
from epic.source.probes import make_trial
from epic.source.programs import read_program


@dataclass(frozen=True, slots=True)
class TaskSamples:
    task: Task
    samples: Sequence[SampleRecord]
    trial: Probes


@dataclass(frozen=True, slots=True)
class Selected:
    """A line of the output."""

    task_id: str
    completion: str
    sample: int
    """Its position among the task's samples, from 0."""
    samples: int
    verified: bool
    agreeing: int


def trial_for(task: Task, tests: Suite | None, *, examples: bool = True, trust_tests: bool = False) -> Probes:
    """The task's `example` and `test_setup` are not used: they belong to its hidden tests."""
    shown = docstring_examples(task) if examples else ()
    if tests is None:
        return make_trial(task, shown)
    if not trust_tests:
        return make_trial(task, shown, tests.cases, setup=tests.setup)
    trial = make_trial(task, shown + tests.cases, setup=tests.setup)
    return replace(trial, examples=replace(trial.examples, seconds=tests.seconds))


def completion_of(sample: SampleRecord, task: Task) -> str:
    """What follows the stub. A sample with no valid definition stays as it was written."""
    code = read_program(sample.text, task)
    return code.completion if code.found else ("\n" if sample.whole else "") + sample.text


def observe_pools(
    pools: Iterable[TaskSamples], sandbox: Sandbox
) -> Iterator[tuple[TaskSamples, list[str], list[Observation]]]:
    """Each pool in order, with its samples' completions and what they did. Identical programs run once."""
    tasks, programs = ThreadPoolExecutor(sandbox.workers), ThreadPoolExecutor(sandbox.workers)
    try:
        yield from tasks.map(lambda pool: _observe_pool(pool, sandbox, programs), pools)
    finally:
        # Waiting here would hold up Ctrl-C. Closing the sandbox ends the runs.
        for executor in (tasks, programs):
            executor.shutdown(wait=False, cancel_futures=True)


def _observe_pool(
    pool: TaskSamples, sandbox: Sandbox, executor: Executor
) -> tuple[TaskSamples, list[str], list[Observation]]:
    completions = [completion_of(sample, pool.task) for sample in pool.samples]
    running = {
        completion: executor.submit(observe, sandbox, pool.task.stub + completion, pool.trial)
        for completion in dict.fromkeys(completions)
    }
    return pool, completions, [running[completion].result() for completion in completions]


def choose(pools: Iterable[TaskSamples], sandbox: Sandbox) -> Iterator[Selected]:
    for pool, completions, observations in observe_pools(pools, sandbox):
        judgement = judge(observations)
        best = judgement.best
        yield Selected(
            pool.task.id, completions[best], best, len(completions), judgement.verified, judgement.agreeing
        )
