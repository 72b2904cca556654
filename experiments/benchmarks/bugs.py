"""How long `epic bugs` takes on a library, and how much memory."""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

_SAMPLE_SECONDS = 0.1


def _cpu_seconds() -> float:
    """Of this process's descendants, living or not."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    living = sum(sum(child.cpu_times()[:4]) for child in psutil.Process().children(recursive=True))
    return float(ended.ru_utime + ended.ru_stime + living)


def _memory(process: psutil.Process) -> int:
    """Pages that forks share count for each of them, so this errs high."""
    total = 0
    with suppress(psutil.Error):
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                total += each.memory_info().rss
    return total


def make(project: Path, command: str, limit: int, out: Path) -> dict[str, Any]:
    options = ["--test", command, "--limit", str(limit), "--out", str(out), "--json"]
    began, peak = time.perf_counter(), 0
    with psutil.Popen(
        [sys.executable, "-m", "epic", "bugs", project, *options], stdout=subprocess.PIPE
    ) as run:
        while run.poll() is None:
            peak = max(peak, _memory(run))
            time.sleep(_SAMPLE_SECONDS)
        if run.returncode:
            sys.exit(run.returncode)
        summary: dict[str, Any] = json.load(run.stdout)
    del summary["out"]
    return summary | {
        "wall_seconds": round(time.perf_counter() - began, 1),
        "cpu_seconds": round(_cpu_seconds(), 1),
        "peak_mb": round(peak / 2**20),
        "file_kb": round(out.stat().st_size / 1024),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("command")
    parser.add_argument("--limit", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "bugs.jsonl")
        figures = make(options.project, options.command, options.limit, out)
    print(json.dumps({"project": options.project.name, **figures}, indent=2))


if __name__ == "__main__":
    main()
