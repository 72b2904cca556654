"""Starts, resumes, replays and estimates any job."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from epic.core.errors import HarnessError, InputError, Paused, unknown_name
from epic.core.notices import warn_once
from epic.core.redaction import restores
from epic.core.seeds import digest
from epic.runs.ending import Ended, end_replay, end_run, holds_run, require_free
from epic.runs.invocation import Invocation
from epic.runs.job import Job, job_named
from epic.runs.pool import ResourcePool
from epic.runs.run import Run, live_run, require_same
from epic.runs.watcher import Watcher
from epic.store.run import RunStore


@contextmanager
def opened(kind: type[Job[Any]], invocation: Invocation, *, live: bool) -> Iterator[Job[Any]]:
    """Read the command's input and yield its job, whose resources close after the block.

    `live` is false for a dry run, in which the model need not be reachable.
    """
    kind = kind.choose(invocation.values)
    settings = kind.parse(invocation)
    with ResourcePool(live=live) as pool:
        yield kind.read(invocation.source, settings, pool, invocation.out)


def estimate(kind: type[Job[Any]], invocation: Invocation) -> dict[str, Any]:
    """Return a dry run's estimate of the job's tasks, tokens and dollars. No model is called."""
    kind = kind.choose(invocation.values)
    settings = kind.parse(invocation)
    with ResourcePool(live=False) as pool:
        return kind.dry_run(invocation.source, settings, pool, invocation.out)


def start(kind: type[Job[Any]], invocation: Invocation, watcher: Watcher) -> Ended:
    """Run a job, or continue it if its folder already holds this very run.

    Args:
        kind: The job's class.
        invocation: The command's input, settings and folder.
        watcher: Is told of progress.

    Returns:
        The run's folder and summary, and the pause if it did not finish.
    """
    with opened(kind, invocation, live=True) as job:
        return start_job(job, invocation, watcher)


def start_job(job: Job[Any], invocation: Invocation, watcher: Watcher) -> Ended:
    """As `start`, for a job that has its input already."""
    identity = job.plan.identity() | job.fingerprints()
    folder = job.out or job.default_folder(identity)
    job.check_folder(folder, apply=invocation.apply)
    require_free(folder)
    if not holds_run(folder):
        _ = job.first_calls  # Refuse too small an allowance now, before it is in the run's identity.
    with RunStore.start(folder, identity) as store:
        if store.one_version:
            job.plan.record(store)
        else:
            given = [name for name, value in invocation.values.items() if value is not None]
            job = job.continuing(store, given)
            _restart_if_outdated(job, store)
        ended = _carry_on(job, store, watcher)
        return job.apply(ended, store) if invocation.apply and not ended.pause else ended


def resume(folder: Path, changes: Mapping[str, Any], watcher: Watcher) -> Ended:
    """Continue the run in `folder`, or restore its files if it is finished. Returns as `start` does.

    `changes` are new values for settings that do not affect results, such as the budget.
    """
    with RunStore.open(folder) as store, ResourcePool() as pool:
        job = _recorded(store, pool, changes)
        if not _unfinished(job, job.finished(store)):
            return _end(job, Run(store), None)
        if not store.outdated:
            require_same(store.identity, job.fingerprints())
        job.reopen(store)
        _restart_if_outdated(job, store)
        return _carry_on(job, store, watcher)


def replay(folder: Path, out: Path | None) -> Ended:
    """Run the searches again from the record, with no model, and check that every result is the same.

    A run from another version of the search cannot be checked, so only its files are written.

    Args:
        folder: A finished run.
        out: Where to write the result files. Without it, those that the run has lost are restored.

    Raises:
        InputError: The run is unfinished, or a result differs.
    """
    differences: list[str] = []

    def check(item: Any) -> None:
        again, recorded = job.run(item, run, Watcher()), job.result(store, item) or {}
        fields = [name for name, value in recorded.items() if digest(again.get(name)) != digest(value)]
        if fields:
            differences.append(f"{item} ({', '.join(fields)})")

    with RunStore.open(folder, read_only=True) as store, ResourcePool() as pool:
        job, run = _recorded(store, pool, {}), Run(store)
        left = _unfinished(job, job.finished(store))
        if left:
            raise InputError(
                f"{len(left)} of the run's tasks are unfinished. Use `epic resume {folder}` first."
            )
        if not store.one_version:
            return end_replay(folder, out, job.summarise(run, None), job.files(run))
        job.check_plugins(store)
        if pause := job.work_through(job.items(), check, run):
            raise pause
        if differences:
            raise InputError(f"The replay differs from the record in {'; '.join(sorted(differences))}.")
        return replace(end_replay(folder, out, job.summarise(run, None), job.files(run)), checked=True)


def _recorded(store: RunStore, pool: ResourcePool, changes: Mapping[str, Any]) -> Job[Any]:
    kind = job_named(str(store.identity.get("job")))
    adjustable = sorted({name for settings in kind.SETTINGS for name in settings.ADJUSTABLE})
    secret = {name for settings in kind.SETTINGS for name, one in settings.OPTIONS.items() if one.secret}
    for name in changes.keys() - adjustable:
        if name in secret and restores(changes[name], store.opening("settings").get(name)):
            continue
        if any(name in settings.OPTIONS for settings in kind.SETTINGS):
            raise InputError(f"{name} cannot change when a run resumes. These can: {', '.join(adjustable)}.")
        raise InputError(f"This run cannot resume with {name}. {unknown_name(name, adjustable)}")
    return kind.choose(store.opening("settings")).recorded(store, pool, **changes)


def _unfinished(job: Job[Any], finished: Mapping[Any, object]) -> list[Any]:
    return [item for item in job.items() if item not in finished]


def _restart_if_outdated(job: Job[Any], store: RunStore) -> None:
    if store.outdated and _unfinished(job, job.finished(store)):
        job.restart(store)
        warn_once(
            f"Another release of EPiC began the run in {store.folder}. Its finished results stay, and the "
            "rest starts again with this release's search. No reply that the run has is paid for again."
        )


def _carry_on(job: Job[Any], store: RunStore, watcher: Watcher) -> Ended:
    faults: list[HarnessError] = []

    def work(item: Any) -> None:
        try:
            job.work(item, run, watcher)
        except HarnessError as fault:  # The sandbox failed and not the model, so the item stays unfinished.
            faults.append(fault)
            watcher.finished(str(item), None, f"no result: {fault}")

    with live_run(store, job.plan.settings, job.pool.models(job.plan.settings)) as run:
        if store.one_version and not run.gateway.totals().calls:
            job.check_budget(run)
        finished, tasks = job.finished(store), 0 if job.ONE_SEARCH else len(job.items())
        watcher.started(store.folder, tasks, list(finished.values()), run.gateway.live_totals)
        pause = job.work_through(_unfinished(job, finished), work, run)
        if faults and not pause:
            pause = Paused("sandbox", f"The sandbox failed, and left {len(faults)} unfinished. {faults[0]}")
        return _end(job, run, pause)


def _end(job: Job[Any], run: Run, pause: Paused | None) -> Ended:
    return end_run(run.store, job.summarise(run, pause), job.files(run), pause)
