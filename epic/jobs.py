"""Hands a run folder to the job that made it."""

from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

from epic.core.errors import InputError
from epic.runs.ending import Ended
from epic.runs.settings import RunSettings
from epic.runs.watcher import Watcher
from epic.store.run import RunStore

_JOBS = {
    "solve": "epic.solve.job",
    "repair": "epic.repair.job",
    "tune": "epic.tune.job",
    "sweep": "epic.experiments.sweep.job",
}


class _Job(Protocol):
    def resume(self, store: RunStore, changes: dict[str, Any], watcher: Watcher) -> Ended: ...

    def replay(self, store: RunStore, out: Path | None) -> Ended: ...


def resume(folder: Path, changes: dict[str, Any], watcher: Watcher) -> Ended:
    if fixed := sorted(changes.keys() - RunSettings.ADJUSTABLE - {"scheduler"}):
        adjustable = ", ".join(sorted(RunSettings.ADJUSTABLE))
        raise InputError(f"{fixed[0]} cannot change when a run resumes. These can: {adjustable}.")
    with RunStore.open(folder) as store:
        if "scheduler" in changes and store.identity.get("job") != "sweep":
            raise InputError("--scheduler is for studies made by `epic sweep`. Leave it out.")
        return _job(store).resume(store, changes, watcher)


def replay(folder: Path, out: Path | None) -> Ended:
    with RunStore.open(folder, read_only=True) as store:
        return _job(store).replay(store, out)


def _job(store: RunStore) -> _Job:
    if (name := store.identity.get("job")) not in _JOBS:
        raise InputError(
            f"{store.folder} holds a {name} run, which this release does not know. Upgrade EPiC."
        )
    return import_module(_JOBS[name])
