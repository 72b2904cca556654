"""Commands that a release left half done: `python -m tests.released.paused NAME RUN...` stores their runs."""

import os
import re
import shutil
import sqlite3
import sys
import tarfile
import tempfile
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

import epic
from epic.core.home import home
from epic.repair.templates import Templates
from tests.endpoint import Raw, serve
from tests.experiments.sweep import kit as sweeping
from tests.repair import kit as repairing
from tests.repair.issues import kit as issues
from tests.solve import kit as solving
from tests.tune import labelled_kit as labelled

PORT = 18431
"""A model's address is part of a run's identity, so it has to be the same every time."""
TEST = "python -m unittest"


def never_fixes(_):
    return repairing.block("return 0")


def fixer(body):
    """Repairs two functions in three, whatever the wording, and answers any other request with a rule."""
    numbers = re.findall(r"def add_(\d+)", repairing.asked(body))
    if not numbers or repairing.asked(body).startswith(("A programmer", "A language model")):
        return "Mind the sign."
    return repairing.block(f"y = x + {numbers[-1]}" if int(numbers[-1]) % 3 else "y = x")


def solver(body):
    """Writes code with the luck that the stored runs had."""
    if "<instr" in str(body) or "add_" not in str(body):
        return "Mind the sign."
    return solving.model(body, chance=solving.digest_of)


def commands(folder):
    """For each run: its model, the function that starts it, its source and its settings."""
    tasks, bugs, project = folder / "tasks.jsonl", folder / "bugs.jsonl", folder / "project"
    report = {"issue": folder / "bug.md", "test": TEST}
    small = {"generations": 1, "population_size": 2}
    rows = {"data": folder / "data.csv", "label": "Parity"}
    return {
        "solve": (solver, epic.solve_tasks, tasks, {}),
        "paper": (solver, epic.solve_tasks, tasks, {"preset": "paper", "limit": 1}),
        "sweep": (solver, epic.run_sweep, folder / "study.toml", {"seed": [1]}),
        "benchmark": (never_fixes, epic.repair_bugs, bugs, {"limit": 2, "rounds": 1}),
        "project": (never_fixes, epic.repair_bugs, folder / "red", {"test": TEST, "allowance": 3000}),
        "issue": (issues.model(), epic.repair_bugs, project, report),
        "tune": (fixer, epic.tune_templates, bugs, {"generations": 2, "population_size": 2, "calls": 1}),
        "prompt": (labelled.needs_examples, epic.tune_prompt, folder / "prompt.txt", rows | small),
        "forms": (solver, epic.tune_templates, folder / "more.jsonl", small),
        "repairs": (fixer, epic.tune_templates, bugs, small | {"bug_allowance": 2000}),
        "explore": (never_fixes, epic.repair_bugs, folder / "red", {"test": TEST, "allowance": 3000}),
        "tasks": (solver, epic.solve_tasks, folder / "more.jsonl", {"limit": 4}),
        "edited": (
            fixer,
            epic.repair_bugs,
            bugs,
            {"limit": 4, "patches": 1, "templates": folder / "mine.toml"},
        ),
        "tunings": (solver, epic.run_sweep, folder / "tunings.toml", {}),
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
    labelled.write_data(folder, 40)
    solving.write_tasks(folder / "more.jsonl", 20)
    example = '[[examples]]\nfunction = "one"\nbuggy = "return 0"\nfixed = "return 1"\n'
    (folder / "mine.toml").write_text(Templates.load().to_toml() + example)
    study = (
        'job = "tune"\ntasks = "more.jsonl"\nseeds = [0, 1]\n[base]\ngenerations = 1\npopulation_size = 2\n'
    )
    (folder / "tunings.toml").write_text(study)
    shutil.copytree(issues.project(folder), folder / "red")
    (folder / "red" / "test_shop.py").write_text(issues.TESTS.replace("total([]), 0", "total([1]), 1"))


def write_runs(folder, names):
    """Store each command's run twice: whole in finished/, and in runs/ stopped after two thirds of its calls.

    The study of tunings stops later, so that one of its cells is done.
    """
    for name in names:
        command = commands(folder)[name]
        with serve(command[0], port=PORT) as server:
            give(command, folder / "finished" / name, server)
        calls = len(server.requests)
        model = out_of_credit_after(calls - 1 if name == "tunings" else calls * 2 // 3, command[0])
        with serve(model, port=PORT) as server, suppress(epic.Paused):
            give(command, folder / "runs" / name, server)
        for run in (folder / "runs" / name, folder / "finished" / name):
            move(run, folder, "/stored")
            (run / "summary.json").unlink()


def main(name, *runs):
    with tempfile.TemporaryDirectory() as temporary, tempfile.TemporaryDirectory() as new_home:
        folder = Path(temporary).resolve()
        Path(new_home, "words").symlink_to(home("words"))  # Or they would be downloaded again.
        os.environ.update(EPIC_HOME=new_home, EPIC_VOCABULARY="bytes")
        write_inputs(folder)
        write_runs(folder, runs)
        with tarfile.open(Path(__file__).with_name(f"paused-{name}.tar.xz"), "x:xz") as archive:
            archive.add(folder, ".")


if __name__ == "__main__":
    main(*sys.argv[1:])
