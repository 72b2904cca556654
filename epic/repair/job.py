"""Starts, resumes and replays repairs."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from epic.core.calls import Model
from epic.core.errors import InputError, Paused
from epic.repair.costs import check_budget
from epic.repair.issues import job as issues
from epic.repair.outputs import apply_best, finished_results, output_files, require_places, summarise
from epic.repair.plan import RepairPlan, prepare
from epic.repair.results import repair_bug
from epic.repair.settings import ISSUE_STRATEGIES, RepairSettings
from epic.repair.validators import PatchValidator
from epic.runs.ending import Ended, begin_run, end_replay, end_run
from epic.runs.run import Run, checked_model, default_folder, live_run, require_same
from epic.runs.watcher import Watcher
from epic.store.run import RunStore


def start(
    source: str, out: Path | None, settings: RepairSettings, watcher: Watcher, *, apply: bool = False
) -> Ended:
    """Run the job. If `out` already holds this very run, continue it."""
    settings.budget()
    if settings.from_report:
        return issues.start(source, out, settings, watcher, apply)
    with prepare(source, settings) as (plan, validator):
        require_places(plan.project, out, apply)
        with checked_model(settings) as model:
            identity = plan.identity() | {"model identity": model.identity}
            folder = out or default_folder(f"{Path(plan.name).stem}-{settings.strategy}", identity)
            with begin_run(folder, identity) as store:
                plan.record(store)
                ended = _carry_on(plan, store, validator, model, watcher)
                if apply and not ended.pause:
                    return replace(ended, summary=ended.summary | {"applied": apply_best(plan, store)})
                return ended


def resume(store: RunStore, changes: dict[str, Any], watcher: Watcher) -> Ended:
    if store.identity["strategy"] in ISSUE_STRATEGIES:
        return issues.resume(store, changes, watcher)
    plan = RepairPlan.recorded(store, **changes)
    if len(store.keys("result")) == len(plan.ids):
        return _close(plan, Run(store), None)
    with plan.validator() as validator, checked_model(plan.settings) as model:
        require_same(store, {"model identity": model.identity})
        return _carry_on(plan, store, validator, model, watcher)


def replay(store: RunStore, out: Path | None) -> Ended:
    """Search again on the recorded replies and verdicts, and check every result."""
    if store.identity["strategy"] in ISSUE_STRATEGIES:
        return issues.replay(store, out)
    plan, run = RepairPlan.recorded(store), Run(store)
    if left := len(plan.ids) - len(store.keys("result")):
        raise InputError(f"{left} of the run's bugs are unfinished. Use `epic resume {store.folder}` first.")
    for recorded in finished_results(plan, store):
        again = repair_bug(recorded.task_id, plan, run, None, Watcher())
        if fields := [name for name, value in vars(recorded).items() if getattr(again, name) != value]:
            raise InputError(f"The replay differs from the record in {again.task_id} ({', '.join(fields)}).")
    return end_replay(store.folder, out, summarise(plan, run, None), output_files(plan, store))


def _carry_on(
    plan: RepairPlan, store: RunStore, validator: PatchValidator, model: Model, watcher: Watcher
) -> Ended:
    with live_run(store, model, plan.settings) as run:
        done: dict[str, bool | None] = {r.task_id: r.solved for r in finished_results(plan, store)}
        if not run.gateway.totals().calls:
            check_budget(plan, validator, model, run.gateway)
        watcher.started(store.folder, len(plan.ids), list(done.values()), run.gateway.totals)

        def work(bug_id: str) -> None:
            result = repair_bug(bug_id, plan, run, validator, watcher)
            store.put("result", bug_id, asdict(result))
            watcher.finished(bug_id, result.solved, result.remark())

        left = (bug_id for bug_id in plan.ids if bug_id not in done)
        return _close(plan, run, run.work_through(left, work, plan.settings.workers, validator.close))


def _close(plan: RepairPlan, run: Run, pause: Paused | None) -> Ended:
    return end_run(run.store, summarise(plan, run, pause), output_files(plan, run.store), pause)
