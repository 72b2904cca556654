"""Starts, resumes and replays tunings."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from epic.core.calls import Model
from epic.core.errors import InputError, Paused
from epic.operators.words.mutator import WordMutator
from epic.runs.ending import Ended, begin_run, end_replay, end_run
from epic.runs.run import Run, checked_model, default_folder, live_run, require_same
from epic.runs.watcher import Watcher
from epic.runs.words import recorded_rewording
from epic.store.run import RunStore
from epic.tune.costs import check_budget
from epic.tune.outputs import outcome, output_files, summarise
from epic.tune.plan import TunePlan
from epic.tune.settings import TuneSettings
from epic.tune.sources import with_bugs
from epic.tune.trials import Trials
from epic.tune.tuner import Tuner

Method = Callable[[Tuner], dict[str, Any]]


def start(
    source: str, out: Path | None, settings: TuneSettings, watcher: Watcher, method: Method = Tuner.run
) -> Ended:
    """Run the job. If `out` already holds this very run, continue it. Benchmarks pass a rival `method`."""
    settings.budget()
    with checked_model(settings) as model:
        data = resources(settings, model)
        source, out = with_bugs(source, out, settings)
        plan = TunePlan.read(source, settings)
        if settings.allowance:  # A folder that had begun would refuse a larger one.
            with plan.workload(model, None) as (workload, _):
                check_budget(plan, workload, model, None)
        identity = plan.identity() | data
        with begin_run(
            out or default_folder(f"{Path(plan.job.name).stem}-tune", identity), identity
        ) as store:
            plan.record(store)
            return _carry_on(plan, store, model, watcher, method)


def resume(store: RunStore, changes: dict[str, Any], watcher: Watcher) -> Ended:
    plan = TunePlan.recorded(store, **changes)
    if outcome(store):
        return _close(plan, Run(store), None)
    with checked_model(plan.settings) as model:
        require_same(store, resources(plan.settings, model))
        return _carry_on(plan, store, model, watcher, Tuner.run)


def replay(store: RunStore, out: Path | None) -> Ended:
    """Search again on the recorded replies and verdicts, and check every trial and the outcome."""
    plan, run = TunePlan.recorded(store), Run(store)
    if (recorded := outcome(store)) is None:
        raise InputError(f"The tuning is unfinished. Use `epic resume {store.folder}` first.")
    with plan.workload(run.gateway.account("traits"), store) as (workload, abort):
        again = course_of(plan, Trials(workload, run, plan.settings, abort), store, Watcher()).run()
    if fields := [name for name, value in json.loads(json.dumps(again)).items() if recorded[name] != value]:
        raise InputError(f"The replay differs from the record in {', '.join(fields)}.")
    return end_replay(store.folder, out, summarise(plan, run, None), output_files(store))


def resources(settings: TuneSettings, model: Model) -> dict[str, Any]:
    return {
        "model identity": model.identity,
        "word data": WordMutator(settings.mutation_probability).sources(),
    }


def _carry_on(plan: TunePlan, store: RunStore, model: Model, watcher: Watcher, method: Method) -> Ended:
    with live_run(store, model, plan.settings) as run:
        if outcome(store):
            return _close(plan, run, None)
        with plan.workload(run.gateway.account("traits"), store) as (workload, abort):
            if not run.gateway.totals().calls:
                check_budget(plan, workload, model, run.gateway)
            watcher.started(store.folder, 0, [], run.gateway.totals)
            tuner = course_of(plan, Trials(workload, run, plan.settings, abort), store, watcher)

            def work(tuner: Tuner) -> None:
                store.put("run", "outcome", method(tuner))

            return _close(plan, run, run.work_through([tuner], work, 1, abort))


def course_of(plan: TunePlan, trials: Trials, store: RunStore, watcher: Watcher) -> Tuner:
    reword = recorded_rewording(WordMutator(plan.settings.mutation_probability), store)
    return Tuner(trials, plan.splits, reword, store, partial(watcher.noted, ""))


def _close(plan: TunePlan, run: Run, pause: Paused | None) -> Ended:
    return end_run(run.store, summarise(plan, run, pause), output_files(run.store), pause)
