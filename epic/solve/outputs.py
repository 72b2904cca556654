"""The files that a solve run leaves beside its database."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from epic.core.errors import Paused
from epic.runs.ending import Files
from epic.runs.run import Run
from epic.solve.plan import SolvePlan
from epic.solve.results import HARNESS_ERROR, TaskResult
from epic.source.stubs import complete_module
from epic.stats.intervals import wilson


def finished_results(plan: SolvePlan, run: Run) -> Iterator[TaskResult]:
    """In task order."""
    records = (run.store.get("result", problem.task.id) for problem in plan.problems)
    return (TaskResult(**record) for record in records if record)


def settled(plan: SolvePlan, run: Run) -> dict[str, bool | None]:
    """The tasks that need no more work, and whether each is solved. A sandbox fault settles nothing."""
    return {r.task_id: r.solved for r in finished_results(plan, run) if r.status != HARNESS_ERROR}


def summarise(plan: SolvePlan, run: Run, pause: Paused | None) -> dict[str, Any]:
    counts: Counter[str] = Counter()
    by_purpose: Counter[str] = Counter()
    for result in finished_results(plan, run):
        counts["finished"] += 1
        counts["graded"] += result.solved is not None
        counts["solved"] += bool(result.solved)
        counts["verified"] += result.verified
        counts["escalated"] += result.escalated
        counts["errors"] += bool(result.error)
        by_purpose.update(result.tokens_by_purpose)
    # Easy tasks finish first, so a share of the finished ones would flatter an unfinished run.
    scored = counts["graded"] and counts["finished"] == len(plan.problems)
    return run.summary(pause) | {
        "dataset": plan.name,
        "tasks": len(plan.problems),
        **{
            name: counts[name] for name in ("finished", "graded", "solved", "verified", "escalated", "errors")
        },
        "pass_at_1": counts["solved"] / counts["graded"] if scored else None,
        "pass_at_1_interval": list(wilson(counts["solved"], counts["graded"])) if scored else None,
        "tokens_by_purpose": dict(by_purpose),
        "notes": plan.notes(),
        "settings": run.store.get("run", "settings"),
        "word_data": run.store.identity.get("word data"),
    }


def output_files(plan: SolvePlan, run: Run) -> Files:
    samples = ({"task_id": r.task_id, "completion": r.completion} for r in finished_results(plan, run))
    files: dict[str, Iterable[str]] = {
        "samples.jsonl": (json.dumps(sample) + "\n" for sample in samples),
        "tasks.jsonl": (json.dumps(asdict(result)) + "\n" for result in finished_results(plan, run)),
    }
    if plan.module is not None:
        solutions = {r.task_id: r.completion for r in finished_results(plan, run) if not r.error}
        files[plan.name] = [complete_module(plan.module, solutions)]
    return files
