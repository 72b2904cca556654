"""Takes one bug from its search to its result. The true fix is looked at only after the search has ended."""

import base64
import hashlib
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, Self

from epic.core.errors import AllowanceSpent, HarnessError, Paused, TaskError
from epic.core.records import rebuilt
from epic.core.seeds import digest
from epic.core.suites import PatchVerdict, load_failure
from epic.repair.attempts import Patch, load_verdict
from epic.repair.plan import RepairPlan
from epic.repair.search import Case, RepairSearch
from epic.repair.sites import Site
from epic.repair.validators import PatchValidator
from epic.runs.run import Run
from epic.runs.watcher import Watcher
from epic.source.textfile import TextFile
from epic.source.trees import tree_digest
from epic.store.run import RunStore


@dataclass(frozen=True)
class BugResult:
    """A line of tasks.jsonl."""

    task_id: str
    solved: bool = False
    """There is a plausible patch."""
    correct_rank: int | None = None
    """From 1: which of the patches has the true fix's syntax tree."""
    patches: list[Patch] = field(default_factory=list)
    """The plausible ones, best first."""
    closest: Patch | None = None
    closest_failure: str = ""
    stop_reason: str = "error"
    error: str = ""
    rounds: int = 0
    samples: dict[str, int] = field(default_factory=dict)
    calls: int = 0
    tokens_to_first: int | None = None
    """Up to the end of the call that brought the first plausible patch."""
    tokens: int = 0
    tokens_by_purpose: dict[str, int] = field(default_factory=dict)

    @classmethod
    def load(cls, record: dict[str, Any]) -> Self:
        def patch(fields: dict[str, Any]) -> Patch:
            return rebuilt(Patch, fields, lines=tuple(fields["lines"]))

        closest = record["closest"] and patch(record["closest"])
        return rebuilt(cls, record, patches=list(map(patch, record["patches"])), closest=closest)

    def remark(self) -> str:
        if self.error:
            return f"error: {self.error}"
        if not self.solved:
            return f"no fix, {self.tokens:,} tokens"
        return f"{'correct' if self.correct_rank else 'plausible'} after {self.tokens_to_first:,} tokens"


def recorded_case(store: RunStore, bug_id: str, validator: PatchValidator | None = None) -> Case:
    """Tests may be flaky, so their results are recorded: a resumed search must see what the first one saw."""

    def examine() -> dict[str, Any]:
        assert validator  # A finished bug has its record.
        try:
            case = validator.case(bug_id)
        except HarnessError:
            raise
        except TaskError as error:
            return {"error": str(error)}
        return asdict(case) | {"sources": {k: base64.b64encode(v).decode() for k, v in case.sources.items()}}

    record = store.memo("case", bug_id, examine)
    if "error" in record:
        raise TaskError(record["error"])
    sources = {path: base64.b64decode(data) for path, data in record["sources"].items()}
    sites = [Site(**site) for site in record["sites"]]
    return Case(bug_id, sources, sites, load_failure(record["failure"]), record["guessed"], record["failing"])


def repair_bug(
    bug_id: str, plan: RepairPlan, run: Run, validator: PatchValidator | None, watcher: Watcher
) -> BugResult:
    """With no validator, every verdict must be on record. A HarnessError is no result, so it is raised."""
    account = run.gateway.account(bug_id, plan.settings.allowance)
    try:
        case = recorded_case(run.store, bug_id, validator)
    except HarnessError:
        raise
    except TaskError as error:
        return BugResult(bug_id, error=str(error))
    judge = partial(recorded_verdict, run.store, validator, bug_id)
    search = RepairSearch(case, plan.settings, plan.templates, account, judge, partial(watcher.noted, bug_id))
    reason, problem = "limit", ""
    try:
        plan.settings.plugins()["strategy"](search)
    except AllowanceSpent as spent:
        reason, problem = "allowance", "" if account.calls else str(spent)
    except (Paused, HarnessError):
        if search.plausible:  # Whoever stops a search for alternatives should still get the patch.
            run.store.put("so far", bug_id, asdict(_describe(search, None)))
        raise
    except TaskError as error:
        reason, problem = "error", str(error)
    result = _describe(search, next((solved.fix for solved in plan.bugs if solved.bug.id == bug_id), None))
    return replace(
        result,
        stop_reason=reason,
        error=problem,
        calls=account.calls,
        tokens=account.tokens,
        tokens_by_purpose=account.by_purpose,
    )


def recorded_verdict(
    store: RunStore, validator: PatchValidator | None, bug_id: str, path: str, data: bytes
) -> PatchVerdict:
    def check() -> dict[str, Any]:
        assert validator  # A replay's store is read-only, and refuses to add a record.
        try:
            verdict = validator.check(bug_id, path, data)
        except HarnessError:
            raise
        except TaskError as error:
            return {"error": str(error)}
        return asdict(replace(verdict, failures=verdict.failures[:1]))

    record = store.memo("verdict", digest(bug_id, path, hashlib.sha256(data).hexdigest()), check)
    if "error" in record:
        raise TaskError(record["error"])
    return load_verdict(record)


def _describe(search: RepairSearch, fix: str | None) -> BugResult:
    def is_correct(patch: Patch) -> bool:
        text = patch.applied(TextFile.of(search.case.sources[patch.path]).text)
        return fix is not None and tree_digest(patch.path, text) == tree_digest(patch.path, fix)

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
