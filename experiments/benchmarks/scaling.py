"""Whole-process time and memory of `epic solve` against a slow endpoint."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from epic.experiments.benchmarks.loopback import loopback, write_tasks

EPIC = [sys.executable, "-m", "epic"]


def measure(arguments: list[str]) -> tuple[float, float]:
    """Seconds, and the main process's peak memory in MB."""
    start = time.perf_counter()
    with subprocess.Popen(
        [*EPIC, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"epic {' '.join(arguments)} failed")
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def solve(method: str, tasks: int, workers: int, latency: float) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder, loopback(latency) as server:
        source = write_tasks(Path(folder, "tasks.jsonl"), tasks)
        options = ["--out", f"{folder}/run", "--workers", str(workers), "--no-cache", *server.options]
        seconds, megabytes = measure(["solve", str(source), "--method", method, *options])
    ideal = len(server.arrivals) * latency / workers
    return {
        "tasks": tasks,
        "calls": len(server.arrivals),
        "samples": sum(server.samples),
        "seconds": round(seconds, 1),
        "ideal_seconds": round(ideal, 1),
        "times_ideal": round(seconds / ideal, 3),
        "peak_mb": round(megabytes),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, nargs="+", default=[164, 1640])
    parser.add_argument("--methods", nargs="+", default=["retry", "forms"])
    parser.add_argument("--workers", type=int, default=64)
    parser.add_argument("--latency", type=float, default=0.5)
    options = parser.parse_args()
    figures = {
        method: [solve(method, tasks, options.workers, options.latency) for tasks in options.tasks]
        for method in options.methods
    }
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
