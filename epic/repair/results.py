"""Takes one bug from its search to its result. The true fix is looked at only after the search has ended."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

from epic.core.errors import AllowanceSpent, HarnessError, Paused, TaskError
from epic.core.records import rebuilt
from epic.repair.attempts import Patch
from epic.repair.base_result import RepairResult
from epic.repair.plan import RepairPlan
from epic.repair.recorded_bug import RecordedBug
from epic.repair.search import RepairSearch
from epic.repair.validators import PatchValidator
from epic.runs.run import Run
from epic.runs.watcher import Watcher
from epic.source.trees import tree_digest


@dataclass(frozen=True)
class BugResult(RepairResult):
    correct_rank: int | None = None
    """From 1: which of the patches has the true fix's syntax tree."""
    patches: list[Patch] = field(default_factory=list)
    """The plausible ones, best first."""
    closest: Patch | None = None
    closest_failure: str = ""
    rounds: int = 0

    @classmethod
    def load(cls, record: dict[str, Any]) -> Self:
        closest = record["closest"] and Patch.load(record["closest"])
        return rebuilt(cls, record, patches=list(map(Patch.load, record["patches"])), closest=closest)

    def remark(self) -> str:
        if self.error:
            return f"error: {self.error}"
        if not self.solved:
            return f"no fix, {self.tokens:,} tokens"
        return f"{'correct' if self.correct_rank else 'plausible'} after {self.tokens_to_first:,} tokens"


def repair_bug(
    bug_id: str, plan: RepairPlan, run: Run, validator: PatchValidator | None, watcher: Watcher
) -> BugResult:
    """With no validator, every verdict must be on record. A HarnessError is no result, so it is raised."""
    account = run.gateway.account(bug_id, plan.settings.allowance)
    bug = RecordedBug(run.store, validator, bug_id)
    try:
        case = bug.case()
    except HarnessError:
        raise
    except TaskError as error:
        return BugResult(bug_id, error=str(error))
    search = RepairSearch(
        case, plan.settings, plan.templates, account, bug.check, partial(watcher.noted, bug_id), bug
    )
    reason, problem = "limit", ""
    try:
        plan.settings.plugins()["strategy"](search)
    except AllowanceSpent as spent:
        reason, problem = "allowance", "" if account.calls else str(spent)
    except (Paused, HarnessError):
        if search.plausible:  # Whoever stops a search for alternatives should still get the patch.
            run.store.put("so far", bug_id, _describe(search, {}).record())
        raise
    except TaskError as error:
        reason, problem = "error", str(error)
    result = _describe(search, plan.true_fix(bug_id))
    return replace(result, stop_reason=reason, error=problem).billed(account)


def _describe(search: RepairSearch, fix: Mapping[str, str | None]) -> BugResult:
    def is_correct(patch: Patch) -> bool:
        texts = {path: search.text(path) for path in fix} | patch.texts(search.text)
        return bool(fix) and {path: tree_digest(path, text) for path, text in texts.items()} == fix

    patches = search.ranked()
    result = BugResult(
        task_id=search.case.id,
        solved=bool(patches),
        correct_rank=next((rank for rank, patch in enumerate(patches, 1) if is_correct(patch)), None),
        patches=patches,
        rounds=search.rounds,
        samples=dict(search.counts),
        tokens_to_first=search.tokens_to_first,
    )
    if patches or not (closest := search.closest):
        return result
    failure = "".join(f"{f.test}: {f.message}" for f in closest.failures) or closest.complaint
    return replace(result, closest=closest.patch, closest_failure=failure)
