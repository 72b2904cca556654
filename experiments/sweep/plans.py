"""Each cell's plan. Cells that differ only in numbers share one reading of the tasks and other files."""

from dataclasses import replace
from typing import Any

from epic.core.seeds import digest
from epic.experiments.sweep.kinds import Kind
from epic.runs.settings import RunSettings
from epic.store.run import RunStore

_COMMON_DIALS = RunSettings.ADJUSTABLE | {"model", "context", "seed", "allowance"}


def dials(settings: RunSettings) -> dict[str, Any]:
    """The settings that steer a search, and have no say in what a plan reads."""
    return {
        name: value
        for name, value in settings
        if name in _COMMON_DIALS or (name not in RunSettings.model_fields and type(value) in (int, float))
    }


class Plans:
    def __init__(self, kind: Kind) -> None:
        self.kind = kind
        self.materials: dict[str, Any] = {}
        self._read: dict[str, str] = {}

    def read(self, source: str, settings: RunSettings) -> str:
        """Return the material's key."""
        free = dials(settings)
        fixed = digest(settings.model_dump(exclude=set(free)))
        if fixed not in self._read:
            plan = self.kind.read(source, settings)
            key = digest({name: value for name, value in plan.identity().items() if name not in free})[:16]
            self._read[fixed], self.materials[key] = key, plan
        return self._read[fixed]

    def record(self, store: RunStore) -> None:
        for key, plan in self.materials.items():
            plan.record(store.within(key))
            store.within(key).put("run", "settings", plan.settings.model_dump() | {"base_url": None})

    def load(self, store: RunStore, key: str) -> None:
        if key not in self.materials:
            self.materials[key] = self.kind.recorded(store.within(key))

    def plan(self, material: str, settings: RunSettings, seed: int = 0) -> Any:
        plan = self.materials[material]
        return replace(plan, settings=plan.settings.model_copy(update=dials(settings) | {"seed": seed}))
