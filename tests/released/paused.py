"""Commands that a release left half done: `python -m tests.released.paused NAME` stores their runs."""

import json
import os
import shutil
import sqlite3
import sys
import tarfile
import tempfile
from contextlib import closing, suppress
from functools import partial
from itertools import count
from pathlib import Path

import epic
from epic.core.home import home
from tests.endpoint import Raw, serve
from tests.experiments.sweep import kit as sweeping
from tests.repair import kit as repairing
from tests.repair.issues import kit as issues
from tests.solve import kit as solving
from tests.tune.test_runs import fixer

PORT = 18431
"""A model's address is part of a run's identity, so it has to be the same every time."""
TEST = "python -m unittest"


def never_fixes(_):
    return repairing.block("return 0")


def commands(folder):
    """For each run: its model, the function that starts it, its source and its settings."""
    solver = partial(solving.model, chance=solving.digest_of)  # The luck that the stored runs had.
    tasks, bugs, project = folder / "tasks.jsonl", folder / "bugs.jsonl", folder / "project"
    report = {"issue": folder / "bug.md", "test": TEST}
    return {
        "solve": (solver, epic.solve_tasks, tasks, {}),
        "paper": (solver, epic.solve_tasks, tasks, {"preset": "paper", "limit": 1}),
        "sweep": (solver, epic.run_sweep, folder / "study.toml", {"seed": [1]}),
        "benchmark": (never_fixes, epic.repair_bugs, bugs, {"limit": 2, "rounds": 1}),
        "project": (never_fixes, epic.repair_bugs, folder / "red", {"test": TEST, "allowance": 3000}),
        "issue": (issues.model(), epic.repair_bugs, project, report),
        "tune": (fixer, epic.tune_templates, bugs, {"generations": 2, "population_size": 2, "calls": 1}),
    }


def give(command, out, server):
    _, start, source, settings = command
    return start(source, out, model="scripted", base_url=server.url, cache=False, workers=1, **settings)


def move(run, old, new):
    """Change the paths that a run has recorded."""
    with closing(sqlite3.connect(run / "run.sqlite", isolation_level=None)) as database:
        database.execute("UPDATE records SET value = replace(value, ?, ?)", [str(old), str(new)])
        database.execute("VACUUM")


def out_of_credit_after(calls, model):
    answered = count(1)
    refusal = Raw(429, {"error": {"message": "No credit", "code": "insufficient_quota"}})
    return lambda body: model(body) if next(answered) <= calls else refusal


def write_inputs(folder):
    sweeping.write_study(folder)
    repairing.write_bugs(folder, 20)
    shutil.copytree(issues.project(folder), folder / "red")
    (folder / "red" / "test_shop.py").write_text(issues.TESTS.replace("total([]), 0", "total([1]), 1"))


def write_runs(folder):
    """Each run stops half way. `ends.json` says how it ends if it does not."""
    ends = {}
    for name, command in commands(folder).items():
        with serve(command[0], port=PORT) as server, tempfile.TemporaryDirectory() as whole:
            summary, calls = give(command, whole, server), len(server.requests)
        ends[name] = {"calls left": calls - calls // 2, **{k: summary[k] for k in ("solved", "tokens")}}
        with serve(out_of_credit_after(calls // 2, command[0]), port=PORT) as server, suppress(epic.Paused):
            give(command, folder / "runs" / name, server)
        move(folder / "runs" / name, folder, "/stored")
        (folder / "runs" / name / "summary.json").unlink()
    (folder / "ends.json").write_text(json.dumps(ends, indent=1))


def main(name):
    with tempfile.TemporaryDirectory() as temporary, tempfile.TemporaryDirectory() as new_home:
        folder = Path(temporary).resolve()
        Path(new_home, "words").symlink_to(home("words"))  # Or they would be downloaded again.
        os.environ.update(EPIC_HOME=new_home, EPIC_VOCABULARY="bytes")
        write_inputs(folder)
        write_runs(folder)
        with tarfile.open(Path(__file__).with_name(f"paused-{name}.tar.xz"), "x:xz") as archive:
            archive.add(folder, ".")


if __name__ == "__main__":
    main(sys.argv[1])
