"""The files that a repair leaves beside its database, and the one change that it may make to a project."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

from epic.core.errors import InputError, Paused
from epic.repair.attempts import Patch
from epic.repair.plan import RepairPlan
from epic.repair.results import BugResult, recorded_case
from epic.runs.ending import Files, write_bytes
from epic.runs.run import Run
from epic.source.diffs import make_diff
from epic.source.textfile import TextFile
from epic.store.run import RunStore

MOST_DIFFS = 10


def finished_results(plan: RepairPlan, store: RunStore) -> Iterator[BugResult]:
    """In the bugs' order."""
    records = (store.get("result", bug_id) for bug_id in plan.ids)
    return (BugResult.load(record) for record in records if record)


def summarise(plan: RepairPlan, run: Run, pause: Paused | None) -> dict[str, Any]:
    results = list(finished_results(plan, run.store))
    ranks = [result.correct_rank for result in results]
    return run.summary(pause) | {
        "dataset": plan.name,
        "project": plan.project,
        "strategy": plan.settings.strategy,
        "location": plan.location,
        "tasks": len(plan.ids),
        "finished": len(results),
        "solved": sum(result.solved for result in results),
        "correct": None if plan.project else len(ranks) - ranks.count(None),
        "correct_first": None if plan.project else ranks.count(1),
        "patches": sum(len(result.patches) for result in results),
        "errors": sum(bool(result.error) for result in results),
        "tokens_to_first": sum(result.tokens_to_first or 0 for result in results) or None,
        "tokens_by_purpose": dict(sum((Counter(r.tokens_by_purpose) for r in results), Counter[str]())),
        "settings": run.store.get("run", "settings"),
    }


def output_files(plan: RepairPlan, store: RunStore) -> Files:
    """For a benchmark, patch.diff has each bug's best patch."""
    results = list(finished_results(plan, store))
    records = (store.get("result", bug_id) or store.get("so far", bug_id) for bug_id in plan.ids)
    so_far = [BugResult.load(record) for record in records if record]

    def diff(result: BugResult, patch: Patch) -> bytes:
        return make_diff(patch.path, *_contents(store, result, patch))

    files: dict[str, Iterable[str] | bytes] = {
        "tasks.jsonl": (json.dumps(asdict(result)) + "\n" for result in results),
        "templates.toml": [plan.templates.to_toml()],
    }
    if best := b"".join(diff(result, result.patches[0]) for result in so_far if result.patches):
        files["patch.diff"] = best
    for result in so_far if plan.project else ():
        for rank, patch in enumerate(result.patches[1:MOST_DIFFS], 2):
            files[f"patch-{rank}.diff"] = diff(result, patch)
        if result.closest:
            files["closest.diff"] = diff(result, result.closest)
    return files


def apply_best(plan: RepairPlan, store: RunStore) -> str | None:
    """Write the best patch into the user's project, and return the file's path within it."""
    result = next(finished_results(plan, store), None)
    if not (plan.project and result and result.patches):
        return None
    patch = result.patches[0]
    write_into(Path(plan.project), {patch.path: _contents(store, result, patch)}, store.folder)
    return patch.path


def write_into(project: Path, patch: Mapping[str, tuple[bytes, bytes]], run: Path) -> None:
    """Give each file its new contents, or leave them all with their old."""
    refusal = f"so the patch was not applied. It is in {run / 'patch.diff'}."
    with ExitStack() as undo:
        for path, (old, new) in patch.items():
            target = (project / path).resolve()
            if not target.is_relative_to(project):
                raise InputError(f"{path} leads out of the project, {refusal}")
            try:
                if target.read_bytes() != old:
                    raise InputError(f"{target} has changed since the repair read it, {refusal}")
                write_bytes(target, new)
            except OSError as error:
                raise InputError(f"Cannot change {target} ({error.strerror}), {refusal}") from error
            undo.callback(write_bytes, target, old)
        undo.pop_all()


def require_places(project: str | None, out: Path | None, apply: bool) -> None:
    if apply and not project:
        raise InputError("--apply does not apply to a benchmark. Leave it out.")
    if out and project and Path(project).is_relative_to(out.resolve()):
        raise InputError(f"--out {out} holds the project. Give the run a folder of its own.")


def _contents(store: RunStore, result: BugResult, patch: Patch) -> tuple[bytes, bytes]:
    old = recorded_case(store, result.task_id).sources[patch.path]
    file = TextFile.of(old)
    return old, file.encode(patch.applied(file.text))
