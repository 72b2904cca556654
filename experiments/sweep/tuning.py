"""Sweeps of `tune`. A cell is one whole tuning, and its seed also decides the splits."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from epic.core.errors import InputError
from epic.core.home import expanded
from epic.runs.identity import settings_identity
from epic.runs.job import Record, TaskScore
from epic.runs.pool import ResourcePool
from epic.runs.run import Run
from epic.runs.watcher import Watcher
from epic.store.run import RunStore
from epic.tune.job import TuneJob
from epic.tune.plan import TunePlan
from epic.tune.settings import TuneSettings
from epic.tune.sources import holds_bugs


@dataclass(frozen=True)
class TuningSource:
    """What the tunings read. Each records its own plan when it begins."""

    settings: TuneSettings
    name: str
    path: str
    seen: dict[str, Any]
    """The identity of the plan that was read when the study was checked."""

    def identity(self) -> dict[str, Any]:
        return self.seen | settings_identity(self.settings)

    def record(self, store: RunStore) -> None:
        store.put("run", "plan", {"name": self.name, "path": self.path, "seen": self.seen})

    def read(self) -> TunePlan:
        defaults = self.settings.defaults()
        given = {name: value for name, value in self.settings if value != defaults[name]}
        plan = TunePlan.read(self.path, TuneSettings.parse(given))
        for name, now in plan.identity().items():
            if name.endswith("checksum") and name != "splits checksum" and now != self.seen.get(name, now):
                raise InputError(f"The {name} has changed since the study began. Give its command again.")
        return plan


@dataclass
class SweptTuning(TuneJob):
    """A tuning whose plan is read for its cell's seed, when it is first needed."""

    plan: Any

    @classmethod
    def read(cls, source: str, settings: TuneSettings, pool: ResourcePool, out: Path | None = None) -> Self:
        path = expanded(source)
        if path.is_dir() and not holds_bugs(source):
            raise InputError(f"Make bugs for {source} with `epic bugs`, and name their file as the tasks.")
        plan, found = TunePlan.read(source, settings), str(path.absolute()) if path.exists() else source
        return cls(TuningSource(settings, plan.name, found, plan.identity()), pool)

    @classmethod
    def recorded(cls, store: RunStore, pool: ResourcePool, **changes: Any) -> Self:
        settings = TuneSettings.recorded(store.opening("settings"))
        return cls(TuningSource(settings, **store.opening("plan")), pool)

    def estimate(self) -> dict[str, Any]:
        plan = self.plan.read()
        return TuneJob(plan, self.pool).estimate() | {"scored": len(plan.splits.test)}

    def scores(self, result: Record) -> list[TaskScore]:
        """A metric may give part of the credit for a reply, and that counts as it does in the tuning."""
        pairs = zip(super().scores(result), result["rows"], strict=True)
        return [
            replace(score, solved=row["progress"]) if "reply" in row and 0 < row["progress"] < 1 else score
            for score, row in pairs
        ]

    def check_budget(self, run: Run) -> None:
        self._tuning(run.store).check_budget(run)

    def run(self, item: str, run: Run, watcher: Watcher) -> Record:
        return self._tuning(run.store).run(item, run, watcher)

    def study_notes(self) -> list[str]:
        return ["Solved and tokens a task are the winning template's, on the test split of each seed."]

    def _tuning(self, store: RunStore) -> TuneJob:
        store.identity = self.plan.identity()
        if store.get("run", "settings") is None:
            self.plan.read().record(store)
            store.put("run", "settings", self.plan.settings.model_dump() | {"base_url": None})
        live = {name: getattr(self.plan.settings, name) for name in TuneSettings.ADJUSTABLE}
        return TuneJob.recorded(store, self.pool, **live)
