"""The commands that make runs, as functions."""

import os
from pathlib import Path
from typing import Any

from epic import jobs
from epic.core.home import expanded
from epic.experiments.sweep import job as sweep_job
from epic.experiments.sweep.study import Study
from epic.repair import job as repair_job
from epic.repair.settings import RepairSettings
from epic.report import writing
from epic.runs.ending import Ended
from epic.runs.watcher import Watcher
from epic.solve import job
from epic.solve.settings import SolveSettings
from epic.tune import job as tune_job
from epic.tune.settings import TuneSettings

PathLike = str | os.PathLike[str]


def solve_tasks(tasks: PathLike, out: PathLike, **settings: Any) -> dict[str, Any]:
    """`epic solve`, with its options as keywords. Returns the contents of `summary.json`.

    Raises InputError for bad input, and Paused if the run stopped early and can be resumed.
    """
    return _summary(
        job.start(os.fspath(tasks), expanded(out), SolveSettings.parse(_plain(settings)), Watcher())
    )


def repair_bugs(source: PathLike, out: PathLike, *, apply: bool = False, **settings: Any) -> dict[str, Any]:
    """`epic repair`, with its options as keywords. Returns and raises as `solve_tasks` does.

    With no fix, the summary's `solved` is 0.
    """
    checked = RepairSettings.parse(_plain(settings))
    return _summary(repair_job.start(os.fspath(source), expanded(out), checked, Watcher(), apply=apply))


def tune_templates(source: PathLike, out: PathLike, **settings: Any) -> dict[str, Any]:
    """`epic tune`, with its options as keywords. Returns and raises as `solve_tasks` does."""
    checked = TuneSettings.parse(_plain(settings))
    return _summary(tune_job.start(os.fspath(source), expanded(out), checked, Watcher()))


def run_sweep(
    study: PathLike, out: PathLike, *, scheduler: str | None = None, **settings: Any
) -> dict[str, Any]:
    """`epic sweep`, with its options as keywords. Returns and raises as `solve_tasks` does."""
    chosen = Study.read(os.fspath(study)).overridden(_plain(settings))
    return _summary(sweep_job.start(chosen, expanded(out), Watcher(), scheduler))


def write_report(*runs: PathLike, out: PathLike | None = None, export: PathLike | None = None) -> Path:
    """`epic report`. Returns the path of the page."""
    page, folder = (None if path is None else expanded(path) for path in (out, export))
    return writing.write_report([expanded(run) for run in runs], page, export=folder)


def resume(run: PathLike, **settings: Any) -> dict[str, Any]:
    """`epic resume`, with its options as keywords. Returns and raises as `solve_tasks` does."""
    return _summary(jobs.resume(expanded(run), settings, Watcher()))


def _plain(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: os.fspath(v) if isinstance(v, os.PathLike) else v for name, v in settings.items()}


def _summary(ended: Ended) -> dict[str, Any]:
    if ended.pause and ended.pause.reason == "interrupted":
        raise KeyboardInterrupt
    if ended.pause:
        raise ended.pause
    return ended.summary
