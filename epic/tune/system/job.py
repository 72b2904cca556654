"""Runs the tuning of a user's system: as a recorded job, or in memory alone."""

import inspect
import json
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from epic.core.errors import Paused
from epic.core.notices import warn_once
from epic.core.seeds import digest
from epic.models.gateway import Gateway
from epic.operators.reflecting import Reflector
from epic.runs import runner
from epic.runs.ending import Files, require_free
from epic.runs.invocation import Invocation
from epic.runs.job import FirstCalls, Job, Record
from epic.runs.operators import Memo, unrecorded
from epic.runs.pool import ResourcePool
from epic.runs.run import Run, require_same
from epic.runs.watcher import Watcher
from epic.store.database import Database
from epic.store.ledger import RunLedger
from epic.store.run import FILE_NAME, RunStore
from epic.store.schema import RUN
from epic.tune.job import TUNING, TuneJob, recorded_in
from epic.tune.plan import TunePlan
from epic.tune.system.calling import Caller, Result
from epic.tune.system.evaluator import TRIAL, SystemEvaluator
from epic.tune.system.plan import System
from epic.tune.trials import Trials
from epic.tune.tuner import Tuner

_BEST = "best.json"


@dataclass(frozen=True)
class Optimized:
    """What `epic.optimize` found."""

    best: dict[str, Any]
    """The parts to use. They are the given ones, unless held-out items showed others to be better."""
    improved: bool
    """Whether `best` differs from the given parts."""
    summary: dict[str, Any]
    """The fields of a tuning's summary.json, such as `test` and `effects`."""

    def __repr__(self) -> str:
        return f"Optimized(best={self.best!r}, improved={self.improved})"


def optimize_system(system: System, out: Path | None) -> Optimized:
    """Tune the system, and record the run in `out` if that is given. A run that `out` holds goes on."""
    with ResourcePool() as pool:
        if out:
            job = SystemJob(TunePlan(system.settings, system, system.splits), pool, out)
            summary = runner.start_job(job, Invocation(system.name), Watcher()).whole()
        else:
            with _unrecorded_gateway(system, pool) as gateway:
                summary = _tune(system, gateway, unrecorded)
                summary |= asdict(gateway.totals()) if gateway else {}
            summary.pop("rows", None)
    return Optimized(system.parts.values(summary["best"]), summary["improved"], summary)


class SystemJob(TuneJob):
    """A tuning that can go on only in a process that has the user's function."""

    @property
    def system(self) -> System:
        assert isinstance(self.plan.job, System)
        return self.plan.job

    @property
    def first_calls(self) -> FirstCalls:
        return FirstCalls()

    def fingerprints(self) -> dict[str, Any]:
        """A user's text is never reworded by embedding, so the word data plays no part."""
        return Job.fingerprints(self)

    def check_budget(self, run: Run) -> None:
        return

    def check_folder(self, folder: Path, *, apply: bool) -> None:
        require_free(folder, _BEST)

    def continuing(self, store: RunStore, given: Collection[str]) -> Self:
        require_same(store.identity, self.system.identity() | {"job": "tune"})
        return self

    def work_through(self, items: Sequence[Any], work: Callable[[Any], None], run: Run) -> Paused | None:
        """Stay in the caller's thread, to which the user's function may be bound."""
        self._warn_of_another_function(run.store)
        try:
            with run.timed():
                for item in items:
                    work(item)
        except KeyboardInterrupt:
            return Paused("interrupted", "Interrupted.")
        except Paused as pause:
            return pause
        return None

    def run(self, item: str, run: Run, watcher: Watcher) -> Record:
        settings = self.system.settings
        gateway = None if settings.without_model else run.gateway_for(settings.reflecting_role)
        reported = sum(Result(*one).tokens or 0 for _, one in run.store.items(TRIAL))
        return _tune(self.system, gateway, run.store.memo, reported, run.store)

    def files(self, run: Run) -> Files:
        found = self.result(run.store, TUNING)
        best = {_BEST: [json.dumps(found["best"], indent=2, ensure_ascii=False) + "\n"]} if found else {}
        return {**super().files(run), **best}

    def _warn_of_another_function(self, store: RunStore) -> None:
        checksum = ""
        with suppress(OSError, TypeError):  # Its source cannot always be read.
            checksum = digest(inspect.getsource(self.system.evaluate))
        if store.memo("run", "function", lambda: checksum) != checksum and store.keys(TRIAL):
            warn_once(
                f"evaluate has changed since the run in {store.folder} began, and its recorded scores stay. "
                "If the change affects scores, give another `out`."
            )


class _BudgetedTrials(Trials):
    """The gateway's budget knows nothing of the function's tokens, so a reflection checks them first."""

    evaluator: SystemEvaluator

    def limit_reflection(self) -> None:
        self.evaluator.require_budget()
        super().limit_reflection()


def _tune(
    system: System, gateway: Gateway | None, memo: Memo, reported: int = 0, store: RunStore | None = None
) -> Record:
    settings = system.settings
    reflection = gateway.account("rewrites") if gateway else None
    with closing(Caller(system.evaluate, settings.workers)) as caller:
        evaluator = SystemEvaluator(system, caller, memo, gateway, reported)
        fitness = settings.plugins()["fitness"]
        tuner = Tuner(
            _BudgetedTrials(evaluator, fitness, reflection=reflection, counts_trials=not settings.allowance),
            system.splits,
            settings,
            settings.allowance or settings.trials or 0,
            Reflector.of(reflection) if reflection else None,
            cross_validates=system.cross_validates,
        )
        tuner = recorded_in(store, tuner, Watcher()) if store else tuner
        outcome = tuner.run()
    return outcome | {
        "best": system.parts.described(tuner.chosen[0]),
        "splits": {name: len(getattr(system.splits, name)) for name in ("training", "validation", "test")},
        "trials": len(tuner.trials.known),
        "reported_tokens": evaluator.reported,
    }


@contextmanager
def _unrecorded_gateway(system: System, pool: ResourcePool) -> Iterator[Gateway | None]:
    """Yield the way to the reflecting model, with a ledger in memory and no cache. Choices need none."""
    settings = system.settings
    if settings.without_model:
        yield None
        return
    role = settings.reflecting_role
    with closing(Database(Path(FILE_NAME), RUN, in_memory=True)) as database:
        yield Gateway(pool.model(settings.roles()[role]), RunLedger(database), None, settings.budgets()[role])
