"""A study's repairs from bug reports."""

import threading
from contextlib import ExitStack
from dataclasses import asdict
from weakref import WeakKeyDictionary

from epic.core.seeds import digest
from epic.experiments.sweep.layout import CellOutcome, Done, TaskScore
from epic.experiments.sweep.sandbox_pool import SandboxPool
from epic.repair.issues.plan import IssuePlan
from epic.repair.issues.results import NO_PATCH, SET_UP, repair_issue
from epic.repair.issues.validators import IssueValidator
from epic.runs.run import Run
from epic.runs.watcher import Watcher

_TESTING = {"test", "test_timeout", "allow_network", "allow_path", "validation"}
_open: WeakKeyDictionary[SandboxPool, dict[str, tuple[IssueValidator, ExitStack]]] = WeakKeyDictionary()
_opening = threading.Lock()


def validator(plan: IssuePlan, sandboxes: SandboxPool) -> IssueValidator:
    """Cells that run their tests alike share one, which closes with the pool."""
    key = digest(plan.checksum, plan.settings.model_dump(include=_TESTING))
    with _opening:
        benches = _open.setdefault(sandboxes, {})
        if key not in benches:
            benches[key] = new, stack = IssueValidator(plan), ExitStack()
            stack.enter_context(sandboxes.aborting(new.close))
        return benches[key][0]


def work(plan: IssuePlan, unit: str, run: Run, sandboxes: SandboxPool, watcher: Watcher) -> Done:
    result = repair_issue(
        unit, plan, run, None if run.store.read_only else validator(plan, sandboxes), watcher
    )
    if result.stop_reason == SET_UP:
        return asdict(result), CellOutcome([], result.calls, result.tokens, result.error)
    counts = {
        "reproduced": int(result.script is not None),
        "patched": int(result.status != NO_PATCH),
        "validated": int(result.status == "validated"),
    }
    score = TaskScore(unit, result.solved, result.tokens, result.error, counts)
    return asdict(result), CellOutcome([score], result.calls, result.tokens)
