"""The files that a tuning leaves beside its database."""

import json
from collections.abc import Iterable
from typing import Any

from epic.core.errors import Paused
from epic.runs.ending import Files
from epic.runs.run import Run
from epic.store.run import RunStore
from epic.tune.plan import TunePlan


def outcome(store: RunStore) -> dict[str, Any] | None:
    """None until the tuning has ended."""
    return store.get("run", "outcome")


def summarise(plan: TunePlan, run: Run, pause: Paused | None) -> dict[str, Any]:
    found, splits = outcome(run.store) or {}, plan.splits
    rows = found.pop("rows", [])
    for template in found.get("templates", []):
        del template["toml"]
        template["file"] = _file(template)
    return run.summary(pause) | {
        "dataset": plan.job.name,
        "tunes": run.store.identity["tunes"],
        "splits": {
            "training": len(splits.training),
            "validation": len(splits.validation),
            "test": len(splits.test),
        },
        "tasks": len(splits.test),
        "finished": len(rows),
        "solved": sum(row["solved"] for row in rows),
        "errors": sum(bool(row["error"] or row["default"]["error"]) for row in rows),
        **found,
        "settings": run.store.get("run", "settings"),
        "word_data": run.store.identity.get("word data"),
    }


def output_files(store: RunStore) -> Files:
    if (found := outcome(store)) is None:
        return {}
    files: dict[str, Iterable[str]] = {"tasks.jsonl": (json.dumps(row) + "\n" for row in found["rows"])}
    for template in found["templates"]:
        files[_file(template)] = [template["toml"]]
        if template["number"] == found["winner"]:
            files["templates.toml"] = [template["toml"]]
    return files


def _file(template: dict[str, Any]) -> str:
    return f"templates-{template['number']}.toml"
