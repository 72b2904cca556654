"""Sweeps of `tune`. A cell is one whole tuning, and its seed also decides the splits."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from epic.core.calls import Model
from epic.core.errors import InputError
from epic.core.home import expanded
from epic.experiments.sweep.layout import CellOutcome, Done, TaskScore
from epic.experiments.sweep.sandbox_pool import SandboxPool
from epic.runs.run import Run
from epic.runs.watcher import Watcher
from epic.store.run import RunStore
from epic.tune import costs, job
from epic.tune.plan import TunePlan
from epic.tune.settings import TuneSettings
from epic.tune.sources import holds_bugs
from epic.tune.trials import Trials
from epic.tune.workload import Workload


@dataclass(frozen=True)
class TuningSource:
    """What the tunings read. Each records its own plan when it begins."""

    settings: TuneSettings
    name: str
    path: str
    seen: dict[str, Any]
    """The identity of the plan that was read when the study was checked."""

    def identity(self) -> dict[str, Any]:
        return self.seen

    def record(self, store: RunStore) -> None:
        store.put("run", "plan", {"name": self.name, "path": self.path, "seen": self.seen})

    def read(self) -> TunePlan:
        plan = TunePlan.read(self.path, TuneSettings.parse(self.settings.model_dump(exclude_defaults=True)))
        for name, now in plan.identity().items():
            if name.endswith("checksum") and name != "splits checksum" and now != self.seen[name]:
                raise InputError(f"The {name} has changed since the study began. Give its command again.")
        return plan


class Tune:
    settings = TuneSettings
    side_by_side = False

    def read(self, source: str, settings: TuneSettings) -> TuningSource:
        path = expanded(source)
        if path.is_dir() and not holds_bugs(source):
            raise InputError(f"Make bugs for {source} with `epic bugs`, and name their file as the tasks.")
        plan = TunePlan.read(source, settings)
        return TuningSource(
            settings, plan.job.name, str(path.absolute()) if path.exists() else source, plan.identity()
        )

    def recorded(self, store: RunStore) -> TuningSource:
        return TuningSource(
            TuneSettings.parse(store.get("run", "settings") or {}), **store.get("run", "plan") or {}
        )

    def units(self, plan: TuningSource) -> list[str]:
        return ["tuning"]

    def notes(self, plan: TuningSource) -> list[str]:
        return ["Solved and tokens a task are the winning template's, on the test split of each seed."]

    def resources(self, plan: TuningSource, model: Model) -> dict[str, Any]:
        return job.resources(plan.settings, model)

    def estimate(self, plan: TuningSource, model: Model, sandboxes: SandboxPool) -> dict[str, Any]:
        return costs.estimate(plan.read(), model)

    def check_budget(self, plan: TuningSource, model: Model, run: Run, sandboxes: SandboxPool) -> None:
        if plan.settings.allowance or plan.settings.budget().capped:
            with _opened(plan, run, sandboxes) as (tuning, workload, _):
                costs.check_budget(tuning, workload, model, run.gateway)

    def work(self, plan: TuningSource, unit: str, run: Run, sandboxes: SandboxPool, watcher: Watcher) -> Done:
        with _opened(plan, run, sandboxes) as (tuning, workload, abort):
            trials = Trials(workload, run, tuning.settings, abort)
            found = job.course_of(tuning, trials, run.store, watcher).run()
        scores = [
            TaskScore(row["task_id"], row["solved"], row["tokens"], row["error"], _default(row["default"]))
            for row in found["rows"]
        ]
        totals = run.gateway.totals()
        return found, CellOutcome(scores, totals.calls, totals.tokens)


@contextmanager
def _opened(
    source: TuningSource, run: Run, sandboxes: SandboxPool
) -> Iterator[tuple[TunePlan, Workload, Callable[[], None]]]:
    store = run.store
    store.identity = source.identity()
    if store.get("run", "settings") is None:
        source.read().record(store)
        store.put("run", "settings", source.settings.model_dump() | {"base_url": None})
    plan = TunePlan.recorded(store, workers=source.settings.workers)
    with plan.workload(run.gateway.account("traits"), store) as (workload, abort), sandboxes.aborting(abort):
        yield plan, workload, abort


def _default(trial: dict[str, Any]) -> dict[str, int]:
    return {"default_solved": int(trial["solved"]), "default_tokens": trial["tokens"]}
