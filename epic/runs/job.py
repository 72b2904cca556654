"""What the runner needs of a job: solve, repair, repair from a report, tune, eval or sweep."""

import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, Self, TypeVar

from epic.core.calls import Model, Request, Usage
from epic.core.errors import InputError, Paused
from epic.core.settings import Settings
from epic.runs.ending import Ended, Files
from epic.runs.invocation import Invocation
from epic.runs.matching import RecordedChoices, carried_over, endpoint_names
from epic.runs.pool import ResourcePool
from epic.runs.run import Run, plugin_fingerprints, public_settings, require_same
from epic.runs.settings import RunSettings
from epic.runs.watcher import Watcher
from epic.store.run import RunStore, another_run

Record = dict[str, Any]
"""An item's result, as a run stores it."""
_JOBS = {
    "solve": "epic.solve.job:SolveJob",
    "repair": "epic.repair.job:RepairJob",
    "tune": "epic.tune.job:TuneJob",
    "eval": "epic.tune.evaluation.job:EvalJob",
    "sweep": "epic.experiments.sweep.job:SweepJob",
}


class Plan(Protocol):
    """All that a job works from: its settings, and what it read. A run records it, for resume and replay."""

    @property
    def name(self) -> str:
        """The name of the dataset, project or prompt."""

    @property
    def settings(self) -> RunSettings:
        """The job's checked settings."""

    def identity(self) -> dict[str, Any]:
        """The settings and checksums that decide the results."""

    def record(self, store: RunStore) -> None:
        """Store the plan, so that the run needs no input file later."""


P = TypeVar("P", bound=Plan)


class FirstCalls(NamedTuple):
    """What a budget must cover for a run to begin."""

    requests: Sequence[Request] = ()
    then: Sequence[Usage] = ()
    """The least that the calls after those will use."""


@dataclass(frozen=True, slots=True)
class TaskScore:
    """How one task ended, in the terms that a study compares."""

    task_id: str
    solved: float
    """True or false, or the part of the credit that a metric gave."""
    tokens: int
    error: str = ""
    counts: dict[str, int] = field(default_factory=dict)
    """The job's other measures."""

    @property
    def cut_short(self) -> bool:
        """Whether an error or a refusal ended the search early."""
        return bool(self.error or self.counts.get("refused"))


