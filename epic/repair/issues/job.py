"""Starts, resumes and replays repairs from reports."""

from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from epic.core.calls import Model
from epic.core.errors import InputError, Paused
from epic.repair.issues import outputs
from epic.repair.issues.costs import check_budget
from epic.repair.issues.plan import IssuePlan
from epic.repair.issues.results import SET_UP, repair_issue
from epic.repair.issues.sources import prepare
from epic.repair.issues.validators import IssueValidator
from epic.repair.outputs import require_places
from epic.repair.settings import RepairSettings
from epic.runs.ending import Ended, begin_run, end_replay, end_run
from epic.runs.run import Run, checked_model, default_folder, live_run, require_same
from epic.runs.watcher import Watcher
from epic.store.run import RunStore


def start(source: str, out: Path | None, settings: RepairSettings, watcher: Watcher, apply: bool) -> Ended:
    with prepare(source, settings) as (plan, validator):
        require_places(plan.project, out, apply)
        with checked_model(settings) as model:
            identity = plan.identity() | {"model identity": model.identity}
            name = f"{Path(plan.name).stem}-{settings.strategy}"
            with begin_run(out or default_folder(name, identity), identity) as store:
                plan.record(store)
                ended = _search(plan, store, validator, model, watcher)
                applied = {"applied": outputs.apply_best(plan, store)} if apply and not ended.pause else {}
                return replace(ended, summary=ended.summary | applied)


def resume(store: RunStore, changes: dict[str, Any], watcher: Watcher) -> Ended:
    plan = IssuePlan.recorded(store, **changes)
    if not _left(plan, store):
        return _close(plan, Run(store), None)
    with closing(IssueValidator(plan)) as validator, checked_model(plan.settings) as model:
        require_same(store, {"model identity": model.identity})
        validator.check()
        return _search(plan, store, validator, model, watcher)


def replay(store: RunStore, out: Path | None) -> Ended:
    """Search again on the record, and check every result."""
    plan, run = IssuePlan.recorded(store), Run(store)
    if left := _left(plan, store):
        raise InputError(
            f"{len(left)} of the run's reports are unfinished. Use `epic resume {store.folder}`."
        )
    for recorded in outputs.finished_results(plan, store):
        again = asdict(repair_issue(recorded.task_id, plan, run, None, Watcher()))
        if fields := [name for name, value in asdict(recorded).items() if again[name] != value]:
            raise InputError(
                f"The replay differs from the record in {recorded.task_id} ({', '.join(fields)})."
            )
    return end_replay(
        store.folder, out, outputs.summarise(plan, run, None), outputs.output_files(plan, store)
    )


def _left(plan: IssuePlan, store: RunStore) -> list[str]:
    done = {key for key, result in store.items("result") if result["stop_reason"] != SET_UP}
    return [issue_id for issue_id in plan.ids if issue_id not in done]


def _search(
    plan: IssuePlan, store: RunStore, validator: IssueValidator, model: Model, watcher: Watcher
) -> Ended:
    with live_run(store, model, plan.settings) as run:

        def work(issue_id: str) -> None:
            result = repair_issue(issue_id, plan, run, validator, watcher)
            store.put("result", issue_id, asdict(result))
            watcher.finished(issue_id, result.solved, result.remark())

        if not run.gateway.totals().calls:
            check_budget(plan, validator, model, run.gateway)
        solved: list[bool | None] = [
            r.solved for r in outputs.finished_results(plan, store) if r.stop_reason != SET_UP
        ]
        watcher.started(store.folder, len(plan.ids), solved, run.gateway.totals)
        return _close(
            plan, run, run.work_through(_left(plan, store), work, plan.settings.workers, validator.close)
        )


def _close(plan: IssuePlan, run: Run, pause: Paused | None) -> Ended:
    return end_run(
        run.store, outputs.summarise(plan, run, pause), outputs.output_files(plan, run.store), pause
    )
