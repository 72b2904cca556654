"""All that a tuning works from: the plan of the job whose template it tunes, and the splits."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any, Self

from epic.core.errors import InputError
from epic.core.seeds import digest
from epic.core.suites import PatchVerdict
from epic.datasets.bugs.catalog import load_bugs
from epic.repair import plan as repair
from epic.repair.issues.plan import IssuePlan
from epic.repair.issues.sources import bugs_plan
from epic.repair.issues.templates import IssueTemplates
from epic.repair.issues.validators import IssueValidator
from epic.repair.prompt_builder import TokenCounter
from epic.repair.results import recorded_case, recorded_verdict
from epic.repair.search import Case
from epic.repair.settings import RepairSettings
from epic.repair.templates import Templates
from epic.sandbox.functions import Sandbox
from epic.solve import plan as solve
from epic.solve.settings import SolveSettings
from epic.store.run import RunStore
from epic.tune.issues import Issues
from epic.tune.repairs import Repairs
from epic.tune.settings import REPAIR_ONLY, TuneSettings
from epic.tune.solutions import Solutions, split_tasks
from epic.tune.sources import holds_bugs
from epic.tune.splits import Splits, by_function
from epic.tune.workload import Workload

_SHARED = ("model", "base_url", "context", "seed", "max_tokens", "templates", "task", "every", "split")


@dataclass(frozen=True)
class TunePlan:
    settings: TuneSettings
    job: repair.RepairPlan | solve.SolvePlan | IssuePlan
    splits: Splits

    @classmethod
    def read(cls, source: str, settings: TuneSettings) -> Self:
        if holds_bugs(source) and (benchmark := load_bugs(source)):
            own = _for_repair(settings)
            bugs = (
                bugs_plan(benchmark, own, IssueTemplates.load(settings.templates))
                if own.from_report
                else repair.benchmark_plan(benchmark, own, Templates.load(settings.templates))
            )
            groups = {solved.bug.id: f"{solved.bug.path}:{solved.bug.function}" for solved in bugs.bugs}
            advice = "Raise --limit, or add tests so that `epic bugs` can make more."
            return cls(settings, bugs, by_function(groups, settings.seed, "bug", advice))
        tasks = solve.SolvePlan.read(source, _for_solve(settings))
        if given := [name for name in REPAIR_ONLY if name in settings.model_fields_set]:
            raise InputError(f"--{given[0].replace('_', '-')} applies to bugs, not to tasks. Leave it out.")
        if not any(problem.hidden for problem in tasks.problems):
            raise InputError(f"{source} has no hidden tests to score a template by. See docs/data.md.")
        return cls(settings, tasks, split_tasks(tasks, settings.limit, settings.seed))

    @classmethod
    def recorded(cls, store: RunStore, **changes: Any) -> Self:
        splits, settings = store.opening("splits"), TuneSettings.parse(store.opening("settings") | changes)
        if settings.strategy != "cigar":
            return cls(settings, IssuePlan.from_store(store, _for_repair(settings)), Splits(**splits))
        if store.identity["tunes"] == "repair":
            return cls(settings, repair.RepairPlan.from_store(store, _for_repair(settings)), Splits(**splits))
        return cls(settings, solve.SolvePlan.from_store(store, _for_solve(settings)), Splits(**splits))

    def record(self, store: RunStore) -> None:
        self.job.record(store)
        store.put("run", "splits", asdict(self.splits))

    def identity(self) -> dict[str, Any]:
        """What decides the results, but for the model's and the word data's own identities."""
        job = self.job.identity()
        return {
            "job": "tune",
            "tunes": job["job"],
            **self.settings.model_dump(exclude={*TuneSettings.ADJUSTABLE, "templates"}),
            **{name: value for name, value in job.items() if name.endswith("checksum")},
            "splits checksum": digest(self.splits)[:16],
        }

    @contextmanager
    def workload(
        self, counter: TokenCounter, store: RunStore | None
    ) -> Iterator[tuple[Workload, Callable[[], None]]]:
        """The workload, and what aborts its tests. With no store it can only tell its requests."""
        if isinstance(self.job, solve.SolvePlan):
            with Sandbox() as sandbox:
                yield Solutions(self.job, self.splits, counter, sandbox, store), sandbox.close
            return
        training = [solved for solved in self.job.bugs if solved.bug.id in self.splits.training]
        if isinstance(self.job, IssuePlan):
            with closing(IssueValidator(self.job)) as issues:
                if not (store and store.read_only):
                    issues.check()
                yield Issues(self.job, training, store, issues), issues.close
            return
        with nullcontext() if store and store.read_only else self.job.validator() as validator:

            def case(bug_id: str) -> Case:
                if store:
                    return recorded_case(store, bug_id, validator)
                assert validator
                return validator.case(bug_id)

            def judge(bug_id: str, path: str, contents: bytes) -> PatchVerdict:
                assert store
                return recorded_verdict(store, validator, bug_id, path, contents)

            yield (
                Repairs(self.job, self.settings, training, cache(case), judge),
                validator.close if validator else lambda: None,
            )


def _for_repair(settings: TuneSettings) -> RepairSettings:
    unused = {"calls"} if settings.strategy == "cigar" else {"calls", "mode"}
    return RepairSettings.parse(settings.model_dump(include={*_SHARED, *REPAIR_ONLY, "limit"} - unused))


def _for_solve(settings: TuneSettings) -> SolveSettings:
    return SolveSettings.parse(settings.model_dump(include=set(_SHARED)))
