"""The job of `epic solve`: one search for each task."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from epic.core.errors import InputError, Paused
from epic.runs.ending import Files, require_free
from epic.runs.job import FirstCalls, Job, Record, TaskScore
from epic.runs.pool import ResourcePool
from epic.runs.run import Run, default_folder
from epic.runs.watcher import Watcher
from epic.solve import costs
from epic.solve.plan import SolvePlan
from epic.solve.results import TaskResult, passes_generated, solve_task
from epic.solve.settings import SolveSettings
from epic.source.stubs import complete_module
from epic.stats.intervals import wilson
from epic.store.run import RunStore


class SolveJob(Job[SolvePlan]):
    SETTINGS = (SolveSettings,)

    @classmethod
    def read(cls, source: str, settings: SolveSettings, pool: ResourcePool, out: Path | None = None) -> Self:
        plan = SolvePlan.read(source, settings)
        if out and plan.module is not None:
            if (out / plan.name).resolve() == Path(source).resolve():
                raise InputError(
                    f"The completed module would overwrite {source}. Choose another folder with --out."
                )
            require_free(out, plan.name)
        return cls(plan, pool, out)

    @classmethod
    def recorded(cls, store: RunStore, pool: ResourcePool, **changes: Any) -> Self:
        return cls(SolvePlan.recorded(store, **changes), pool)

    def default_folder(self, identity: Mapping[str, Any]) -> Path:
        settings = self.plan.settings
        return default_folder(f"{Path(self.plan.name).stem}-{settings.preset or settings.method}", identity)

    def fingerprints(self) -> dict[str, Any]:
        mutator = self.plan.settings.word_mutator()
        return super().fingerprints() | {"word data": mutator and mutator.sources()}

    @cached_property
    def first_calls(self) -> FirstCalls:
        return costs.first_calls(self.plan, self.model)

    def estimate(self) -> dict[str, Any]:
        return costs.estimate(self.plan, self.model)

    def items(self) -> list[str]:
        return [problem.task.id for problem in self.plan.problems]

    def run(self, item: str, run: Run, watcher: Watcher) -> Record:
        problem = next(problem for problem in self.plan.problems if problem.task.id == item)
        return asdict(solve_task(problem, self.plan, run, self.pool.sandbox, watcher))

    def remark(self, result: Record) -> str:
        return TaskResult(**result).remark()

    def summarise(self, run: Run, pause: Paused | None) -> dict[str, Any]:
        return super().summarise(run, pause) | {"word_data": run.store.identity.get("word data")}

    def figures(self, results: Sequence[Record]) -> dict[str, Any]:
        graded = [result["solved"] for result in results if result["solved"] is not None]
        # Easy tasks finish first, so a share of the finished ones would flatter an unfinished run.
        scored = graded and len(results) == len(self.plan.problems)
        return {
            "graded": len(graded),
            **{name: sum(result[name] for result in results) for name in ("verified", "escalated")},
            "pass_generated_tests": sum(passes_generated(result) for result in results),
            "pass_at_1": sum(graded) / len(graded) if scored else None,
            "pass_at_1_interval": list(wilson(sum(graded), len(graded))) if scored else None,
            "skipped": self.plan.skipped,
            "notes": self.plan.notes(),
        }

    def files(self, run: Run) -> Files:
        samples = ({name: one[name] for name in ("task_id", "completion")} for one in self.results(run.store))
        files = {**super().files(run), "samples.jsonl": (json.dumps(sample) + "\n" for sample in samples)}
        if self.plan.module is not None:
            solutions = {r["task_id"]: r["completion"] for r in self.results(run.store) if not r["error"]}
            files[self.plan.name] = [complete_module(self.plan.module, solutions)]
        return files

    def scores(self, result: Record) -> list[TaskScore]:
        task = TaskResult(**result)
        solved = task.passes_visible if task.solved is None else task.solved
        counts = {"verified": int(task.verified), "refused": int(task.stop_reason == "refused")}
        return [TaskScore(task.task_id, solved, task.tokens, task.error, counts)]

    def study_notes(self) -> list[str]:
        if all(problem.hidden for problem in self.plan.problems):
            return self.plan.notes()
        return [
            *self.plan.notes(),
            "A task with no hidden tests counts as solved if it passes its visible ones.",
        ]
