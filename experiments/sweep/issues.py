"""A study's repairs from bug reports."""

import threading
from contextlib import ExitStack
from dataclasses import asdict
from weakref import WeakKeyDictionary

from epic.core.seeds import digest
from epic.experiments.sweep.layout import Done, Outcome, Score
from epic.experiments.sweep.workshop import Workshop
from epic.repair.issues.benches import Bench
from epic.repair.issues.plan import Plan
from epic.repair.issues.results import NO_PATCH, SET_UP, repair_issue
from epic.runs.run import Run
from epic.runs.watcher import Watcher

_TESTING = {"test", "test_timeout", "allow_network", "allow_path", "validation"}
_open: WeakKeyDictionary[Workshop, dict[str, tuple[Bench, ExitStack]]] = WeakKeyDictionary()
_opening = threading.Lock()


def bench(plan: Plan, workshop: Workshop) -> Bench:
    """Cells that run their tests alike share one, which closes with the workshop."""
    key = digest(plan.checksum, plan.settings.model_dump(include=_TESTING))
    with _opening:
        benches = _open.setdefault(workshop, {})
        if key not in benches:
            benches[key] = new, stack = Bench(plan), ExitStack()
            stack.enter_context(workshop.aborting(new.close))
        return benches[key][0]


def work(plan: Plan, unit: str, run: Run, workshop: Workshop, watcher: Watcher) -> Done:
    result = repair_issue(unit, plan, run, None if run.store.read_only else bench(plan, workshop), watcher)
    if result.stop_reason == SET_UP:
        return asdict(result), Outcome([], result.calls, result.tokens, result.error)
    counts = {
        "reproduced": int(result.script is not None),
        "patched": int(result.status != NO_PATCH),
        "validated": int(result.status == "validated"),
    }
    score = Score(unit, result.solved, result.tokens, result.error, counts)
    return asdict(result), Outcome([score], result.calls, result.tokens)
