"""Runs bugs of BugsInPy or Defects4J from end to end, with a scripted model that gives the true fix.

The location is given. It measures the readers and the pipeline, and no model.
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

from epic.core.errors import InputError
from epic.datasets.bugs import clones, revisions
from epic.experiments.benchmarks.loopback import loopback
from epic.repair.job import RepairJob
from epic.runs import runner
from epic.runs.invocation import Invocation
from epic.runs.watcher import Watcher
from epic.source.diffs import make_diff


def outcome(folder: Path, number: str, clone: Path, test: str | None) -> str:
    bug = revisions.read(folder, number, clone, test)
    if (patch := folder / "bugs" / number / "bug_patch.txt").exists():
        fix = patch.read_bytes()
    else:
        with bug.exported() as root:
            fixed = {path: clones.git(clone, "show", f"{bug.commit}:{path}") for path in bug.fix}
            fix = b"".join(make_diff(path, (root / path).read_bytes(), data) for path, data in fixed.items())
    reply = f"```diff\n{fix.decode(errors='replace')}```"
    with tempfile.TemporaryDirectory() as out, loopback(0, lambda *_: reply) as server:
        settings: dict[str, Any] = {"model": "loopback", "base_url": server.options[-1], "cache": False}
        settings |= {"repository": clone, "task": number, "test": test, "rounds": 1, "allowance": 8000}
        runner.start(RepairJob, Invocation(str(folder), settings, Path(out)), Watcher()).whole()
        row = json.loads(Path(out, "tasks.jsonl").read_text())
    return (
        "fixed"
        if row["solved"]
        else " ".join((row["error"] or row["closest_failure"] or "no fix").split())[:120]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="one project's folder in either benchmark")
    parser.add_argument("--repository", type=Path, required=True)
    parser.add_argument("--test")
    parser.add_argument("--last", type=int, default=12, help="how many bugs, from the end of the list")
    options = parser.parse_args()
    rows = {}
    for number in (revisions.bug_numbers(options.folder) or [])[-options.last :]:
        try:
            rows[number] = outcome(options.folder, number, options.repository.resolve(), options.test)
        except InputError as error:
            rows[number] = str(error).replace(str(options.repository.resolve()), "the clone")[:120]
    print(json.dumps(rows, indent=1))


if __name__ == "__main__":
    main()
