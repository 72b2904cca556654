"""Reproduces a solve run from its folder."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from epic.core.errors import InputError
from epic.core.hidden import Problem
from epic.runs.run import Run
from epic.runs.watcher import Watcher
from epic.sandbox.functions import Sandbox
from epic.solve.job import Ended
from epic.solve.outputs import output_files, summarise
from epic.solve.plan import Plan
from epic.solve.results import solve_task
from epic.store.database import write_error
from epic.store.folder import write_atomically
from epic.store.run import RunStore


def replay(folder: Path, out: Path | None) -> Ended:
    """Search again on the recorded replies, run the hidden tests anew, and check every result.

    The run's files are written to `out`. Without it, those that the folder has lost are restored.
    """
    with RunStore.open(folder, read_only=True) as store:
        plan, run = Plan.recorded(store), Run(store)
        if left := len(plan.problems) - len(store.keys("result")):
            raise InputError(f"{left} of the run's tasks are unfinished. Use `epic resume {folder}` first.")
        if differences := _differences(plan, run):
            raise InputError(f"The replay differs from the record in {'; '.join(differences)}.")
        summary = summarise(plan, run, None)
        for name, text in output_files(plan, run, summary).items():
            if out:
                _write(out / name, text)
            elif not (folder / name).exists():
                with suppress(InputError):  # The folder may be read-only.
                    _write(folder / name, text)
        return Ended(out or folder, summary)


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


def _write(path: Path, text: Iterable[str]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise write_error(path.parent, error) from error
    write_atomically(path, text)
