"""Takes one report from its search to its result. Hidden tests run only after the search has ended."""

import base64
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NoReturn

from epic.core.errors import AllowanceSpent, HarnessError, InputError, TaskError
from epic.repair.base_result import RepairResult
from epic.repair.issues.grading import grade
from epic.repair.issues.plan import IssuePlan
from epic.repair.issues.recorded_environment import RecordedEnvironment
from epic.repair.issues.search import IssueSearch
from epic.repair.issues.validating import findings, reduce
from epic.repair.issues.validators import IssueValidator, SetUpFailed
from epic.repair.issues.values import Issue
from epic.repair.issues.verifying import verify
from epic.repair.recording import as_text
from epic.runs.run import Run
from epic.runs.watcher import Watcher
from epic.store.run import RunStore

NO_PATCH = "no patch"
OFFERED = ("validated", "unvalidated")
"""The statuses of a patch against which nothing is known."""
SET_UP = "set-up"
"""The stop reason if the project could not be run. It says nothing of the model, and a resume tries again."""


@dataclass(frozen=True)
class IssueResult(RepairResult):
    status: str = NO_PATCH
    """What the search itself knows of its best patch."""
    resolved: bool | None = None
    grade: str = ""
    script: str | None = None
    tests: int = 0
    """How many could show a regression."""
    patches: list[dict[str, Any]] = field(default_factory=list)
    """Best first."""
    evidence: list[dict[str, str]] = field(default_factory=list)

    def remark(self) -> str:
        graded = {True: ", resolved", False: ", not resolved", None: ""}[self.resolved]
        return f"error: {self.error}" if self.error else f"{self.status}{graded}, {self.tokens:,} tokens"


@contextmanager
def open_environment(
    issue: Issue, store: RunStore | None, validator: IssueValidator | None
) -> Iterator[RecordedEnvironment]:
    """With no validator, every answer must be on record."""

    def unrecorded() -> NoReturn:
        raise InputError(f"The run has no record of what {issue.id} needs. Use `epic resume`.")

    if validator is None:
        yield RecordedEnvironment(issue.id, store, unrecorded)
        return
    with validator.environment(issue) as environment:
        yield RecordedEnvironment(issue.id, store, environment)


def repair_issue(
    issue_id: str, plan: IssuePlan, run: Run, validator: IssueValidator | None, watcher: Watcher
) -> IssueResult:
    issue = next(issue for issue in plan.issues if issue.id == issue_id)
    account = run.gateway.account(issue_id, plan.settings.allowance)
    with open_environment(issue, run.store, validator) as environment:
        note = partial(watcher.noted, issue_id)
        search = IssueSearch(issue, plan.settings, plan.templates, account, environment, note, plan.script)
        result = _searched(search)
        patch = environment.encoded(search.ranked()[0].files) if result.status != NO_PATCH else {}
        contents = {
            path: [as_text(environment.contents(path) or b""), as_text(new)] for path, new in patch.items()
        }
    if result.stop_reason != SET_UP:
        run.store.memo("patch", issue_id, lambda: contents)
    if result.stop_reason != SET_UP and not plan.project:
        graded = grade(plan, issue, patch, run.store, validator)
        resolved = graded["resolved"]
        result = replace(result, solved=bool(resolved), resolved=resolved, grade=graded["remark"])
    return result.billed(account)


def best_patch(store: RunStore, issue_id: str) -> dict[str, tuple[bytes, bytes]]:
    """The old and new contents of each file that it changes."""
    record = store.get("patch", issue_id) or {}
    return {path: (base64.b64decode(old), base64.b64decode(new)) for path, (old, new) in record.items()}


def _searched(search: IssueSearch) -> IssueResult:
    reason, problem, tests = "limit", "", 0
    try:
        tests = search.environment.overview().tests if search.settings.validation else 0
        try:
            search.settings.plugins()["strategy"](search)
        except AllowanceSpent as spent:
            reason, problem = "allowance", "" if search.client.tokens else str(spent)
        for candidate in search.ranked()[: search.settings.patches or 1]:
            if candidate.status in OFFERED:
                reduce(search, candidate)
        if search.settings.verify:
            verify(search)
    except SetUpFailed as error:
        reason, problem = SET_UP, str(error)
    except HarnessError:
        raise
    except TaskError as error:
        reason, problem = "error", str(error)
    ranked = [] if reason == SET_UP else search.ranked()
    status = ranked[0].status if ranked and ranked[0].files else NO_PATCH
    return IssueResult(
        task_id=search.issue.id,
        solved=status == "validated",
        status=status,
        script=search.reproduction.script if search.reproduction else None,
        tests=tests,
        patches=[
            {"number": c.number, "status": c.status, "origin": c.origin, "votes": c.votes}
            | {"findings": findings(c), "diff": c.diff}
            for c in ranked
        ],
        evidence=search.evidence,
        stop_reason="validated" if (reason, status) == ("limit", "validated") else reason,
        error=problem,
        samples=dict(Counter(candidate.status for candidate in ranked) + search.counts),
        tokens_to_first=None if status == NO_PATCH else search.tokens_to[ranked[0].number],
    )
