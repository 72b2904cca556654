"""Takes one task from its search to its result. Hidden tests run only after the search has ended."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from epic.core.errors import AllowanceSpent, HarnessError, TaskError
from epic.core.hidden import Problem
from epic.core.task import Suite
from epic.core.verdict import Verdict
from epic.runs.run import Run
from epic.runs.watcher import Watcher
from epic.sandbox.functions import Sandbox
from epic.solve.methods import METHODS, Ending
from epic.solve.plan import Plan
from epic.solve.search import Search

HARNESS_ERROR = "harness error"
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
    """There were visible tests, and the code passes them all."""
    tests_from: str = "none"
    tests_passed: int = 0
    tests: list[str] = field(default_factory=list)
    prompt: str = ""
    prompt_tests: str = ""
    completion: str = _NO_CODE
    individual: int | None = None
    generation: int | None = None
    stop_reason: str = "error"
    error: str = ""
    calls: int = 0
    tokens: int = 0
    tokens_by_purpose: dict[str, int] = field(default_factory=dict)

    def remark(self) -> str:
        visible = f"{self.tests_passed}/{len(self.tests)} visible tests" if self.tests else "no visible tests"
        return (
            f"{self.status}: {self.error}"
            if self.error
            else f"{self.status}, {visible}, {self.tokens:,} tokens"
        )


def solve_task(problem: Problem, plan: Plan, run: Run, sandbox: Sandbox, watcher: Watcher) -> TaskResult:
    task = problem.task
    account = run.gateway.account(task.id, plan.settings.allowance)
    try:
        search = Search(
            task,
            plan.settings,
            plan.phrasing(task, prefill=account.can_prefill),
            (plan.own_tests or {}).get(task.id),
            account,
            sandbox,
            run.store,
            partial(watcher.scored, task.id),
        )
        result = _describe(
            search, _search(search), problem.hidden, partial(sandbox.run, stop_at_failure=True)
        )
    except (TaskError, AllowanceSpent) as error:
        status = HARNESS_ERROR if isinstance(error, HarnessError) else "no answer"
        result = TaskResult(task.id, False if problem.hidden else None, status, error=str(error))
    return replace(result, calls=account.calls, tokens=account.tokens, tokens_by_purpose=account.by_purpose)


def _search(search: Search) -> Ending:
    try:
        return METHODS[search.settings.method](search)
    except AllowanceSpent:
        if not search.tried:
            raise
        return Ending(search.best, "allowance")


def _describe(
    search: Search, ending: Ending, hidden: Suite | None, run: Callable[[str, Suite], Verdict]
) -> TaskResult:
    chosen = ending.chosen
    evidence = chosen.score.evidence
    verified = chosen.score.objectives[0] == 1
    solved, status = None, "verified" if verified else "unverified"
    if hidden:
        verdict = run(search.task.stub + evidence["completion"], hidden)
        solved, failure = verdict.passed, verdict.first_failure
        status = "passed" if failure is None else "truncated" if evidence["truncated"] else failure.status
    return TaskResult(
        task_id=search.task.id,
        solved=solved,
        status=status,
        verified=verified,
        tests_from=search.visible[0],
        tests_passed=sum(outcome["status"] == "passed" for outcome in evidence["outcomes"]),
        tests=list(search.cases),
        prompt=search.phrasing.stub(chosen.prompt),
        prompt_tests=chosen.prompt.section("tests").text,
        completion=evidence["completion"],
        individual=chosen.number,
        generation=chosen.generation,
        stop_reason=ending.reason,
    )
