"""The job of `epic sweep`: another job's items, at many settings and seeds."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from epic.core.errors import InputError, Paused
from epic.core.notices import warn_once
from epic.experiments.sweep.cells import Cells
from epic.experiments.sweep.design import Design, Point
from epic.experiments.sweep.layout import Cell, CellOutcome, Layout, Setting, Work, outcomes
from epic.experiments.sweep.order import Order
from epic.experiments.sweep.outputs import Results
from epic.experiments.sweep.plans import Plans, search_settings, setting_key
from epic.experiments.sweep.power import Size, power
from epic.experiments.sweep.shared_sandbox import SharedSandbox
from epic.experiments.sweep.study import Study, SweepSettings
from epic.experiments.sweep.versions import restart_cells, with_recorded_settings
from epic.runs.ending import Files
from epic.runs.invocation import Invocation
from epic.runs.job import Job, Record
from epic.runs.matching import endpoint_names
from epic.runs.pool import ResourcePool
from epic.runs.run import Run, default_folder, plugin_fingerprints, public_settings, require_same
from epic.runs.settings import RunSettings
from epic.runs.watcher import Watcher
from epic.store.run import RunStore, another_run


class SweepJob(Job[Cells]):
    SETTINGS = (SweepSettings, RunSettings)

    @classmethod
    def parse(cls, invocation: Invocation) -> Study:
        study = Study.read(invocation.source).overridden(invocation.values)
        return replace(study, recorded=invocation.recorded())

    @classmethod
    def read(cls, source: str, settings: Study, pool: ResourcePool, out: Path | None = None) -> Self:
        study, plans = settings, Plans(settings.job, pool)
        study = replace(study, base=study.base | plans.kind.implied_by(study.tasks))
        design = Design(study, plans.settings_class)
        for note in design.notes():
            warn_once(note)
        _equip(pool, study.scheduler if pool.live else None)
        bound = [_bind(point, plans.read(point.tasks, point.settings), plans) for point in design.points]
        notes = (note for job in plans.materials.values() for note in job.study_notes())
        layout = Layout(
            name=study.name,
            job=study.job,
            dataset=", ".join(dict.fromkeys(job.plan.name for job in plans.materials.values())),
            design=study.design,
            seeds=study.seeds,
            columns=design.columns,
            factors=design.factors(),
            settings=bound,
            units={key: list(job.items()) for key, job in plans.materials.items()},
            notes=[*dict.fromkeys(notes), *design.notes()],
            scheduler=study.scheduler,
        )
        given = {*study.base, *study.options}
        return cls(Cells(layout, [point.settings for point in design.points], plans, given), pool, out)

    @classmethod
    def recorded(cls, store: RunStore, pool: ResourcePool, **changes: Any) -> Self:
        layout = Layout.recorded(store)
        layout = replace(layout, scheduler=changes.pop("scheduler", layout.scheduler))
        plans, points = Plans(layout.job, pool), []
        for material in layout.units:
            plans.load(store, material)
        for setting in layout.settings:
            values = dict(plans.materials[setting.material].plan.settings) | search_settings(setting.values)
            own = changes | ({"base_url": None} if values["base_url"] is None else {})
            points.append(plans.settings_class(values).recorded(values, **own))
        _equip(pool, None)
        return cls(Cells(layout, points, plans), pool)

    def continuing(self, store: RunStore, given: Collection[str]) -> Self:
        identity = self.plan.identity()
        if differing := [name for name, value in identity.items() if store.identity.get(name) != value]:
            raise another_run(store.folder, {n: (store.identity.get(n), identity[n]) for n in differing})
        if store.get("run", "study") is not None:
            recorded = self.recorded(store, self.pool).plan
            _equip(self.pool, self.plan.layout.scheduler)
            self.plan = with_recorded_settings(self.plan, recorded, store)
        self.plan.record(store)
        return self

    def restart(self, store: RunStore) -> None:
        self.plan = restart_cells(self.plan, store)

    def reopen(self, store: RunStore) -> None:
        layout, points, plans = self.plan.layout, self.plan.points, self.plan.plans
        _equip(self.pool, layout.scheduler)
        changed = []
        for setting, live in zip(layout.settings, points, strict=True):
            fingerprints = plans.job(setting.material, live).fingerprints()
            names = endpoint_names(live) if store.outdated else fingerprints
            require_same(setting.resources, {name: fingerprints[name] for name in names})
            adjusted = {k: v for k, v in _public(live, self.pool).items() if k in live.ADJUSTABLE}
            changed.append(replace(setting, values=setting.values | adjusted))
        self.plan = Cells(replace(layout, settings=changed), points, plans)
        self.plan.layout.record(store)

    def default_folder(self, identity: Mapping[str, Any]) -> Path:
        model = "several" if "model" in self.plan.layout.columns else self.plan.points[0].model
        return default_folder(self.plan.name, {**identity, "model": model})

    def fingerprints(self) -> dict[str, Any]:
        return {}  # Each setting has its own.

    def check_plugins(self, store: RunStore) -> None:
        for setting, settings in zip(self.plan.layout.settings, self.plan.points, strict=True):
            require_same(setting.resources, plugin_fingerprints(settings))

    def check_budget(self, run: Run) -> None:
        for cell in self._one_seed():
            try:
                self.plan.job(cell).check_budget(self.plan.part(cell, run))
            except InputError as error:
                raise InputError(f"{cell.setting.label}: {error}") from None

    def estimate(self) -> dict[str, Any]:
        """The range from cells that share all and pass at once, to cells that share nothing and fail."""
        each, seeds = (
            [self.plan.job(cell).estimate() for cell in self._one_seed()],
            len(self.plan.layout.seeds),
        )

        def span(unit: str) -> list[float]:
            return [max(one[unit][0] for one in each), seeds * sum(one[unit][1] for one in each)]

        return {
            "settings": len(each),
            "seeds": seeds,
            "tasks": seeds * sum(one["tasks"] for one in each),
            "tokens": span("tokens"),
            **({} if self.plan.settings.roles() else {"basis": each[0]["basis"]}),
            "usd": span("usd") if all(one["usd"] for one in each) else None,
            "power": self._power(min(one.get("scored", one["tasks"]) for one in each)),
        }

    def _power(self, tasks: int) -> dict[str, Any] | None:
        """What the study could detect with this many tasks in a cell. None if it compares nothing."""
        layout = self.plan.layout
        size = Size(len(layout.seeds), tasks, len(layout.factors), tunings=layout.job == "tune")
        if layout.design == "sobol":
            sampled = {label for level in layout.factors[0]["levels"] for label in level["settings"]}
            return power(replace(size, samples=len(sampled)))
        compared = sum(layout.reference_for(setting) is not setting for setting in layout.settings)
        return power(replace(size, comparisons=compared)) if compared else None

    def items(self) -> list[Work]:
        return [Work(cell, unit) for cell in self._distinct() for unit in self.plan.layout.units_of(cell)]

    def finished(self, store: RunStore) -> dict[Any, bool | None]:
        known = ((cell, *pair) for cell in self._distinct() for pair in outcomes(store, cell).items())
        return {Work(cell, unit): _solved(outcome) for cell, unit, outcome in known if not outcome.fault}

    def work_through(self, items: Sequence[Work], work: Callable[[Work], None], run: Run) -> Paused | None:
        def take_next(_: int) -> None:
            with order.take() as item:
                work(item)

        self._heed_adaptations(run.store)
        order = Order(self.plan.layout.seeds, items)
        workers = self.plan.settings.workers
        if self.plan.plans.kind.ONE_SEARCH:
            # A tuning waits for each batch of trials before it chooses the next, so it cannot fill a cluster.
            side_by_side = max(1, min(order.size, workers // 2)) if self.plan.layout.scheduler else 1
            self.plan.workers_each, workers = workers // side_by_side, side_by_side
        return run.work_through(range(order.size), take_next, workers, self.pool.close)

    def run(self, item: Work, run: Run, watcher: Watcher) -> Record:
        return self.plan.job(item.cell).run(item.unit, self.plan.part(item.cell, run), watcher)

    def work(self, item: Work, run: Run, watcher: Watcher) -> None:
        start = time.monotonic()
        result, outcome = self.plan.attempt(item, run, watcher)
        outcome = replace(outcome, seconds=time.monotonic() - start)
        self._heed_adaptations(run.store)
        part = run.store.within(item.cell.key)
        part.put("result", item.unit, result)
        part.put("outcome", item.unit, asdict(outcome))
        watcher.finished(str(item), _solved(outcome), _remark(outcome))

    def result(self, store: RunStore, item: Work) -> Record | None:
        return store.within(item.cell.key).get("result", item.unit)

    def summarise(self, run: Run, pause: Paused | None) -> dict[str, Any]:
        return Results(self.plan.layout, run).summary(pause)

    def files(self, run: Run) -> Files:
        return Results(self.plan.layout, run).files()

    def _one_seed(self) -> list[Cell]:
        return [Cell(setting, self.plan.layout.seeds[0]) for setting in self.plan.layout.settings]

    def _distinct(self) -> list[Cell]:
        """The cells. Two spellings of one file or address give one key, whose work is done once."""
        return list({cell.key: cell for cell in self.plan.layout.cells()}.values())

    def _heed_adaptations(self, store: RunStore) -> None:
        """Record what the endpoints refused, and refuse to vary it: the cells would differ in name alone."""
        adaptations: dict[str, str] = {}
        for model in list(self.pool.opened_models):
            known = store.get("adaptations", model.identity) or {}
            if (own := known | dict(model.adaptations)) != known:
                store.put("adaptations", model.identity, own)
            adaptations |= own
        if not store.read_only and adaptations != (store.get("run", "adaptations") or {}):
            store.put("run", "adaptations", adaptations)
        for field, instead in adaptations.items():
            varied = [name for name in self.plan.layout.columns if f"_{name}".endswith(f"_{field}")]
            if varied and instead.startswith(("not sent", "capped")):
                raise InputError(
                    f"The endpoint refused `{field}` ({instead}), so a sweep over {varied[0]} would measure "
                    "nothing. Remove it from the study, or use another model."
                )


def _equip(pool: ResourcePool, scheduler: str | None) -> None:
    """Have the pool call and test on this machine, or on the workers of a Dask scheduler."""
    pool.open_sandbox = partial(SharedSandbox, None)
    if scheduler:
        if not find_spec("distributed"):
            raise InputError("--scheduler needs Dask. In a clone of EPiC, run `pip install '.[dask]'`.")
        from epic.experiments.sweep.cluster import Cluster

        cluster = pool.shared("cluster", partial(Cluster, scheduler))
        pool.open_sandbox, pool.serve = partial(SharedSandbox, cluster.run_tests), cluster.serving


def _bind(point: Point, material: str, plans: Plans) -> Setting:
    settings = point.settings
    if not plans.pool.live:
        return Setting(point.label, point.changes, {}, material, {}, "")
    resources = plans.job(material, settings).fingerprints()
    key = setting_key(material, settings, resources)
    return Setting(point.label, point.changes, _public(settings, plans.pool), material, resources, key)


def _public(settings: RunSettings, pool: ResourcePool) -> dict[str, Any]:
    values = public_settings(settings, pool.models(settings))
    return {name: value for name, value in values.items() if name != "seed"}


def _solved(outcome: CellOutcome) -> bool | None:
    return outcome.scores[0].solved == 1 if len(outcome.scores) == 1 else None


def _remark(outcome: CellOutcome) -> str:
    if outcome.fault:
        return f"failed: {outcome.fault}"
    if len(outcome.scores) != 1:
        solved = sum(score.solved for score in outcome.scores)
        return f"{round(solved, 1):g} of {len(outcome.scores)} solved, {outcome.tokens:,} tokens"
    [score] = outcome.scores
    ending = f"error: {score.error}" if score.error else "solved" if score.solved else "unsolved"
    return f"{ending}, {outcome.tokens:,} tokens"
