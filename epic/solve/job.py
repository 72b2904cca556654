"""Starts, resumes and replays solve runs."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from epic.core.calls import Model
from epic.core.errors import InputError, Paused
from epic.core.hidden import Problem
from epic.core.notices import warn_once
from epic.runs.ending import Ended, begin_run, end_replay, end_run
from epic.runs.run import (
    Run,
    checked_helpers,
    checked_model,
    default_folder,
    identities,
    live_run,
    require_same,
)
from epic.runs.watcher import Watcher
from epic.sandbox.functions import Sandbox
from epic.solve.costs import check_budget
from epic.solve.outputs import output_files, settled, summarise
from epic.solve.plan import SolvePlan
from epic.solve.results import solve_task
from epic.solve.settings import SolveSettings
from epic.store.run import RunStore


def start(source: str, out: Path | None, settings: SolveSettings, watcher: Watcher) -> Ended:
    """Run the job. If `out` already holds this very run, continue it."""
    plan = SolvePlan.read(source, settings)
    settings.budget()
    if idle := settings.ignored_options():
        warn_once(f"This method does not use {', '.join('--' + name.replace('_', '-') for name in idle)}.")
    if out and plan.module is not None and (out / plan.name).resolve() == Path(source).resolve():
        raise InputError(f"The completed module would overwrite {source}. Choose another folder with --out.")
    with checked_model(settings) as model, checked_helpers(settings) as helpers:
        identity = plan.identity() | resources(plan, model) | identities(helpers)
        folder = out or default_folder(
            f"{Path(plan.name).stem}-{settings.preset or settings.method}", identity
        )
        with begin_run(folder, identity, *[plan.name] * (plan.module is not None)) as store:
            plan.record(store)
            return _carry_on(plan, store, model, helpers, watcher)


def resume(store: RunStore, changes: dict[str, Any], watcher: Watcher) -> Ended:
    plan = SolvePlan.recorded(store, **changes)
    if len(settled(plan, Run(store))) == len(plan.problems):
        return _close(plan, Run(store), None)
    with checked_model(plan.settings) as model, checked_helpers(plan.settings) as helpers:
        require_same(store, resources(plan, model) | identities(helpers))
        return _carry_on(plan, store, model, helpers, watcher)


def replay(store: RunStore, out: Path | None) -> Ended:
    """Search again on the recorded replies, run the hidden tests anew, and check every result."""
    plan, run = SolvePlan.recorded(store), Run(store)
    if left := len(plan.problems) - len(settled(plan, run)):
        raise InputError(f"{left} of the run's tasks are unfinished. Use `epic resume {store.folder}` first.")
    if differences := _differences(plan, run):
        raise InputError(f"The replay differs from the record in {'; '.join(differences)}.")
    return end_replay(store.folder, out, summarise(plan, run, None), output_files(plan, run))


def resources(plan: SolvePlan, model: Model) -> dict[str, Any]:
    mutator = plan.settings.word_mutator()
    return {"model identity": model.identity, "word data": mutator and mutator.sources()}


def _carry_on(
    plan: SolvePlan, store: RunStore, model: Model, helpers: dict[str, Model], watcher: Watcher
) -> Ended:
    with live_run(store, model, plan.settings, helpers) as run, Sandbox() as sandbox:
        done = settled(plan, run)
        if not run.gateway.totals().calls:
            check_budget(plan, model, run.gateway)
        watcher.started(store.folder, len(plan.problems), list(done.values()), run.gateway.totals)

        def work(problem: Problem) -> None:
            result = solve_task(problem, plan, run, sandbox, watcher)
            store.put("result", result.task_id, asdict(result))
            watcher.finished(result.task_id, result.solved, result.remark())

        left = (problem for problem in plan.problems if problem.task.id not in done)
        return _close(plan, run, run.work_through(left, work, plan.settings.workers, sandbox.close))


def _differences(plan: SolvePlan, run: Run) -> list[str]:
    differences: list[str] = []

    def check(problem: Problem) -> None:
        again = asdict(solve_task(problem, plan, run, sandbox, Watcher()))
        recorded = run.store.get("result", problem.task.id) or {}
        if fields := [name for name, value in recorded.items() if again.get(name) != value]:
            differences.append(f"{problem.task.id} ({', '.join(fields)})")

    with Sandbox() as sandbox:
        if pause := run.work_through(plan.problems, check, plan.settings.workers, sandbox.close):
            raise pause
    return sorted(differences)


def _close(plan: SolvePlan, run: Run, pause: Paused | None) -> Ended:
    return end_run(run.store, summarise(plan, run, pause), output_files(plan, run), pause)