@dataclass
class Job(ABC, Generic[P]):
    """A list of items, how to run one, and how to sum up. `epic.runs.runner` does the rest."""

    plan: P
    pool: ResourcePool
    out: Path | None = None
    """The run's folder, if one was chosen."""

    SETTINGS: ClassVar[tuple[type[Settings], ...]]
    """What the job's command offers. The first is the job's own."""
    ONE_SEARCH: ClassVar = False
    """The job is one long search, which keeps all the workers busy by itself."""

    @classmethod
    def choose(cls, values: Mapping[str, Any]) -> "type[Job[Any]]":
        """Return the class of job that these settings ask for. One command may lead to several."""
        return cls

    @classmethod
    def implied_by(cls, source: str) -> dict[str, Any]:
        """Return the settings that follow from the kind of source, and that no option gives."""
        return {}

    @classmethod
    def parse(cls, invocation: Invocation) -> Any:
        """Return the checked settings that `read` takes."""
        values = {**invocation.values, **cls.implied_by(invocation.source)}
        return replace(invocation, values=values).settings(cls.SETTINGS[0])

    @classmethod
    @abstractmethod
    def read(cls, source: str, settings: Any, pool: ResourcePool, out: Path | None = None) -> Self:
        """Read the user's input and return the job. Raises InputError for whatever would spoil the run.

        Args:
            source: The command's argument, such as a dataset's name or a path.
            settings: What `parse` returned.
            pool: Opens the models, the sandbox and copies of projects.
            out: The run's folder, if one was chosen.
        """

    @classmethod
    @abstractmethod
    def recorded(cls, store: RunStore, pool: ResourcePool, **changes: Any) -> Self:
        """Rebuild the job from its run in `store`. `changes` replace recorded settings."""

    @abstractmethod
    def items(self) -> Sequence[Any]:
        """Return the pieces of work, such as the tasks' ids. Each gets one result."""

    @abstractmethod
    def run(self, item: Any, run: Run, watcher: Watcher) -> Record:
        """Search for one item's result and return it. On a read-only store, the record gives every answer."""

    @classmethod
    def dry_run(cls, source: str, settings: Any, pool: ResourcePool, out: Path | None) -> dict[str, Any]:
        """Return the job's estimate. A job whose input is slow to prepare may estimate without it."""
        return cls.read(source, settings, pool, out).estimate()

    @abstractmethod
    def estimate(self) -> dict[str, Any]:
        """For a dry run: the number of `tasks`, and a range each for `tokens` and `usd`."""

    @abstractmethod
    def default_folder(self, identity: Mapping[str, Any]) -> Path:
        """Return the folder for a run with this identity, for a command without --out."""

    @property
    def model(self) -> Model:
        """The main model, which is opened on first use."""
        return self.pool.model(self.plan.settings)

    def fingerprints(self) -> dict[str, Any]:
        """Return the identities of what affects results but cannot be stored: the models and plug-ins."""
        models = self.pool.models(self.plan.settings)
        identities = {f"{role} identity": model.identity for role, model in models.items()}
        return identities | plugin_fingerprints(self.plan.settings)

    def check_plugins(self, store: RunStore) -> None:
        """Raise InputError if a plug-in's source is not what the recorded run had."""
        require_same(store.identity, plugin_fingerprints(self.plan.settings))

    def continuing(self, store: RunStore, given: Collection[str]) -> "Job[Any]":
        """Match this job, as a command asks for it, with a run that another version began.

        Args:
            store: The run in the command's folder.
            given: The names of the settings that the command gives.

        Returns:
            The job to go on with. It is the recorded one, unless the run has nothing to keep but replies.

        Raises:
            InputError: The run has other settings or data.
        """
        settings, identity = self.plan.settings, self.plan.identity() | self.fingerprints()
        if store.identity["job"] != identity["job"]:
            raise another_run(store.folder, {"job": (store.identity["job"], identity["job"])})
        if store.outdated and store.get("run", "settings") is None:  # It stopped before its first call.
            return self
        kind = self.choose(store.opening("settings"))
        recorded = kind.recorded(store, self.pool)
        choices = RecordedChoices(
            recorded.plan.settings,
            recorded.plan.identity(),
            store.shown_settings() | store.identity,
            store.get("run", "original defaults") or {},
        )
        differences = choices.other_settings(settings, identity, given)
        # With no result to keep, the input is taken as it is read today, whatever its checksum was.
        afresh = store.outdated and not recorded.finished(store) and recorded.plan.name == self.plan.name
        if not afresh or kind is not type(self):
            differences |= choices.other_inputs(settings, identity)
        if differences:
            raise another_run(store.folder, differences)
        return self if afresh else kind.recorded(store, self.pool, **carried_over(settings))

    def restart(self, store: RunStore) -> None:
        """Set aside the unfinished work of an outdated run, so that today's search can start it again."""
        settings, fingerprints = self.plan.settings, self.fingerprints()
        require_same(store.identity, {name: fingerprints[name] for name in endpoint_names(settings)})
        finished = self.finished(store)
        with store.restarting(self.plan.identity() | fingerprints):
            if finished:
                store.set_aside([item for item in self.items() if item not in finished])
            else:
                store.set_aside()
                self.plan.record(store)
            store.put("run", "settings", public_settings(settings, self.pool.models(settings)))

    def reopen(self, store: RunStore) -> None:
        """Get a recorded job ready to go on, or raise InputError."""
        return

    @cached_property
    def first_calls(self) -> FirstCalls:
        """The run's first calls. Raises InputError if the allowance has no room for them."""
        return FirstCalls()

    def check_budget(self, run: Run) -> None:
        """Raise InputError if the budget does not cover the run's first calls."""
        run.gateway.require(*self.first_calls)

    def work_through(self, items: Sequence[Any], work: Callable[[Any], None], run: Run) -> Paused | None:
        """Call `work` on each item, several at a time. Return the pause that stopped them, if any."""
        return run.work_through(items, work, self.plan.settings.workers, self.pool.close)

    def work(self, item: Any, run: Run, watcher: Watcher) -> None:
        """Run one item, and store its result."""
        run.store.put("result", item, result := self.run(item, run, watcher))
        watcher.finished(item, result["solved"], self.remark(result))

    def remark(self, result: Record) -> str:
        """Return a few words about a result, for the progress display."""
        return f"{result['tokens']:,} tokens"

    def result(self, store: RunStore, item: Any) -> Record | None:
        """Return an item's stored result, or None."""
        return store.get("result", item)

    def results(self, store: RunStore) -> Iterator[Record]:
        """Yield the stored results, in the order of the items."""
        return filter(None, (self.result(store, item) for item in self.items()))

    def settles(self, result: Record) -> bool:
        """Whether a result is final. If it is not, as after a setup fault, a resumed run tries again."""
        return True

    def finished(self, store: RunStore) -> dict[Any, bool | None]:
        """The items that need no more work, and whether each is solved."""
        results = ((item, self.result(store, item)) for item in self.items())
        return {item: one.get("solved") for item, one in results if one and self.settles(one)}

    def summarise(self, run: Run, pause: Paused | None) -> dict[str, Any]:
        """Return the contents of summary.json. `pause` is what stopped the run, if it did not finish."""
        results, by_purpose = list(self.results(run.store)), Counter[str]()
        for result in results:
            by_purpose.update(result["tokens_by_purpose"])
        return run.summary(pause) | {
            "dataset": self.plan.name,
            "tasks": len(self.items()),
            "finished": len(results),
            "solved": sum(bool(result["solved"]) for result in results),
            "errors": sum(bool(result["error"]) for result in results),
            **self.figures(results),
            "tokens_by_purpose": dict(by_purpose),
        }

    def figures(self, results: Sequence[Record]) -> dict[str, Any]:
        """The summary's fields that only this job has."""
        return {}

    def files(self, run: Run) -> Files:
        """Return the run's result files by name, all but summary.json."""
        return {"tasks.jsonl": (json.dumps(result) + "\n" for result in self.results(run.store))}

    def apply(self, ended: Ended, store: RunStore) -> Ended:
        """Carry out `--apply` for a finished run, and return `ended` with what was applied in its summary."""
        return ended

    def check_folder(self, folder: Path, *, apply: bool) -> None:
        """Raise InputError if the run cannot go in this folder, or has nothing to apply."""
        return

    def scores(self, result: Record) -> list[TaskScore]:
        """Return an item's result in the terms that a study compares."""
        return [TaskScore(result["task_id"], result["solved"], result["tokens"], result["error"])]

    def study_notes(self) -> list[str]:
        """Return the cautions that a study prints beside those scores."""
        return []


def job_named(name: str) -> type[Job[Any]]:
    """Import the job that a command, a study or a run's identity names."""
    if name not in _JOBS:
        raise InputError(f"This release does not know the job {name!r}. Upgrade EPiC.")
    job: type[Job[Any]] = resolve_name(_JOBS[name])
    return job
