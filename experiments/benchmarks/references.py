"""Grade every dataset's reference solutions, and a wrong program for each task.

Run as `python -m epic.experiments.benchmarks.references [DATASET...]`, with names or paths.
"""

import argparse
import json
import time

from epic.datasets.catalog import load_problems
from epic.datasets.public import SOURCES
from epic.sandbox.functions import Sandbox


def measure(source: str, sandbox: Sandbox) -> dict[str, object]:
    dataset = load_problems(source)
    failures, seconds, wrong_passes = {}, {}, []
    cases = 0
    for problem in dataset.problems:
        task, suite = problem.task, problem.hidden
        if suite is None or problem.reference is None:
            continue
        cases += len(suite.cases)
        started = time.perf_counter()
        failure = sandbox.run(problem.reference, suite, stop_at_failure=True).first_failure
        seconds[task.id] = time.perf_counter() - started
        if failure:
            failures[task.id] = f"{failure.status}: {failure.detail}"
        # A stub, left as it is, returns None.
        if sandbox.run(task.stub, suite, stop_at_failure=True).passed:
            wrong_passes.append(task.id)
    slowest = sorted(seconds, key=seconds.__getitem__, reverse=True)[:3]
    return {
        "dataset": dataset.name,
        "tasks": len(seconds),
        "cases": cases,
        "references_passed": len(seconds) - len(failures),
        "references_failed": failures,
        "empty_functions_passed": wrong_passes,
        "seconds": round(sum(seconds.values()), 1),
        "slowest": {task_id: round(seconds[task_id], 1) for task_id in slowest},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=["examples", *SOURCES])
    sources = parser.parse_args().datasets
    with Sandbox() as sandbox:
        for source in sources:
            print(json.dumps(measure(source, sandbox)), flush=True)


if __name__ == "__main__":
    main()
