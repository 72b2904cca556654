"""Repair from reports, on two of Flask's SWE-bench instances and on small bugs.

validation: given a script, does validation pick the true fix from among wrong and regressing patches?
run: each strategy from end to end with a model. Give the command again to continue it.
"""

import argparse
import json
import os
import shlex
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

from epic.core.calls import ModelClient
from epic.datasets.bugs.swebench_answers import read_answers
from epic.datasets.files import read_toml
from epic.repair.issues.plan import IssuePlan
from epic.repair.issues.reproducing import reproduce
from epic.repair.issues.results import open_environment
from epic.repair.issues.search import IssueSearch
from epic.repair.issues.sources import read_plan
from epic.repair.issues.strategies.tree import apply_diff
from epic.repair.issues.validating import validate
from epic.repair.issues.validators import IssueValidator, validator_of
from epic.repair.issues.values import Issue
from epic.repair.job import RepairJob
from epic.repair.settings import IssueSettings
from epic.runs import runner
from epic.runs.invocation import Invocation
from epic.runs.pool import ResourcePool
from epic.runs.watcher import Watcher

CASES = read_toml(Path(__file__).with_name("issue_patches.toml"))
STRATEGIES: dict[str, dict[str, Any]] = {
    "patchpilot": {"strategy": "patchpilot"},
    "patchpilot-status": {"strategy": "patchpilot", "judge": "status"},
    "tot": {"strategy": "tot"},
    "tot-paper": {"strategy": "tot", "preset": "paper"},
    "io": {"strategy": "io"},
}
BUGS = 15
_TRUE = "the true fix"
_TOTALS = ("tasks", "finished", "reproduced", "patched", "validated", "solved", "ungraded", "errors")
_COSTS = ("calls", "tokens", "tokens_by_purpose", "seconds", "stop_reason", "versions")
_ROW = ("status", "resolved", "stop_reason", "samples", "tokens")


def validation(instances: Path, flask: dict[str, Any]) -> dict[str, Any]:
    answers = read_answers(instances)
    with ResourcePool() as pool:
        plan = read_plan(str(instances), IssueSettings.parse(flask), pool)
        bench = validator_of(plan, pool)
        return {issue.id: _contest(plan, bench, issue, answers[issue.id].patch) for issue in plan.issues}


def _contest(plan: IssuePlan, bench: IssueValidator, issue: Issue, fix: str) -> dict[str, Any]:
    """The true fix comes last and is the longest, so it would lose any tie. No model is needed."""
    case, no_model = CASES[issue.id], cast(ModelClient, SimpleNamespace(tokens=0))
    with open_environment(issue, None, bench) as environment:
        search = IssueSearch(
            issue, plan.settings, plan.templates, no_model, environment, script=case["script"]
        )
        reproduce(search)
        patches = {}
        for name, edits in case["patches"].items():
            text = search.text(case["path"], {})
            for edit in edits:
                assert text.count(edit["old"]) == 1, name
                text = text.replace(edit["old"], edit["new"])
            patches[name] = {case["path"]: text}
        for name, files in {**patches, _TRUE: apply_diff(search, fix)}.items():
            candidate = search.propose(files, name)
            assert candidate
            validate(search, candidate)
        ranked = search.ranked()
        return {
            "tests": environment.overview().tests,
            "picked": ranked[0].origin,
            "picked_by_the_script_alone": max(
                (replace(c, tests=None) for c in ranked), key=lambda c: c.merit
            ).origin,
            "picked_by_the_tests_alone": max(
                (replace(c, fixes=None, further=False) for c in ranked), key=lambda c: c.merit
            ).origin,
            "patches": {
                c.origin: {
                    "status": c.status,
                    "script_passes": c.fixes,
                    "broken": c.tests and len(c.tests.broken),
                }
                for c in ranked
            },
        }


def end_to_end(
    sources: dict[str, tuple[Path, dict[str, Any]]], options: argparse.Namespace
) -> dict[str, Any]:
    given = {name: getattr(options, name) for name in ("model", "base_url", "allowance", "max_tokens")}
    shared = {name: value for name, value in given.items() if value is not None}
    path = options.out / "issues.json"
    figures: dict[str, Any] = {}
    for strategy in options.strategy or STRATEGIES:
        for name, (source, own) in sources.items():
            folder = options.out / f"{name}-{strategy}"
            invocation = Invocation(str(source), shared | own | STRATEGIES[strategy], folder)
            summary = runner.start(RepairJob, invocation, Watcher()).whole()
            rows = map(json.loads, (folder / "tasks.jsonl").read_text().splitlines())
            # Read only now, since another process may be adding other strategies.
            figures = json.loads(path.read_text()) if path.exists() else {}
            figures["settings"] = {key: value for key, value in shared.items() if key != "base_url"}
            figures[f"{name}-{strategy}"] = {
                "model": summary["settings"]["model"],
                **{key: summary[key] for key in (*_TOTALS, *_COSTS)},
                "reports": {row["task_id"]: {key: row[key] for key in _ROW} for row in rows},
            }
            path.write_text(json.dumps(figures, indent=1) + "\n")
    return figures


def main() -> None:
    data = Path(os.environ.get("EPIC_DATA", "."))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=("validation", "run"))
    parser.add_argument("--python", required=True, help="an interpreter with Flask 2.3's dependencies")
    parser.add_argument("--instances", type=Path, default=data / "swebench-lite-26.jsonl")
    parser.add_argument("--bugs", type=Path, default=data / "toolz-bugs.jsonl", help="from `epic bugs`")
    parser.add_argument("--out", type=Path, default=Path("runs/issues"))
    parser.add_argument("--strategy", action="append", choices=STRATEGIES)
    parser.add_argument("--model")
    parser.add_argument("--base-url")
    parser.add_argument("--allowance", type=int)
    parser.add_argument("--max-tokens", type=int)
    options = parser.parse_args()
    test = f"PYTHONPATH=src {shlex.quote(options.python)} -m pytest -q"
    flask = {"clones": str(data), "test": test, "task": list(CASES)}
    if options.measure == "validation":
        return print(json.dumps(validation(options.instances, flask), indent=1))
    every = max(1, (len(options.bugs.read_bytes().splitlines()) - 1) // BUGS)
    sources: dict[str, tuple[Path, dict[str, Any]]] = {
        "flask": (options.instances, flask),
        "bugs": (options.bugs, {"every": every, "limit": BUGS}),
    }
    return print(json.dumps(end_to_end(sources, options), indent=1))


if __name__ == "__main__":
    main()
