"""Time and size of the report of a large solve run: a real run's searches, repeated under new names."""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from epic.runs.run import Run
from epic.store.run import RunStore

INDIVIDUALS = 16


def enlarge(source: Path, folder: Path, tasks: int) -> int:
    """Return the number of individuals. The copies lie too far apart for compression to gain by them."""
    with RunStore.open(source, read_only=True) as old, RunStore.start(folder, old.identity) as new:
        new.put_many("run", old.items("run"))
        calls = defaultdict(list)
        for call in old.ledger.calls():
            calls[call.scope].append(call)
        searches = {task: old.individuals(task) for task in old.keys("result")}
        longest = [task for task, search in searches.items() if len(search) >= INDIVIDUALS]
        if len(longest) < 10:
            raise SystemExit(f"{source} needs at least 10 tasks whose search scored {INDIVIDUALS} prompts.")
        chosen = list(itertools.islice(itertools.cycle(longest), tasks))
        for number, task in enumerate(chosen):
            name, problem = f"task/{number}", old.get("problem", task) or {}
            new.put("problem", name, problem | {"task": problem["task"] | {"id": name}})
            new.put("result", name, (old.get("result", task) or {}) | {"task_id": name})
            new.add_individuals(name, searches[task])
            for call in calls[task]:
                new.ledger.record(replace(call, scope=name))
        summary = Run(new).summary(None) | {"tasks": tasks, "finished": tasks}
        new.write_file("summary.json", [json.dumps(summary)])
    return sum(len(searches[task]) for task in chosen)


def measure(folder: Path, page: Path) -> tuple[float, float]:
    """The whole command's wall and CPU seconds."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "epic", "report", str(folder), "--out", str(page)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("epic report failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="A finished run of epic solve --preset paper.")
    parser.add_argument("--tasks", type=int, default=974)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, page = Path(scratch, "run"), Path(scratch, "report.html")
        individuals = enlarge(options.run, folder, options.tasks)
        wall, cpu = zip(*(measure(folder, page) for _ in range(3)), strict=True)
        figures = {
            "tasks": options.tasks,
            "individuals": individuals,
            "seconds": round(statistics.median(wall), 2),
            "cpu_seconds": round(statistics.median(cpu), 2),
            "megabytes": round(page.stat().st_size / 1e6, 2),
        }
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
