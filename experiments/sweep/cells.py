"""Runs a study's cells, each as a job of its own, under one budget and with one record."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from epic.core.errors import HarnessError, InputError, TaskError
from epic.core.seeds import digest
from epic.experiments.sweep.layout import Cell, CellOutcome, Layout, Work
from epic.experiments.sweep.plans import Plans
from epic.models.budget import Budget
from epic.models.gateway import Gateway
from epic.models.reasoning import ThinkingLimits
from epic.runs.job import Job, Record
from epic.runs.run import Run
from epic.runs.settings import MAIN, RunSettings
from epic.runs.watcher import Watcher
from epic.store.run import IndividualRecord, RunStore


@dataclass
class Cells:
    """A study's plan."""

    layout: Layout
    points: Sequence[RunSettings]
    """The settings of each of `layout.settings`, with any credentials."""
    plans: Plans
    given: Collection[str] = ()
    """The names of the settings that the study's [base] or its command gives."""
    workers_each: int | None = None
    """Where several tunings run side by side, the share of `--workers` that each gets."""
    _gateways: dict[tuple[str, Budget], Gateway] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.name = self.layout.name
        self._live = dict(zip(self.layout.settings, self.points, strict=True))
        by_models = {tuple(one.roles().items()): one for one in self.points}
        self._budgets = {roles: one.budgets() for roles, one in by_models.items()}
        # If any model has no price, the study has none.
        self.settings = min(self.points, key=lambda one: self._budgets_of(one)[MAIN].price is not None)

    def identity(self) -> dict[str, Any]:
        return self.layout.identity()

    def record(self, store: RunStore) -> None:
        self.plans.record(store)
        self.layout.record(store)

    def job(self, cell: Cell) -> Job[Any]:
        settings = self._live[cell.setting]
        if self.workers_each:
            settings = settings.model_copy(update={"workers": self.workers_each})
        return self.plans.job(cell.setting.material, settings, cell.seed)

    def part(self, cell: Cell, run: Run) -> Run:
        """The run as one cell sees it."""
        store, gateways = run.store.within(cell.key), self._gateways_of(cell, run)
        limits = ThinkingLimits.of(dict(self.job(cell).plan.settings))
        return Run(
            store, gateways={role: one.within(store.ledger, cell.seed, limits) for role, one in gateways}
        )

    def attempt(self, work: Work, run: Run, watcher: Watcher) -> tuple[Record, CellOutcome]:
        """The job's own record of a piece of work, and the study's. One cell's trouble ends no other."""
        job, part = self.job(work.cell), self.part(work.cell, run)
        try:
            result = job.run(work.unit, part, _InCell(watcher, work.cell))
        except HarnessError:
            raise
        except (InputError, TaskError) as error:
            return {}, CellOutcome([], fault=str(error))
        spent = asdict(part.gateway.totals()) if job.ONE_SEARCH else result
        if not job.settles(result):
            return result, CellOutcome([], spent["calls"], spent["tokens"], result["error"])
        return result, CellOutcome(job.scores(result), spent["calls"], spent["tokens"])

    def _budgets_of(self, settings: RunSettings) -> dict[str, Budget]:
        return self._budgets[tuple(settings.roles().items())]

    def _gateways_of(self, cell: Cell, run: Run) -> Iterator[tuple[str, Gateway]]:
        """One for each model, so that a rate limit slows all of its cells."""
        settings, replaying = self._live[cell.setting], run.store.read_only
        for role, spec in settings.roles().items():
            name = digest(cell.setting.resources[f"{role} identity"], spec.context)[:16]
            budget = Budget() if replaying else self._budgets_of(settings)[role]
            if (name, budget) not in self._gateways:
                model, facts = (
                    None if replaying else self.plans.pool.model(spec),
                    run.store.within(name).ledger,
                )
                self._gateways.setdefault((name, budget), run.gateway.to_model(model, facts, budget))
            yield role, self._gateways[name, budget]


class _InCell(Watcher):
    def __init__(self, watcher: Watcher, cell: Cell) -> None:
        self._watcher, self._label = watcher, cell.label

    def scored(self, task_id: str, individual: IndividualRecord) -> None:
        self._watcher.scored(f"{self._label}, {task_id}", individual)

    def noted(self, task_id: str, remark: str, detail: bool) -> None:
        self._watcher.noted(f"{self._label}, {task_id}".removesuffix(", "), remark, detail)
