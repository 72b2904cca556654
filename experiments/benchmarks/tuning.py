"""Compares `epic tune` with its rivals and its own ablations, at one allowance and on the same splits.

A cell is one data set, method and seed. Each is a run under --out, which the same command continues, and is
added to --json when it ends. GEPA and DSPy are no dependencies, and DSPy's conflict with the project's:
`pip install --target RIVALS gepa==0.1.4 dspy==3.4.1 optuna`, and give that folder as --rivals.
"""

import argparse
import json
import sys
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, Self

from joblib import Parallel, delayed

from epic.experiments.benchmarks.labelled_data import SETS, write_set
from epic.experiments.benchmarks.tuning_figures import RANKED, Cell, applies, table
from epic.experiments.benchmarks.tuning_gepa import gepa
from epic.experiments.benchmarks.tuning_mipro import mipro
from epic.experiments.benchmarks.tuning_rival import Contest, Rival
from epic.runs import runner
from epic.runs.ending import Files
from epic.runs.invocation import Invocation
from epic.runs.job import Record
from epic.runs.pool import ResourcePool
from epic.runs.run import Run
from epic.runs.watcher import Watcher
from epic.store.run import RunStore
from epic.tune.job import TUNING, TuneJob
from epic.tune.labelled.plan import LabelledPlan

RIVALS: dict[str, Rival] = {"gepa": gepa, "mipro": mipro}
METHODS: dict[str, dict[str, Any]] = {
    "epic": {},
    "random": {"method": "random"},
    "gepa": {},
    "mipro": {},
    **{f"without-{part}": {"without": [part]} for part in ("inheritance", "words", "reflect", "examples")},
}
"""Each method's own settings."""
_KEPT = (
    "splits",
    "tuning_tokens",
    "search_stop",
    "winner",
    "withdrawn",
    "operators",
    "rewrites",
    "test",
    "by_origin",
    "rival",
)


@dataclass
class _Printing(Watcher):
    cell: str

    def noted(self, task_id: str, remark: str, detail: bool) -> None:
        if not detail:
            print(f"{self.cell}: {remark}", flush=True)


def run_cell(source: str, method: str, settings: dict[str, Any], folder: Path, shared: ResourcePool) -> Cell:
    """Cells that run together share one model, which then writes their replies in the same passes."""

    class Job(TuneJob):
        @classmethod
        def read(cls, source: str, settings: Any, pool: ResourcePool, out: Path | None = None) -> Self:
            return super().read(source, settings, shared, out)

    class RivalJob(Job):
        """A rival's winner is no individual of EPiC's, so there is no prompt to ship."""

        def _sent_settings(self, store: RunStore, found: Record) -> Record:
            return {}

        def files(self, run: Run) -> Files:
            job, found = self.plan.job, (self.result(run.store, TUNING) or {}).get("rows", [])
            rows = job.with_data(found) if isinstance(job, LabelledPlan) else found
            return {"tasks.jsonl": (json.dumps(row) + "\n" for row in rows)}

        def run(self, item: str, run: Run, watcher: Watcher) -> dict[str, Any]:
            with self.plan.workload(run.gateway.account("traits"), run.store, self.pool) as workload:
                return RIVALS[method](Contest(self.tuner(workload, run, watcher), workload, run))

    invocation = Invocation(source, settings | METHODS[method], folder)
    summary = runner.start(RivalJob if method in RIVALS else Job, invocation, _Printing(folder.name)).whole()
    rows = [json.loads(line) for line in (folder / "tasks.jsonl").read_text().splitlines()]
    return {name: summary[name] for name in _KEPT if name in summary} | {
        "settings": {name: summary["settings"][name] for name in ("model", "rewriter", "allowance")},
        "changes": next(one["changes"] for one in summary["templates"] if one["number"] == summary["winner"]),
        "groups": " ".join(row.get("function", row["task_id"]) for row in rows),
        "solved": "".join(str(int(row["solved"])) for row in rows),
        "default_solved": "".join(str(int(row["default"]["solved"])) for row in rows),
    }


def _source(name: str, options: argparse.Namespace) -> tuple[str | Path, dict[str, Any]]:
    if name in SETS:
        return write_set(options.checkouts, name, options.out / "data", options.test_rows)
    return (options.bugs, {}) if name == "toolz" else (name, {"tests": "examples"})


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="*", default=["agnews", "sst-5", "mbpp+", "toolz"])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=RANKED)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--checkouts", type=Path, help="the folder that holds the sets' repositories")
    parser.add_argument("--bugs", help="what `epic bugs` made of toolz")
    parser.add_argument("--rivals", help="the folder that holds GEPA and DSPy")
    parser.add_argument("--allowance", type=int, default=400_000)
    parser.add_argument("--test-rows", type=int, default=200)
    parser.add_argument("--settings", type=json.loads, default={}, help='more, as JSON: {"rewriter": "NAME"}')
    parser.add_argument("--together", type=int, default=1, help="how many cells run at a time")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--json", type=Path, required=True)
    options = parser.parse_args(arguments)
    for name in options.sets:
        if (name in SETS and not options.checkouts) or (name == "toolz" and not options.bugs):
            parser.error(f"{name} needs {'--checkouts' if name in SETS else '--bugs'}")
    sys.path += [options.rivals] if options.rivals else []
    cells = json.loads(options.json.read_text()) if options.json.exists() else {}
    sources = {name: _source(name, options) for name in options.sets}
    # Methods go in turn, so that one finds in the cache the trials that it shares with another.
    keys = [
        f"{name} {method} {seed}"
        for method, seed, name in product(options.methods, options.seeds, options.sets)
        if applies(method, name)
    ]

    def run(key: str) -> tuple[str, Cell]:
        name, method, seed = key.split()
        source, settings = sources[name]
        settings = settings | {"seed": int(seed), "allowance": options.allowance} | options.settings
        return key, run_cell(str(source), method, settings, options.out / key.replace(" ", "-"), pool)

    with ResourcePool() as pool:
        parallel = Parallel(options.together, prefer="threads", return_as="generator_unordered")
        for key, cell in parallel([delayed(run)(key) for key in keys if key not in cells]):
            cells[key] = cell
            (draft := options.json.with_suffix(".part")).write_text(json.dumps(cells, indent=1) + "\n")
            draft.replace(options.json)
    print(*table(cells), sep="\n")


if __name__ == "__main__":
    main()
