"""Continues a study that another version of the search began."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from epic.experiments.sweep.cells import Cells
from epic.experiments.sweep.layout import Cell, Setting, outcomes
from epic.experiments.sweep.tuning import TuningSource
from epic.runs.matching import TEMPLATE_CHECKSUMS, RecordedChoices, carried_over
from epic.runs.settings import RunSettings
from epic.store.run import RunStore


def with_recorded_settings(wanted: Cells, recorded: Cells, store: RunStore) -> Cells:
    """Return the study that a command asks for, with the recorded form of each setting that the run has.

    A setting's key is a checksum, which differs between versions. So settings are matched by their labels,
    by what the user chose, and by their inputs.
    """
    defaults = store.get("run", "original defaults") or {}
    layout, plans = wanted.layout, wanted.plans
    matches = _matches(wanted, recorded, wanted.given, defaults)
    if len(matches) == len(layout.settings) == len(recorded.layout.settings):
        layout = replace(layout, factors=recorded.layout.factors)
    else:  # The factors' levels are named after today's defaults, so an older default cannot stand in.
        matches = _matches(wanted, recorded, {*wanted.given, *layout.columns}, defaults)
    settings, points = list(layout.settings), list(wanted.points)
    for place, (old, old_point) in matches.items():
        live = carried_over(plans.job(settings[place].material, points[place]).plan.settings)
        job = recorded.plans.materials[old.material]
        plan = replace(job.plan, settings=job.plan.settings.model_copy(update=live))
        plans.materials[old.material] = replace(job, plan=plan)
        adjusted = {name: settings[place].values[name] for name in old_point.ADJUSTABLE}
        settings[place] = replace(old, values=old.values | adjusted)
        points[place] = old_point.model_copy(update=live)
    all_units = layout.units | recorded.layout.units
    units = {setting.material: all_units[setting.material] for setting in settings}
    plans.materials = {key: plans.materials[key] for key in units}
    return Cells(replace(layout, settings=settings, units=units), points, plans)


def _matches(
    wanted: Cells, recorded: Cells, given: Collection[str], defaults: Mapping[str, list[Any]]
) -> dict[int, tuple[Setting, RunSettings]]:
    """The recorded setting for each of the wanted ones that has one, by the wanted one's place."""
    pairs = zip(recorded.layout.settings, recorded.points, strict=True)
    by_label = {setting.label: (setting, point) for setting, point in pairs}
    matches = {}
    for place, (setting, point) in enumerate(zip(wanted.layout.settings, wanted.points, strict=True)):
        if setting.label not in by_label:
            continue
        old, old_point = by_label[setting.label]
        was = recorded.plans.job(old.material, old_point).plan
        now = wanted.plans.job(setting.material, point).plan
        choices = RecordedChoices(was.settings, was.identity(), old.values | old.resources, defaults)
        identity = now.identity() | setting.resources
        differences = choices.other_settings(now.settings, identity, {*given, *setting.changes})
        if not differences and not choices.other_inputs(now.settings, identity):
            matches[place] = (old, old_point)
    return matches


def restart_cells(study: Cells, store: RunStore) -> Cells:
    """Set aside the unfinished work of an outdated study's cells, and return the study to go on with."""
    layout, plans, parts = study.layout, study.plans, store.parts()
    for key, job in plans.materials.items():
        if isinstance(job.plan, TuningSource):  # Tunings read their templates again, in today's way.
            seen = {name: value for name, value in job.plan.seen.items() if name not in TEMPLATE_CHECKSUMS}
            plans.materials[key] = replace(job, plan=replace(job.plan, seen=seen))
    settings = [
        replace(setting, resources=plans.job(setting.material, point).fingerprints())
        for setting, point in zip(layout.settings, study.points, strict=True)
    ]
    study = Cells(replace(layout, settings=settings), study.points, plans)
    with store.restarting(study.identity()):
        for setting in {setting.key: setting for setting in settings}.values():
            # The run may hold cells of seeds that this command leaves out.
            for part in (part for part in parts if part.startswith(f"{setting.key}-")):
                cell = Cell(setting, int(part.removeprefix(f"{setting.key}-")))
                finished = [unit for unit, outcome in outcomes(store, cell).items() if not outcome.fault]
                unfinished = [unit for unit in layout.units_of(cell) if unit not in finished]
                store.within(part).set_aside(unfinished if finished else None)
        study.record(store)
    return study
