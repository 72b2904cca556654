"""Stores what today's code writes, for later releases to open: `python -m tests.released.freeze NAME`."""

import json
import os
import sqlite3
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import epic
from epic.core.home import home
from tests.bugs import kit as bugs
from tests.endpoint import serve
from tests.experiments.sweep import kit as sweeping
from tests.released.paused import fixer, solver
from tests.repair import kit as repairing
from tests.repair.issues import kit as issues
from tests.solve import kit as solving
from tests.tune import labelled_kit as labelled

TEST = "python -m unittest"
SMALL = {"generations": 1, "population_size": 2}


def tune(source, out, server):
    epic.tune_templates(source, out, model="scripted", base_url=server.url, cache=False, **SMALL)


def brief_is_best(parts, item):
    return "brief" in parts["writer"] or item % 4 == 0


def write_everything(folder):
    runs = folder / "runs"
    with serve(solving.model) as server:
        solving.solve(solving.write_tasks(folder / "tasks.jsonl", 2), runs / "solve", server, cache=True)
        sweeping.sweep(sweeping.write_study(folder), runs / "sweep", server)
    with serve(fixer) as server:
        source = repairing.write_bugs(folder, 20)
        tune(source, runs / "tune", server)
        repairing.repair(source, runs / "benchmark", server, limit=3, rounds=1, patches=1)
    with serve(labelled.needs_examples) as server:
        labelled.tune(folder, server, "runs/prompt", **SMALL)
        given = {"model": "scripted", "base_url": server.url, "cache": False}
        data = json.loads((runs / "prompt/summary.json").read_text())["settings"]
        rows = {name: data[name] for name in ("data", "label", "metric")}
        epic.evaluate([folder / "prompt.txt", runs / "prompt"], runs / "eval", **rows, **given)
    with serve(lambda _: "<instruction>Be brief.</instruction>") as server:
        parts = {"writer": "Answer.", "depth": epic.Choice(1, 2)}
        given["base_url"] = server.url
        epic.optimize(parts, brief_is_best, range(80), out=runs / "system", trials=150, **given, **SMALL)
    with serve(solver) as server:
        tasks = solving.write_tasks(folder / "more.jsonl", 20)
        tune(tasks, runs / "forms", server)
    project = issues.project(folder)
    with serve(issues.model()) as server:
        repairing.repair(project, runs / "issue", server, issue=folder / "bug.md", test=TEST)
    (project / "test_shop.py").write_text(issues.TESTS.replace("total([]), 0", "total([1]), 1"))
    with serve(lambda _: repairing.block("def total(prices):\n    return sum(prices)")) as server:
        repairing.repair(project, runs / "project", server, test=TEST, at="shop.py:5", patches=1)
    bugs.make(bugs.project(folder / "made"), folder / "made" / "bugs.jsonl", test=TEST)


def forget_the_folder(folder):
    for path in folder.glob("runs/*/summary.json"):
        path.write_text(path.read_text().replace(str(folder), "/stored"))
        with closing(sqlite3.connect(path.with_name("run.sqlite"), isolation_level=None)) as database:
            for table in ("facts", "records"):
                database.execute(f"UPDATE {table} SET value = replace(value, ?, '/stored')", [str(folder)])
            database.execute("VACUUM")


def main(name):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve()
        (folder / "home").mkdir()
        (folder / "home" / "words").symlink_to(home("words"))  # Or they would be downloaded again.
        os.environ.update(EPIC_HOME=str(folder / "home"), EPIC_VOCABULARY="bytes")
        write_everything(folder)
        forget_the_folder(folder)
        with tarfile.open(Path(__file__).with_name(f"{name}.tar.xz"), "x:xz") as archive:
            for part in ("runs", "made", "home/replies.sqlite", "study.toml", "tasks.jsonl"):
                archive.add(folder / part, part)


if __name__ == "__main__":
    main(sys.argv[1])
