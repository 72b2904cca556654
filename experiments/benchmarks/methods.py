"""Compares finished solve runs on the same tasks, each against the first."""

import argparse
import json
from pathlib import Path
from typing import Any

from epic.stats.intervals import paired_gain

_SUMMARY = (
    "solved",
    "pass_at_1",
    "pass_at_1_interval",
    "verified",
    "errors",
    "calls",
    "tokens",
    "billed_tokens",
)
_METHOD = ("seconds", "tokens_by_purpose", "settings", "word_data", "versions")
_TASK = ("status", "tests_passed", "generation", "stop_reason", "tokens")


def compare(runs: list[Path]) -> dict[str, Any]:
    tasks = [list(map(json.loads, (run / "tasks.jsonl").read_text().splitlines())) for run in runs]
    figures: dict[str, Any] = {}
    for run, rows in zip(runs, tasks, strict=True):
        summary = json.loads((run / "summary.json").read_text())
        if summary["pass_at_1"] is None or [r["task_id"] for r in rows] != [r["task_id"] for r in tasks[0]]:
            raise SystemExit(f"{run} is unfinished, or has other tasks than {runs[0]}.")
        solved, first = ([bool(row["solved"]) for row in side] for side in (rows, tasks[0]))
        figures[run.name] = {
            **{name: summary[name] for name in (*_SUMMARY, *_METHOD)},
            "gain_over_first": paired_gain(solved, first),
            "tasks": {
                row["task_id"]: {"tests": len(row["tests"]), **{name: row[name] for name in _TASK}}
                for row in rows
            },
        }
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, nargs="+")
    print(json.dumps(compare(parser.parse_args().runs), indent=1))


if __name__ == "__main__":
    main()
