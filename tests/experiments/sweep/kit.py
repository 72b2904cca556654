"""Small studies, run against a scripted endpoint."""

import csv

from epic.experiments.sweep.job import SweepJob
from epic.runs import runner
from epic.runs.invocation import Invocation
from epic.runs.watcher import Watcher
from tests.solve.kit import write_tasks
from tests.tune import labelled_kit

BASE = '[base]\nmutator = "model"\ngenerations = 2\npopulation_size = 2\n'
VARY = '[vary]\npopulation_size = [3]\nmethod = ["retry"]\n'


def write_study(folder, body=BASE + VARY, seeds=(0, 1), tasks=2):
    write_tasks(folder / "tasks.jsonl", tasks)
    path = folder / "study.toml"
    path.write_text(f'tasks = "tasks.jsonl"\nseeds = {list(seeds)}\n{body}')
    return path


def sweep(path, out, server, scheduler=None, watcher=None, **options):
    options = {"model": "scripted", "base_url": server.url, "cache": False, **options}
    invocation = Invocation(str(path), options | {"scheduler": scheduler}, out)
    return runner.start(SweepJob, invocation, watcher or Watcher())


def table(out):
    with (out / "results.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def results(out):
    return [row | {"seconds": None} for row in table(out)]


def write_tuning_study(folder, vary, rows=24, seeds=(0, 1, 2)):
    """A grid of short tunings of a user's own prompt."""
    labelled_kit.write_data(folder, rows)
    top = f'job = "tune"\ntasks = "prompt.txt"\ndesign = "grid"\nseeds = {list(seeds)}'
    base = 'data = "data.csv"\nlabel = "Parity"\ngenerations = 1\npopulation_size = 2'
    path = folder / "study.toml"
    path.write_text(f"{top}\n[base]\n{base}\n[vary]\n{vary}\n")
    return path
