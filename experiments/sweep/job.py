"""Starts, resumes and replays studies."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from epic.core.errors import InputError, Paused
from epic.core.notices import warn_once
from epic.core.seeds import digest
from epic.experiments.sweep.design import Design, Point
from epic.experiments.sweep.kinds import KINDS
from epic.experiments.sweep.layout import Layout, Setting
from epic.experiments.sweep.models import Models, equipment
from epic.experiments.sweep.outputs import Results
from epic.experiments.sweep.plans import Plans, dials
from epic.experiments.sweep.sandbox_pool import SandboxPool
from epic.experiments.sweep.session import Session, unsettled
from epic.experiments.sweep.study import Study
from epic.runs.ending import Ended, begin_run, end_replay, end_run
from epic.runs.run import Run, default_folder, identities, live_run, public_settings
from epic.runs.settings import MAIN, RunSettings
from epic.runs.watcher import Watcher
from epic.store.run import RunStore


def start(study: Study, out: Path | None, watcher: Watcher, scheduler: str | None = None) -> Ended:
    """Run the study. Cells that `out` already holds are not run again."""
    design, plans, materials = _read(study)
    with equipment(scheduler) as (models, sandboxes):
        settings = [_bind(*pair, plans, models) for pair in zip(design.points, materials, strict=True)]
        notes = (note for plan in plans.materials.values() for note in plans.kind.notes(plan))
        layout = Layout(
            name=study.name,
            job=study.job,
            dataset=plans.materials[materials[0]].name,
            design=study.design,
            seeds=study.seeds,
            columns=design.columns,
            factors=design.factors(),
            settings=settings,
            units={key: list(plans.kind.units(plan)) for key, plan in plans.materials.items()},
            notes=[*dict.fromkeys(notes), *design.notes()],
            scheduler=scheduler,
        )
        identity = {"job": "sweep", "study of": study.job, "tasks": layout.dataset}
        model = "several" if "model" in layout.columns else design.points[0].settings.model
        with begin_run(out or default_folder(study.name, identity | {"model": model}), identity) as store:
            plans.record(store)
            return _carry_on(
                layout, [point.settings for point in design.points], plans, store, models, sandboxes, watcher
            )


def resume(store: RunStore, changes: dict[str, Any], watcher: Watcher) -> Ended:
    layout, changes = Layout.recorded(store), dict(changes)
    layout = replace(layout, scheduler=changes.pop("scheduler", layout.scheduler))
    settings = _settings(layout, changes)
    if next(unsettled(layout, store), None) is None:
        return _close(layout, Run(store), None)
    plans = _recorded_plans(layout, store)
    with equipment(layout.scheduler) as (models, sandboxes):
        for setting, live in zip(layout.settings, settings, strict=True):
            now = _resources(live, setting.material, plans, models)
            for name, was in setting.resources.items():
                if was != now[name]:
                    raise InputError(
                        f"The run was made with {name} {was}, and cannot go on with {now[name]}."
                    )
        values = [_public(live, models) for live in settings]
        changed = [replace(setting, values=new) for setting, new in zip(layout.settings, values, strict=True)]
        return _carry_on(
            replace(layout, settings=changed), settings, plans, store, models, sandboxes, watcher
        )


def replay(store: RunStore, out: Path | None) -> Ended:
    """Search again in every cell on the recorded replies, and check every result."""
    layout, run = Layout.recorded(store), Run(store)
    if left := sum(1 for _ in unsettled(layout, store)):
        raise InputError(
            f"{left} of the study's tasks are unfinished. Use `epic resume {store.folder}` first."
        )
    session = Session(layout, _settings(layout, {}), _recorded_plans(layout, store), run, None)
    if differences := session.differences():
        raise InputError(f"The replay differs from the record in {'; '.join(differences)}.")
    results = Results(layout, run)
    return end_replay(store.folder, out, results.summary(None), results.files())


def estimate(study: Study) -> dict[str, Any]:
    """From cells that share all and pass at once, to cells that share nothing and go the whole way."""
    design, plans, materials = _read(study)
    with closing(Models(check=False)) as models, closing(SandboxPool()) as sandboxes:
        each = [
            plans.kind.estimate(plans.plan(material, point.settings), models.get(point.settings), sandboxes)
            for point, material in zip(design.points, materials, strict=True)
        ]
    seeds = len(study.seeds)

    def span(unit: str) -> list[float]:
        return [max(one[unit][0] for one in each), seeds * sum(one[unit][1] for one in each)]

    return {
        "settings": len(each),
        "seeds": seeds,
        "tasks": seeds * sum(one["tasks"] for one in each),
        "tokens": span("tokens"),
        "usd": span("usd") if all(one["usd"] for one in each) else None,
    }


def _read(study: Study) -> tuple[Design, Plans, list[str]]:
    plans = Plans(KINDS[study.job])
    design = Design(study, plans.kind.settings)
    for note in design.notes():
        warn_once(note)
    return design, plans, [plans.read(study.tasks, point.settings) for point in design.points]


def _bind(point: Point, material: str, plans: Plans, models: Models) -> Setting:
    settings = point.settings
    resources = _resources(settings, material, plans, models)
    decisive = {name: value for name, value in dials(settings).items() if name not in settings.ADJUSTABLE}
    key = digest(material, decisive, resources)[:16]
    return Setting(point.label, point.changes, _public(settings, models), material, resources, key)


def _resources(settings: RunSettings, material: str, plans: Plans, models: Models) -> dict[str, Any]:
    models.budgets(settings)  # A missing price is named before any model is opened.
    own = plans.kind.resources(plans.plan(material, settings), models.get(settings))
    return own | identities(models.helpers(settings))


def _public(settings: RunSettings, models: Models) -> dict[str, Any]:
    values = public_settings(settings, {MAIN: models.get(settings), **models.helpers(settings)})
    return {name: value for name, value in values.items() if name != "seed"}


def _settings(layout: Layout, changes: dict[str, Any]) -> list[RunSettings]:
    def changed(values: dict[str, Any]) -> dict[str, Any]:
        return values | changes | ({"base_url": None} if values["base_url"] is None else {})

    return [KINDS[layout.job].settings.parse(changed(setting.values)) for setting in layout.settings]


def _recorded_plans(layout: Layout, store: RunStore) -> Plans:
    plans = Plans(KINDS[layout.job])
    for material in layout.units:
        plans.load(store, material)
    return plans


def _carry_on(
    layout: Layout,
    settings: Sequence[RunSettings],
    plans: Plans,
    store: RunStore,
    models: Models,
    sandboxes: SandboxPool,
    watcher: Watcher,
) -> Ended:
    # If any model has no price, the study has none.
    lead = min(settings, key=lambda one: models.budgets(one)[MAIN].price is not None)
    layout.record(store)
    with live_run(store, models.get(lead), lead, models.helpers(lead)) as run:
        return _close(layout, run, Session(layout, settings, plans, run, models).carry_on(sandboxes, watcher))


def _close(layout: Layout, run: Run, pause: Paused | None) -> Ended:
    results = Results(layout, run)
    return end_run(run.store, results.summary(pause), results.files(), pause)
