"""The commands that make runs, as functions."""

import os
from pathlib import Path
from typing import Any

from epic import jobs
from epic.runs.ending import Ended
from epic.runs.watcher import Watcher
from epic.solve import job
from epic.solve.settings import SolveSettings

PathLike = str | os.PathLike[str]


def solve_tasks(tasks: PathLike, out: PathLike, **settings: Any) -> dict[str, Any]:
    """`epic solve`, with its options as keywords. Returns the contents of `summary.json`.

    Raises InputError for bad input, and Paused if the run stopped early and can be resumed.
    """
    values = {name: os.fspath(v) if isinstance(v, os.PathLike) else v for name, v in settings.items()}
    return _summary(job.start(os.fspath(tasks), Path(out), SolveSettings.parse(values), Watcher()))


def resume(run: PathLike, **settings: Any) -> dict[str, Any]:
    """`epic resume`, with its options as keywords. Returns and raises as `solve_tasks` does."""
    return _summary(jobs.resume(Path(run), settings, Watcher()))


def _summary(ended: Ended) -> dict[str, Any]:
    if ended.pause and ended.pause.reason == "interrupted":
        raise KeyboardInterrupt
    if ended.pause:
        raise ended.pause
    return ended.summary
