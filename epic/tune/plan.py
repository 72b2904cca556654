"""All that a tuning works from: the plan of the job whose template it tunes, and the splits."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

from epic.core.calls import TokenCounter
from epic.core.errors import InputError
from epic.core.seeds import digest
from epic.core.settings import flag
from epic.datasets.bugs.catalog import load_bugs
from epic.models.spec import ModelSpec
from epic.repair import plan as repair
from epic.repair.issues.plan import IssuePlan
from epic.repair.issues.sources import bugs_plan
from epic.repair.issues.templates import IssueTemplates
from epic.repair.issues.validators import validator_of
from epic.repair.recorded_bug import RecordedBug
from epic.repair.settings import EXPLORE, IssueSettings, RepairSettings
from epic.repair.templates import Templates
from epic.runs.identity import settings_identity
from epic.runs.pool import ResourcePool
from epic.solve import plan as solve
from epic.solve.settings import SolveSettings
from epic.store.run import RunStore
from epic.tune.earlier import saved_prompt
from epic.tune.issues import Issues
from epic.tune.labelled.plan import LabelledPlan
from epic.tune.labelled.scoring import JudgeAccounts
from epic.tune.on_table import TablePlan, table_at
from epic.tune.repairs import Repairs, WholeRepairs
from epic.tune.settings import REPAIR_ONLY, TuneSettings
from epic.tune.solutions import Solutions, split_tasks
from epic.tune.sources import holds_bugs
from epic.tune.splits import FEWEST_TO_VALIDATE, Splits, by_function
from epic.tune.system.plan import System
from epic.tune.workload import Workload

_SHARED = {*ModelSpec.OPTIONS, "seed", "max_tokens", "templates", "task", "every", "split"}
_FOR_BUGS = {*_SHARED, *REPAIR_ONLY, "limit"} - {"calls", "bug_allowance"}


@dataclass(frozen=True)
class TunePlan:
    settings: TuneSettings
    job: repair.RepairPlan | solve.SolvePlan | IssuePlan | LabelledPlan | TablePlan | System
    splits: Splits

    @classmethod
    def read(cls, source: str, settings: TuneSettings) -> Self:
        """Read what is to be tuned, and split its items. Raises InputError for whatever is wrong."""
        table = table_at(source)
        if bool(table) != settings.without_model:
            raise InputError("A study cannot mix recorded tables with other sources. Make two studies.")
        if table:
            recorded = TablePlan.read(table, settings)
            return cls(settings, recorded, recorded.splits(settings.seed))
        if settings.data:
            labelled, splits = LabelledPlan.read(saved_prompt(source), settings)
            return cls(labelled.settings, labelled, splits)
        if holds_bugs(source) and (benchmark := load_bugs(source)):
            bugs = (
                bugs_plan(benchmark, _for_reports(settings), IssueTemplates.load(settings.templates))
                if settings.for_reports
                else repair.benchmark_plan(
                    benchmark, _for_repair(settings), Templates.load(settings.templates)
                )
            )
            if isinstance(bugs, repair.RepairPlan) and bugs.settings.strategy == EXPLORE:
                bugs = bugs.without_locations()
            groups = {solved.bug.id: f"{solved.bug.path}:{solved.bug.function}" for solved in bugs.bugs}
            advice = "Raise --limit, or add tests so that `epic bugs` can make more."
            return cls(settings, bugs, by_function(groups, settings.seed, "bug", advice))
        if Path(source).suffix.lower() in (".txt", ".md"):
            raise InputError(f"To tune the prompt in {source}, give --data FILE and --label COLUMN.")
        tasks, defaults = solve.SolvePlan.read(source, _for_solve(settings)), settings.defaults()
        if given := [
            name for name in REPAIR_ONLY if getattr(settings, name) not in (defaults[name], "cigar")
        ]:
            raise InputError(f"{flag(given[0])} applies to bugs, not to tasks. Leave it out.")
        if not any(problem.hidden for problem in tasks.problems):
            raise InputError(f"{source} has no hidden tests to score a template by. See docs/data.md.")
        return cls(settings, tasks, split_tasks(tasks, settings.limit, settings.seed))

    @classmethod
    def recorded(cls, store: RunStore, **changes: Any) -> Self:
        """Return the plan that a run recorded, with `changes` to its adjustable settings."""
        if store.identity["tunes"] == "system":
            raise InputError(
                f"The run in {store.folder} needs your own function. To go on with it, call epic.optimize "
                "again with the same `out`."
            )
        splits, settings = (
            store.opening("splits"),
            TuneSettings.recorded(store.opening("settings"), **changes),
        )
        if settings.without_model:
            return cls(settings, TablePlan.from_store(store), Splits(**splits))
        if settings.data:
            return cls(settings, LabelledPlan.from_store(store, settings), Splits(**splits))
        if settings.for_reports:
            return cls(settings, IssuePlan.from_store(store, _for_reports(settings)), Splits(**splits))
        if store.identity["tunes"] == "repair":
            return cls(settings, repair.RepairPlan.from_store(store, _for_repair(settings)), Splits(**splits))
        return cls(settings, solve.SolvePlan.from_store(store, _for_solve(settings)), Splits(**splits))

    @property
    def origins(self) -> Mapping[str, str]:
        """For a project's bugs, where each one comes from."""
        checkout = self.job.checkout if isinstance(self.job, repair.RepairPlan) else None
        return checkout.origins if checkout else {}

    @property
    def cross_validates(self) -> bool:
        """Whether the user's rows are too few for a validation split to show anything."""
        own_split = self.settings.validation_data
        return bool(self.settings.data) and not own_split and len(self.splits.validation) < FEWEST_TO_VALIDATE

    @property
    def name(self) -> str:
        return self.job.name

    def record(self, store: RunStore) -> None:
        """Store the plan, so that resume and replay need no input file."""
        self.job.record(store)
        store.put("run", "splits", asdict(self.splits))

    def identity(self) -> dict[str, Any]:
        """Return the settings and checksums that decide the tuning's results."""
        job = self.job.identity()
        return {
            "job": "tune",
            "tunes": job["job"],
            **settings_identity(self.settings),
            **({"model": None} if self.settings.without_model else {}),
            **{name: value for name, value in job.items() if name.endswith("checksum")},
            "splits checksum": digest(self.splits)[:16],
        }

    @contextmanager
    def workload(
        self,
        counter: TokenCounter,
        store: RunStore | None,
        pool: ResourcePool,
        judge: JudgeAccounts | None = None,
    ) -> Iterator[Workload]:
        """Yield what runs a template on an item. With no store it can only list its requests."""
        assert not isinstance(self.job, TablePlan | System), "These call no model on an item."
        if isinstance(self.job, LabelledPlan):
            yield self.job.workload(self.splits, counter, store, judge)
            return
        if isinstance(self.job, solve.SolvePlan):
            yield Solutions(self.job, self.splits, counter, pool.sandbox, store)
            return
        training = [solved for solved in self.job.bugs if solved.bug.id in self.splits.training]
        if isinstance(self.job, IssuePlan):
            if not (store and store.read_only):
                validator_of(self.job, pool).check()
            yield Issues(self.job, training, store, validator_of(self.job, pool))
            return
        with nullcontext() if store and store.read_only else self.job.validator(pool) as validator:
            given = self.job, self.settings, training, partial(RecordedBug, store, validator)
            calls = self.settings.calls
            yield (
                Repairs(*given, ("initiation", "improvement")[:calls])
                if calls
                else WholeRepairs(*given, counter)
            )


def _for_repair(settings: TuneSettings) -> RepairSettings:
    """Any template of the search may show the variables at a failure."""
    return RepairSettings.parse(settings.model_dump(include=_FOR_BUGS) | {"keeps_locals": True})


def _for_reports(settings: TuneSettings) -> IssueSettings:
    return IssueSettings.parse(settings.model_dump(include=_FOR_BUGS))


def _for_solve(settings: TuneSettings) -> SolveSettings:
    return SolveSettings.parse(settings.model_dump(include={*_SHARED, "tests"}))
