"""Each cell's job. Cells that differ only in numbers share one reading of the tasks and other files."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from epic.core.seeds import digest
from epic.experiments.sweep.tuning import SweptTuning
from epic.models.spec import ModelSpec
from epic.runs.identity import settings_identity
from epic.runs.job import Job, job_named
from epic.runs.pool import ResourcePool
from epic.runs.settings import RunSettings
from epic.store.run import RunStore

_COMMON = {*RunSettings.ADJUSTABLE, *ModelSpec.OPTIONS, "seed", "allowance"}


def search_settings(values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the values that steer a search, and have no say in what a plan reads."""
    return {
        name: value
        for name, value in values.items()
        if name in _COMMON or (name not in RunSettings.OPTIONS and type(value) in (int, float))
    }


def setting_key(material: str, settings: RunSettings, fingerprints: Mapping[str, Any]) -> str:
    """A checksum of all that decides a setting's results, but for the seed."""
    return digest(material, search_settings(settings_identity(settings)), fingerprints)[:16]


class Plans:
    """A material is one reading of the files, which a job holds with the settings that it was read for."""

    def __init__(self, job: str, pool: ResourcePool) -> None:
        self.kind: type[Job[Any]] = SweptTuning if job == "tune" else job_named(job)
        self.materials: dict[str, Job[Any]] = {}
        self.pool = pool
        self._read: dict[str, str] = {}

    def settings_class(self, values: Mapping[str, Any]) -> type[RunSettings]:
        kind = self.kind.choose(values).SETTINGS[0]
        assert issubclass(kind, RunSettings)
        return kind

    def read(self, source: str, settings: RunSettings) -> str:
        """Return the material's key."""
        free = search_settings(dict(settings))
        fixed = digest(source, settings.model_dump(exclude=set(free)))
        if fixed not in self._read:
            job = self.kind.choose(dict(settings)).read(source, settings, self.pool)
            identity = job.plan.identity()
            free = search_settings(settings_identity(settings))
            key = digest({name: value for name, value in identity.items() if name not in free})[:16]
            self._read[fixed], self.materials[key] = key, job
        return self._read[fixed]

    def record(self, store: RunStore) -> None:
        for key, job in self.materials.items():
            job.plan.record(store.within(key))
            store.within(key).put("run", "settings", job.plan.settings.model_dump() | {"base_url": None})

    def load(self, store: RunStore, key: str) -> None:
        part = store.within(key)
        self.materials[key] = self.kind.choose(part.opening("settings")).recorded(part, self.pool)

    def job(self, material: str, settings: RunSettings, seed: int = 0) -> Job[Any]:
        job = self.materials[material]
        own = job.plan.settings.model_copy(update=search_settings(dict(settings)) | {"seed": seed})
        return replace(job, plan=replace(job.plan, settings=own))
