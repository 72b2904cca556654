"""Time and memory of `epic sweep` when the cache has every reply, by number of cells."""

import argparse
import json
import os
import tempfile
from pathlib import Path

from epic.experiments.benchmarks.loopback import Loopback, loopback, write_tasks
from epic.experiments.benchmarks.scaling import measure

SEEDS = 5


def write_study(folder: Path, cells: int) -> Path:
    """Each allowance is a setting of its own, and is too large to change a request."""
    allowances = [10**6 + number for number in range(cells // SEEDS)]
    path = folder / f"study-{cells}.toml"
    path.write_text(
        f'tasks = "tasks.jsonl"\nseeds = {list(range(SEEDS))}\ndesign = "grid"\n'
        f'[base]\nmutator = "model"\n[vary]\nallowance = {allowances}\n'
    )
    return path


def sweep(folder: Path, cells: int, server: Loopback) -> dict[str, float]:
    out, before = folder / f"run-{cells}", len(server.arrivals)
    cpu = -sum(os.times()[2:4])
    seconds, megabytes = measure(
        ["sweep", str(write_study(folder, cells)), "--out", str(out), *server.options]
    )
    summary = json.loads((out / "summary.json").read_text())
    return {
        "cells": summary["cells_done"],
        "calls": summary["calls"],
        "calls_to_the_endpoint": len(server.arrivals) - before,
        "seconds": round(seconds, 1),
        "seconds_a_cell": round(seconds / cells, 4),
        "cpu_seconds": round(cpu + sum(os.times()[2:4]), 1),
        "peak_mb": round(megabytes),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, nargs="+", default=[250, 500, 1000])
    parser.add_argument("--tasks", type=int, default=8, help="in each cell")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, loopback(0) as server:
        folder = Path(name)
        os.environ["EPIC_HOME"] = str(folder / "home")
        write_tasks(folder / "tasks.jsonl", options.tasks)
        sweep(folder, SEEDS, server)  # Fills the cache.
        runs = [sweep(folder, cells, server) for cells in options.cells]
    print(json.dumps({"tasks_a_cell": options.tasks, "runs": runs}, indent=2))


if __name__ == "__main__":
    main()
