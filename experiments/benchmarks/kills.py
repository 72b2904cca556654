"""Kills `epic solve` at random moments, and compares each resumed run with an undisturbed one."""

import argparse
import json
import random
import subprocess
import tempfile
import time
from pathlib import Path

from epic.experiments.benchmarks.loopback import loopback, write_tasks
from epic.experiments.benchmarks.scaling import EPIC, measure

WORKERS = 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = random.Random(options.seed)
    with tempfile.TemporaryDirectory() as folder, loopback(0.02) as server:
        source = write_tasks(Path(folder, "tasks.jsonl"), 24)
        solve = ["solve", str(source), "--workers", str(WORKERS), "--no-cache", *server.options]
        measure([*solve, "--out", f"{folder}/whole"])
        calls, identical, repaid = len(server.arrivals), 0, []
        for number in range(options.kills):
            run = Path(folder, str(number))
            server.arrivals.clear()
            moment = rng.randrange(1, calls - WORKERS)
            with subprocess.Popen([*EPIC, *solve, "--out", str(run)], stderr=subprocess.DEVNULL) as process:
                while len(server.arrivals) < moment and process.poll() is None:
                    time.sleep(0.001)
                time.sleep(rng.uniform(0, server.latency))
                process.kill()
            if process.returncode >= 0:
                raise SystemExit(f"Run {number} ended by itself, with status {process.returncode}.")
            measure(["resume", str(run)])
            identical += all(
                (run / name).read_bytes() == Path(folder, "whole", name).read_bytes()
                for name in ("samples.jsonl", "tasks.jsonl")
            )
            repaid.append(len(server.arrivals) - calls)
    print(
        json.dumps(
            {"kills": options.kills, "identical": identical, "calls": calls, "most_repaid": max(repaid)}
        )
    )


if __name__ == "__main__":
    main()
