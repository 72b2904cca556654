"""Hands a run folder to the job that made it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from epic.core.errors import InputError
from epic.repair import job as repair
from epic.runs.ending import Ended
from epic.runs.settings import RunSettings
from epic.runs.watcher import Watcher
from epic.solve.job import resume as resume_solve
from epic.solve.replay import replay as replay_solve
from epic.store.run import RunStore


class _Job(NamedTuple):
    resume: Callable[[RunStore, dict[str, Any], Watcher], Ended]
    replay: Callable[[RunStore, Path | None], Ended]


_JOBS = {"solve": _Job(resume_solve, replay_solve), "repair": _Job(repair.resume, repair.replay)}


def resume(folder: Path, changes: dict[str, Any], watcher: Watcher) -> Ended:
    if fixed := sorted(changes.keys() - RunSettings.ADJUSTABLE):
        adjustable = ", ".join(sorted(RunSettings.ADJUSTABLE))
        raise InputError(f"{fixed[0]} cannot change when a run resumes. These can: {adjustable}.")
    with RunStore.open(folder) as store:
        return _job(store).resume(store, changes, watcher)


def replay(folder: Path, out: Path | None) -> Ended:
    with RunStore.open(folder, read_only=True) as store:
        return _job(store).replay(store, out)


def _job(store: RunStore) -> _Job:
    if (name := store.identity.get("job")) not in _JOBS:
        raise InputError(
            f"{store.folder} holds a {name} run, which this release does not know. Upgrade EPiC."
        )
    return _JOBS[name]
