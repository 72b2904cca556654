"""Starts and resumes solve runs."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from epic.core.calls import Model
from epic.core.errors import InputError, Paused
from epic.core.hidden import Problem
from epic.core.seeds import digest
from epic.runs.run import Run, checked_model, live_run
from epic.runs.watcher import Watcher
from epic.sandbox.functions import Sandbox
from epic.solve.costs import require_means
from epic.solve.outputs import finished_results, output_files, summarise
from epic.solve.plan import Plan
from epic.solve.results import solve_task
from epic.solve.settings import SolveSettings
from epic.store.run import RunStore


@dataclass(frozen=True)
class Ended:
    """A run that has finished or paused."""

    folder: Path
    summary: dict[str, Any]
    pause: Paused | None = None


def start(source: str, out: Path | None, settings: SolveSettings, watcher: Watcher) -> Ended:
    """Run the job. If `out` already holds this very run, continue it."""
    plan = Plan.read(source, settings)
    settings.budget()
    if out and plan.module is not None and (out / plan.name).resolve() == Path(source).resolve():
        raise InputError(f"The completed module would overwrite {source}. Choose another folder with --out.")
    with checked_model(settings) as model:
        identity = plan.identity() | _resources(plan, model)
        name = re.sub(r"[^\w+-]", "-", f"{plan.name.split('.')[0]}-{settings.preset or settings.method}")
        with RunStore.start(out or Path("runs", f"{name}-{digest(identity)[:6]}"), identity) as store:
            plan.record(store)
            return _carry_on(plan, store, model, watcher)


def resume(folder: Path, changes: dict[str, Any], watcher: Watcher) -> Ended:
    if fixed := sorted(changes.keys() - SolveSettings.ADJUSTABLE):
        adjustable = ", ".join(sorted(SolveSettings.ADJUSTABLE))
        raise InputError(f"{fixed[0]} cannot change when a run resumes. These can: {adjustable}.")
    with RunStore.open(folder) as store:
        plan = Plan.recorded(store, **changes)
        if len(store.keys("result")) == len(plan.problems):
            return _close(plan, Run(store), None)
        with checked_model(plan.settings) as model:
            for name, now in _resources(plan, model).items():
                if (was := store.identity[name]) != now:
                    raise InputError(f"The run was made with {name} {was}, and cannot go on with {now}.")
            return _carry_on(plan, store, model, watcher)


def _resources(plan: Plan, model: Model) -> dict[str, Any]:
    mutator = plan.settings.word_mutator()
    return {"model identity": model.identity, "word data": mutator and mutator.sources()}


def _carry_on(plan: Plan, store: RunStore, model: Model, watcher: Watcher) -> Ended:
    with live_run(store, model, plan.settings) as run, Sandbox() as sandbox:
        done = {result.task_id: result.solved for result in finished_results(plan, run)}
        if not run.gateway.totals().calls:
            require_means(plan, model, run.gateway)
        watcher.started(store.folder, len(plan.problems), list(done.values()), run.gateway.totals)

        def work(problem: Problem) -> None:
            result = solve_task(problem, plan, run, sandbox, watcher)
            store.put("result", result.task_id, asdict(result))
            watcher.finished(result.task_id, result.solved, result.remark())

        left = (problem for problem in plan.problems if problem.task.id not in done)
        return _close(plan, run, run.work_through(left, work, plan.settings.workers, sandbox.close))


def _close(plan: Plan, run: Run, pause: Paused | None) -> Ended:
    summary = summarise(plan, run, pause)
    try:
        for name, text in output_files(plan, run, summary).items():
            run.store.write_file(name, text)
    except Paused as full_disk:
        pause = pause or full_disk
    return Ended(run.store.folder, summary | {"stop_reason": pause.reason if pause else "done"}, pause)
