"""What a study needs of each job that it can sweep."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Protocol

from epic.core.calls import Model
from epic.experiments.sweep import issues
from epic.experiments.sweep.layout import CellOutcome, Done, TaskScore
from epic.experiments.sweep.sandbox_pool import SandboxPool
from epic.experiments.sweep.tuning import Tune
from epic.repair import costs as repair_costs
from epic.repair import plan as repair_plan
from epic.repair.issues import costs as issue_costs
from epic.repair.issues import sources as issue_sources
from epic.repair.issues.plan import IssuePlan
from epic.repair.results import repair_bug
from epic.repair.settings import ISSUE_STRATEGIES, RepairSettings
from epic.runs.run import Run
from epic.runs.settings import RunSettings
from epic.runs.watcher import Watcher
from epic.solve import costs as solve_costs
from epic.solve import job as solve_job
from epic.solve import plan as solve_plan
from epic.solve.results import HARNESS_ERROR, solve_task
from epic.solve.settings import SolveSettings
from epic.store.run import RunStore

RepairPlan = repair_plan.RepairPlan | IssuePlan
_NO_NEW_PATCH = ("repeated", "invalid", "truncated")


class Kind(Protocol):
    """A plan is the job's own: a dataclass with `name`, `settings`, `identity` and `record`."""

    side_by_side: bool
    """False if one piece of work keeps all the workers busy by itself."""

    @property
    def settings(self) -> type[RunSettings]: ...

    def read(self, source: str, settings: Any) -> Any: ...

    def recorded(self, store: RunStore) -> Any: ...

    def units(self, plan: Any) -> Sequence[str]: ...

    def notes(self, plan: Any) -> list[str]: ...

    def resources(self, plan: Any, model: Model) -> dict[str, Any]: ...

    def estimate(self, plan: Any, model: Model, sandboxes: SandboxPool) -> dict[str, Any]: ...

    def check_budget(self, plan: Any, model: Model, run: Run, sandboxes: SandboxPool) -> None: ...

    def work(self, plan: Any, unit: str, run: Run, sandboxes: SandboxPool, watcher: Watcher) -> Done: ...


class Solve:
    settings = SolveSettings
    side_by_side = True

    def read(self, source: str, settings: SolveSettings) -> solve_plan.SolvePlan:
        return solve_plan.SolvePlan.read(source, settings)

    def recorded(self, store: RunStore) -> solve_plan.SolvePlan:
        return solve_plan.SolvePlan.recorded(store)

    def units(self, plan: solve_plan.SolvePlan) -> list[str]:
        return [problem.task.id for problem in plan.problems]

    def notes(self, plan: solve_plan.SolvePlan) -> list[str]:
        if all(problem.hidden for problem in plan.problems):
            return plan.notes()
        return [*plan.notes(), "A task with no hidden tests counts as solved if it passes its visible ones."]

    def resources(self, plan: solve_plan.SolvePlan, model: Model) -> dict[str, Any]:
        return solve_job.resources(plan, model)

    def estimate(self, plan: solve_plan.SolvePlan, model: Model, sandboxes: SandboxPool) -> dict[str, Any]:
        return solve_costs.estimate(plan, model)

    def check_budget(
        self, plan: solve_plan.SolvePlan, model: Model, run: Run, sandboxes: SandboxPool
    ) -> None:
        solve_costs.check_budget(plan, model, run.gateway)

    def work(
        self, plan: solve_plan.SolvePlan, unit: str, run: Run, sandboxes: SandboxPool, watcher: Watcher
    ) -> Done:
        problem = next(problem for problem in plan.problems if problem.task.id == unit)
        result = solve_task(problem, plan, run, sandboxes.sandbox, watcher)
        if result.status == HARNESS_ERROR:
            return asdict(result), CellOutcome([], result.calls, result.tokens, result.error)
        solved = result.passes_visible if result.solved is None else result.solved
        counts = {"verified": int(result.verified), "refused": int(result.stop_reason == "refused")}
        score = TaskScore(unit, solved, result.tokens, result.error, counts)
        return asdict(result), CellOutcome([score], result.calls, result.tokens)


class Repair:
    settings = RepairSettings
    side_by_side = True

    def read(self, source: str, settings: RepairSettings) -> RepairPlan:
        if settings.from_report:
            with issue_sources.prepare(source, settings) as (reports, _):
                return reports
        with repair_plan.prepare(source, settings) as (plan, _):
            return plan

    def recorded(self, store: RunStore) -> RepairPlan:
        if (store.get("run", "settings") or {}).get("strategy") in ISSUE_STRATEGIES:
            return IssuePlan.recorded(store)
        return repair_plan.RepairPlan.recorded(store)

    def units(self, plan: RepairPlan) -> list[str]:
        return plan.ids

    def notes(self, plan: RepairPlan) -> list[str]:
        if isinstance(plan, IssuePlan):
            measure = "is validated by its script" if plan.project else "passes the hidden tests"
            return [f"A report counts as solved if its patch {measure}."]
        return ["A bug counts as solved if a patch passes its tests."]

    def resources(self, plan: RepairPlan, model: Model) -> dict[str, Any]:
        return {"model identity": model.identity}

    def estimate(self, plan: RepairPlan, model: Model, sandboxes: SandboxPool) -> dict[str, Any]:
        if isinstance(plan, IssuePlan):
            return issue_costs.estimate(plan, issues.validator(plan, sandboxes), model)
        with sandboxes.validator(plan) as validator:
            return repair_costs.estimate(plan, validator, model)

    def check_budget(self, plan: RepairPlan, model: Model, run: Run, sandboxes: SandboxPool) -> None:
        if isinstance(plan, IssuePlan):
            return issue_costs.check_budget(plan, issues.validator(plan, sandboxes), model, run.gateway)
        with sandboxes.validator(plan) as validator:
            repair_costs.check_budget(plan, validator, model, run.gateway)

    def work(self, plan: RepairPlan, unit: str, run: Run, sandboxes: SandboxPool, watcher: Watcher) -> Done:
        if isinstance(plan, IssuePlan):
            return issues.work(plan, unit, run, sandboxes, watcher)
        if run.store.read_only:
            result = repair_bug(unit, plan, run, None, watcher)
        else:
            with sandboxes.validator(plan) as validator:
                result = repair_bug(unit, plan, run, validator, watcher)
        distinct = sum(count for fate, count in result.samples.items() if fate not in _NO_NEW_PATCH)
        counts = {"plausible_patches": len(result.patches), "distinct_patches": distinct}
        if not plan.project:
            counts["correct"] = int(result.correct_rank is not None)
        score = TaskScore(unit, result.solved, result.tokens, result.error, counts)
        return asdict(result), CellOutcome([score], result.calls, result.tokens)


KINDS: dict[str, Kind] = {"solve": Solve(), "repair": Repair(), "tune": Tune()}
