import gzip
import json
from itertools import count, islice

import pytest

from epic.core.hidden import Problem
from epic.core.task import Suite, Task
from epic.datasets.catalog import load_problems
from epic.datasets.samples import SampleRecord, read_samples
from epic.sandbox.functions import Sandbox
from epic.solve.grading import grade_samples, with_time_limit

STUB = 'def f(x):\n    """Double x."""\n'
PROBLEMS = {
    name: Problem(Task(name, STUB, "f"), Suite("f", (f"assert f(2) == {answer}",)))
    for name, answer in (("a", 4), ("b", 5))
}


class CountingSandbox(Sandbox):
    def __init__(self):
        super().__init__(2)
        self.programs = []

    def run(self, program, suite, **options):
        self.programs.append(program)
        return super().run(program, suite, **options)


def sample(text, task_id="a"):
    return SampleRecord(task_id, text, False, "here")


def test_order_is_kept_and_a_tasks_identical_programs_run_once():
    right = "def f(x):\n    return 2 * x"
    slow = "import time\ndef f(x):\n    time.sleep(0.2)\n    return 1 / 0"
    samples = [sample(slow), sample(right), sample(f"Sure:\n```python\n{right}\n```"), sample(right, "b")]
    with CountingSandbox() as sandbox:
        statuses = [graded.outcome.status for graded in grade_samples(samples, PROBLEMS, sandbox)]
    assert statuses == ["error", "passed", "passed", "failed"]
    assert len(sandbox.programs) == 3


def test_results_come_before_the_samples_end():
    endless = (sample(f"    return {n}") for n in count(3))
    with Sandbox(1) as sandbox:
        assert [g.passed for g in islice(grade_samples(endless, PROBLEMS, sandbox), 3)] == [
            False,
            True,
            False,
        ]


# This reply uses a module that neither it nor the stub imports. Its publisher's grader runs all
# tasks in one namespace, so another task's import could serve it.
WRONGLY_PASSED = {"HumanEval/91": "re"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "wrongly_passed", "newly_passed"),
    [
        ("gpt-4-turbo-cot", WRONGLY_PASSED, {38, 50}),
        ("gpt-4-turbo-planning", {}, {38}),
        ("qwen-coder-480b-cot", {}, {10, 32, 38, 50, 115}),
    ],
)
def test_published_passes_are_passes(public_data, name, wrongly_passed, newly_passed):
    path = public_data / "replies" / f"{name}.jsonl.gz"
    records = map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
    published = {record["task_id"]: record["published_pass"] for record in records}
    problems = load_problems(str(public_data / "HumanEval.jsonl.gz")).problems
    # One right answer to HumanEval/129 searches every path for seconds. Some wrong ones never end.
    by_id = {p.task.id: p if published[p.task.id] else with_time_limit([p], 0.5)[0] for p in problems}
    with Sandbox() as sandbox:
        pairs = [(g, published[g.task_id]) for g in grade_samples(read_samples(path, by_id), by_id, sandbox)]
    lost = {ours.task_id: ours.outcome.detail for ours, theirs in pairs if theirs and not ours.passed}
    gained = {ours.task_id for ours, theirs in pairs if ours.passed and not theirs}
    assert len(pairs) == 164
    assert lost == {
        task: f"NameError: name '{module}' is not defined" for task, module in wrongly_passed.items()
    }
    assert gained == {f"HumanEval/{number}" for number in newly_passed}
