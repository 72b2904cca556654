"""The files that a repair from reports leaves, and the one change that it may make to a project."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from epic.core.errors import Paused
from epic.datasets.bugs.swebench import prediction
from epic.repair.issues.plan import IssuePlan
from epic.repair.issues.results import NO_PATCH, IssueResult, best_patch
from epic.repair.outputs import write_into
from epic.runs.ending import Files
from epic.runs.run import Run
from epic.source.diffs import make_diff
from epic.store.run import RunStore

OFFERED = ("validated", "unvalidated")
"""Nothing is known against such a patch."""


def finished_results(plan: IssuePlan, store: RunStore) -> list[IssueResult]:
    return [IssueResult(**record) for issue_id in plan.ids if (record := store.get("result", issue_id))]


def summarise(plan: IssuePlan, run: Run, pause: Paused | None) -> dict[str, Any]:
    results = finished_results(plan, run.store)
    return run.summary(pause) | {
        "dataset": plan.name,
        "project": plan.project,
        "strategy": plan.settings.strategy,
        "tasks": len(plan.ids),
        "finished": len(results),
        "solved": sum(result.solved for result in results),
        "reproduced": sum(result.script is not None for result in results),
        "patched": sum(result.status != NO_PATCH for result in results),
        "validated": sum(result.status == "validated" for result in results),
        "ungraded": None if plan.project else sum(result.resolved is None for result in results),
        "errors": sum(bool(result.error) for result in results),
        "tokens_by_purpose": dict(sum((Counter(r.tokens_by_purpose) for r in results), Counter[str]())),
        "settings": run.store.get("run", "settings"),
    }


def output_files(plan: IssuePlan, store: RunStore) -> Files:
    results = finished_results(plan, store)

    def diff(result: IssueResult) -> bytes:
        return b"".join(make_diff(path, *pair) for path, pair in best_patch(store, result.task_id).items())

    files: dict[str, Iterable[str] | bytes] = {
        "tasks.jsonl": (json.dumps(asdict(result)) + "\n" for result in results),
        "templates.toml": [plan.templates.to_toml()],
    }
    if plan.instances:
        model = plan.settings.model
        files["predictions.jsonl"] = (
            prediction(result.task_id, model, diff(result).decode(errors="replace")) for result in results
        )
    for result in results if plan.project else ():
        if result.status != NO_PATCH:
            files["patch.diff" if result.status in OFFERED else "closest.diff"] = diff(result)
        if result.script:
            files["reproduce.py"] = result.script.encode(errors="replace")
    return files


def apply_best(plan: IssuePlan, store: RunStore) -> list[str] | None:
    """Write the best patch into the user's project if it is validated, and return its paths."""
    [result] = finished_results(plan, store)
    if not result.solved:
        return None
    patch = best_patch(store, result.task_id)
    write_into(plan.folder, patch, store.folder)
    return list(patch)
