"""Works through a study's cells, under one budget and with one record."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import asdict
from typing import Any

from epic.core.errors import InputError, Paused, TaskError
from epic.core.seeds import digest
from epic.experiments.sweep.layout import Cell, CellOutcome, Done, Layout, Setting, outcomes
from epic.experiments.sweep.models import Models
from epic.experiments.sweep.order import Order
from epic.experiments.sweep.plans import Plans
from epic.experiments.sweep.sandbox_pool import SandboxPool
from epic.models.budget import Budget
from epic.models.gateway import Gateway
from epic.runs.run import Run
from epic.runs.settings import RunSettings
from epic.runs.watcher import Watcher
from epic.store.run import IndividualRecord, RunStore


def unsettled(layout: Layout, store: RunStore) -> Iterator[tuple[Cell, str]]:
    # Two spellings of one file or address give settings with one key, whose work is done once.
    for cell in {cell.key: cell for cell in layout.cells()}.values():
        done = outcomes(store, cell)
        yield from ((cell, unit) for unit in layout.units_of(cell) if unit not in done or done[unit].fault)


class Session:
    """With no models, it replays."""

    def __init__(
        self, layout: Layout, settings: Sequence[RunSettings], plans: Plans, run: Run, models: Models | None
    ) -> None:
        self._layout, self._plans, self._run, self._models = layout, plans, run, models
        self._settings = {setting.key: live for setting, live in zip(layout.settings, settings, strict=True)}
        self._workers = settings[0].workers if plans.kind.side_by_side else 1
        self._gateways: dict[tuple[str, Budget], Gateway] = {}

    def carry_on(self, sandboxes: SandboxPool, watcher: Watcher) -> Paused | None:
        layout, store = self._layout, self._run.store
        self._heed_adaptations()
        order = Order(layout.seeds, unsettled(layout, store))
        if not self._run.gateway.totals().calls:
            self._check_budget(sandboxes)
        done = [_solved(o) for cell in layout.cells() for o in outcomes(store, cell).values() if not o.fault]
        watcher.started(store.folder, len(done) + order.size, done, self._run.gateway.totals)

        def work(_: int) -> None:
            with order.take() as (cell, unit):
                result, outcome = self._try(cell, unit, sandboxes, _InCell(watcher, cell))
            self._heed_adaptations()
            part = store.within(cell.key)
            part.put("result", unit, result)
            part.put("outcome", unit, asdict(outcome))
            watcher.finished(f"{cell.label}, {unit}", _solved(outcome), _remark(outcome))

        def abort() -> None:
            sandboxes.close()
            if self._models:
                self._models.close()

        return self._run.work_through(range(order.size), work, self._workers, abort)

    def differences(self) -> list[str]:
        """Do all the work again on the record, and name what differs."""
        found: list[str] = []

        def check(item: tuple[Cell, str]) -> None:
            cell, unit = item
            again = self._work(cell, unit, sandboxes, Watcher())[0]
            recorded = self._run.store.within(cell.key).get("result", unit) or {}
            if fields := [
                name for name, value in recorded.items() if digest(again.get(name)) != digest(value)
            ]:
                found.append(f"{cell.label}, {unit} ({', '.join(fields)})")

        items = ((cell, unit) for cell in self._layout.cells() for unit in self._layout.units_of(cell))
        with closing(SandboxPool()) as sandboxes:
            if pause := self._run.work_through(items, check, self._workers, sandboxes.close):
                raise pause
        return sorted(found)

    def _heed_adaptations(self) -> None:
        """Record what the endpoints refused, and refuse to vary it: the cells would differ in name alone."""
        assert self._models
        store = self._run.store
        adaptations: dict[str, str] = {}
        for model in self._models.opened():
            known = store.get("adaptations", model.identity) or {}
            if (own := known | dict(model.adaptations)) != known:
                store.put("adaptations", model.identity, own)
            adaptations |= own
        if adaptations != (store.get("run", "adaptations") or {}):
            store.put("run", "adaptations", adaptations)
        for field, instead in adaptations.items():
            varied = [name for name in self._layout.columns if f"_{name}".endswith(f"_{field}")]
            if varied and instead.startswith(("not sent", "capped")):
                raise InputError(
                    f"The endpoint refused `{field}` ({instead}), so a sweep over {varied[0]} would measure "
                    "nothing. Remove it from the study, or use another model."
                )

    def _check_budget(self, sandboxes: SandboxPool) -> None:
        assert self._models
        for setting in self._layout.settings:
            cell, model = Cell(setting, self._layout.seeds[0]), self._models.get(self._settings[setting.key])
            try:
                self._plans.kind.check_budget(self._plan(cell), model, self._part(cell), sandboxes)
            except InputError as error:
                raise InputError(f"{setting.label}: {error}") from None

    def _try(self, cell: Cell, unit: str, sandboxes: SandboxPool, watcher: Watcher) -> Done:
        """One cell's trouble must not end the others."""
        try:
            return self._work(cell, unit, sandboxes, watcher)
        except (InputError, TaskError) as error:
            return {}, CellOutcome([], fault=str(error))

    def _work(self, cell: Cell, unit: str, sandboxes: SandboxPool, watcher: Watcher) -> Done:
        return self._plans.kind.work(self._plan(cell), unit, self._part(cell), sandboxes, watcher)

    def _plan(self, cell: Cell) -> Any:
        return self._plans.plan(cell.setting.material, self._settings[cell.setting.key], cell.seed)

    def _part(self, cell: Cell) -> Run:
        store = self._run.store.within(cell.key)
        gateways = self._gateways_of(cell.setting)
        return Run(store, gateways={role: one.within(store.ledger, cell.seed) for role, one in gateways})

    def _gateways_of(self, setting: Setting) -> Iterator[tuple[str, Gateway]]:
        """One for each model, so that a rate limit slows all of its cells."""
        settings, models = self._settings[setting.key], self._models
        for role, one in settings.roles().items():
            name = digest(setting.resources[f"{role} identity"], one.context)[:16]
            budget = models.budgets(settings)[role] if models else Budget()
            if (name, budget) not in self._gateways:
                model, facts = models.get(one) if models else None, self._run.store.within(name).ledger
                self._gateways.setdefault((name, budget), self._run.gateway.to_model(model, facts, budget))
            yield role, self._gateways[name, budget]


class _InCell(Watcher):
    def __init__(self, watcher: Watcher, cell: Cell) -> None:
        self._watcher, self._label = watcher, cell.label

    def scored(self, task_id: str, individual: IndividualRecord) -> None:
        self._watcher.scored(f"{self._label}, {task_id}", individual)

    def noted(self, task_id: str, remark: str, detail: bool) -> None:
        self._watcher.noted(f"{self._label}, {task_id}".removesuffix(", "), remark, detail)


def _solved(outcome: CellOutcome) -> bool | None:
    return outcome.scores[0].solved if len(outcome.scores) == 1 else None


def _remark(outcome: CellOutcome) -> str:
    if outcome.fault:
        return f"failed: {outcome.fault}"
    if len(outcome.scores) != 1:
        solved = sum(score.solved for score in outcome.scores)
        return f"{solved} of {len(outcome.scores)} solved, {outcome.tokens:,} tokens"
    [score] = outcome.scores
    ending = f"error: {score.error}" if score.error else "solved" if score.solved else "unsolved"
    return f"{ending}, {outcome.tokens:,} tokens"
