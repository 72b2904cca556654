"""Reproduces a solve run from its folder."""

from dataclasses import asdict
from pathlib import Path

from epic.core.errors import InputError
from epic.core.hidden import Problem
from epic.runs.ending import Ended, end_replay
from epic.runs.run import Run
from epic.runs.watcher import Watcher
from epic.sandbox.functions import Sandbox
from epic.solve.outputs import output_files, settled, summarise
from epic.solve.plan import Plan
from epic.solve.results import solve_task
from epic.store.run import RunStore


def replay(store: RunStore, out: Path | None) -> Ended:
    """Search again on the recorded replies, run the hidden tests anew, and check every result."""
    plan, run = Plan.recorded(store), Run(store)
    if left := len(plan.problems) - len(settled(plan, run)):
        raise InputError(f"{left} of the run's tasks are unfinished. Use `epic resume {store.folder}` first.")
    if differences := _differences(plan, run):
        raise InputError(f"The replay differs from the record in {'; '.join(differences)}.")
    return end_replay(store.folder, out, summarise(plan, run, None), output_files(plan, run))


def _differences(plan: Plan, run: Run) -> list[str]:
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
