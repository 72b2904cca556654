"""Checks a benchmark of bugs: every buggy program must fail its tests, and every true fix must pass.

python -m epic.experiments.benchmarks.repair_data humanevalfix PATH/TO/QuixBugs
"""

import json
import sys
from collections import Counter
from typing import Any

from epic.core.errors import InputError
from epic.datasets.bugs.catalog import load_bugs
from epic.sandbox.functions import Sandbox


def examine(source: str) -> dict[str, Any]:
    if (benchmark := load_bugs(source)) is None:
        raise InputError(f"{source} is no benchmark of bugs.")
    symptoms: Counter[str] = Counter()
    exceptions = []
    with Sandbox(1) as sandbox:
        for solved in benchmark.bugs:
            bug = solved.bug
            failure = sandbox.run(bug.program, bug.suite, stop_at_failure=True).first_failure
            symptoms[failure.status if failure else "passed"] += 1
            if failure is None:
                exceptions.append(f"{bug.id}: the buggy program passes")
            if wrong := sandbox.run(solved.fix, bug.suite, stop_at_failure=True).first_failure:
                exceptions.append(f"{bug.id}: the true fix fails: {wrong.detail}")
    return {"name": benchmark.name, "bugs": len(benchmark.bugs), "buggy": symptoms, "exceptions": exceptions}


if __name__ == "__main__":
    print(json.dumps([examine(source) for source in sys.argv[1:] or ["humanevalfix"]], indent=2))
