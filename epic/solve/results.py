"""Takes one task from its search to its result. Hidden tests run only after the search has ended."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

from epic.core.calls import Message
from epic.core.errors import AllowanceSpent, HarnessError, TaskError
from epic.core.hidden import Problem
from epic.core.task import Suite
from epic.core.verdict import Verdict
from epic.models.account import Tally
from epic.runs.run import Run
from epic.runs.watcher import Watcher
from epic.sandbox.functions import Sandbox
from epic.solve.escalation import ModelAnswer, answer_task
from epic.solve.journal import Journal, found_by
from epic.solve.plan import SolvePlan

_NO_CODE = "\n    raise NotImplementedError\n"


@dataclass(frozen=True)
class TaskResult:
    """A line of tasks.jsonl."""

    task_id: str
    solved: bool | None = None
    """Whether the code passes the hidden tests, if the task has any."""
    status: str = "no answer"
    """The hidden tests' verdict; with none of those, "verified" or "unverified"."""
    verified: bool = False
    """There were examples or tests of the user's, and the code passes them all."""
    tests_from: str = "none"
    tests_passed: int = 0
    tests: list[str] = field(default_factory=list)
    prompt: str = ""
    prompt_tests: str = ""
    completion: str = _NO_CODE
    model: str = ""
    """The one that wrote the code."""
    escalated: bool = False
    individual: int | None = None
    generation: int | None = None
    stop_reason: str = "error"
    error: str = ""
    calls: int = 0
    tokens: int = 0
    tokens_by_purpose: dict[str, int] = field(default_factory=dict)
    messages: list[dict[str, str]] = field(default_factory=list)
    """All that was sent for the code. A last message of the assistant's is the start of its reply."""
    found_by: str = ""

    @property
    def passes_visible(self) -> bool:
        return self.tests_passed == len(self.tests) > 0

    def remark(self) -> str:
        visible = f"{self.tests_passed}/{len(self.tests)} visible tests" if self.tests else "no visible tests"
        return (
            f"{self.status}: {self.error}"
            if self.error
            else f"{self.status}, {visible}, {self.tokens:,} tokens"
        )


def passes_generated(result: Mapping[str, Any]) -> bool:
    """Whether the code passes tests that the model wrote. They may be wrong, so it is not `verified`."""
    return bool(result["tests_from"] == "generated" and result["tests_passed"] == len(result["tests"]) > 0)


def solve_task(problem: Problem, plan: SolvePlan, run: Run, sandbox: Sandbox, watcher: Watcher) -> TaskResult:
    task, tally = problem.task, Tally()
    journal = Journal(task.id, run.store, watcher, lambda: tally.usage.total)
    try:
        answer = answer_task(task, plan, run, sandbox, journal, tally)
        result = _describe(answer, problem.hidden, partial(sandbox.run, stop_at_failure=True))
    except HarnessError:
        raise
    except (TaskError, AllowanceSpent) as error:
        result = TaskResult(task.id, False if problem.hidden else None, error=str(error))
    journal.close()
    return replace(result, calls=tally.calls, tokens=tally.usage.total, tokens_by_purpose=tally.by_purpose)


def _describe(answer: ModelAnswer, hidden: Suite | None, run: Callable[[str, Suite], Verdict]) -> TaskResult:
    search, chosen = answer.search, answer.chosen
    evidence, request = chosen.score.evidence, answer.request
    started = [Message("assistant", request.prefill)] if request.prefill else []
    solved, status = None, "verified" if answer.verified else "unverified"
    if hidden:
        verdict = run(search.task.stub + evidence["completion"], hidden)
        solved, failure = verdict.passed, verdict.first_failure
        status = "passed" if failure is None else "truncated" if evidence["truncated"] else failure.status
    return TaskResult(
        task_id=search.task.id,
        solved=solved,
        status=status,
        verified=answer.verified,
        tests_from=search.visible[0],
        tests_passed=sum(outcome["status"] == "passed" for outcome in evidence["outcomes"]),
        tests=list(search.cases),
        prompt=search.builder.stub(chosen.prompt),
        prompt_tests=chosen.prompt.section("tests").text,
        completion=evidence["completion"],
        model=search.settings.model,
        escalated=answer.escalated,
        individual=chosen.number,
        generation=chosen.generation,
        stop_reason=answer.reason,
        messages=[asdict(message) for message in (*request.messages, *started)],
        found_by=found_by(chosen.operator, evidence),
    )
