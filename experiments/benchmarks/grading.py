"""Times `epic grade` beside human-eval and EvalPlus: whole processes, the same samples, the same workers.

EvalPlus needs an environment of its own. Name its command to include it:

    python -m epic.experiments.benchmarks.grading --evalplus /path/to/venv/bin/evalplus.evaluate

The rivals run the samples without confinement, as they always do.
"""

import argparse
import json
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from statistics import median

from epic.core.hidden import Problem
from epic.datasets.catalog import load_problems
from epic.datasets.files import read_records
from epic.sandbox.functions import Sandbox, usable_cores
from epic.source.extract import extract

Sample = dict[str, str]


@dataclass(frozen=True)
class Grader:
    command: list[str]
    results: Path
    read: Callable[[Path], list[bool]]


def usable_completions(problem: Problem, pool: Sequence[str], sandbox: Sandbox) -> Iterator[str]:
    """Distinct programs that end quickly, so that no grader gains from a cache or loses on a time limit."""
    assert problem.hidden
    suite, seen = replace(problem.hidden, seconds=0.5), set()
    for text in pool:
        code = extract(text, problem.task)
        if code.found and code.program not in seen:
            seen.add(code.program)
            if sandbox.run(code.program, suite).outcomes[0].status not in ("timeout", "memory"):
                yield text


def choose_samples(data: Path, per_task: int) -> list[Sample]:
    """`per_task` on average: where a pool has too few distinct programs, other tasks give one more."""
    records = read_records(data / "pools" / "codegen-16b-solutions.jsonl.gz")
    pools = {record.task_id(): record.texts("samples") for record in records}
    with Sandbox() as sandbox:
        problems = load_problems(str(data / "HumanEval.jsonl.gz")).problems
        usable = {p.task.id: usable_completions(p, pools[p.task.id], sandbox) for p in problems}
        chosen = {task: list(islice(texts, per_task)) for task, texts in usable.items()}
        spare = ((task, text) for task, texts in usable.items() for text in islice(texts, 1))
        for task, text in islice(spare, per_task * len(chosen) - sum(map(len, chosen.values()))):
            chosen[task].append(text)
    return [{"task_id": task, "completion": text} for task, texts in chosen.items() for text in texts]


def passes_in_lines(path: Path) -> list[bool]:
    return [json.loads(line)["passed"] for line in path.read_text().splitlines()]


def passes_in_evalplus(path: Path) -> list[bool]:
    tasks = json.loads(path.read_text())["eval"]
    ordered = sorted(tasks, key=lambda task: int(task.partition("/")[2]))
    return [result["base_status"] == "pass" for task in ordered for result in tasks[task]]


def graders(samples: Path, data: Path, workers: int, evalplus: str | None) -> dict[str, Grader]:
    scripts, problems = Path(sys.executable).parent, data / "HumanEval.jsonl.gz"
    found = {
        "epic": Grader(
            [f"{scripts}/epic", "grade", str(samples), f"--problems={problems}", f"--workers={workers}"],
            samples.with_name("samples_results.jsonl"),
            passes_in_lines,
        ),
        "human-eval": Grader(
            [f"{scripts}/evaluate_functional_correctness", str(samples), f"--n_workers={workers}"],
            samples.with_name("samples.jsonl_results.jsonl"),
            passes_in_lines,
        ),
    }
    if evalplus:
        options = ["--dataset=humaneval", f"--samples={samples}", "--base_only", f"--parallel={workers}"]
        results = samples.with_name("samples_eval_results.json")
        found["evalplus"] = Grader([*shlex.split(evalplus), *options], results, passes_in_evalplus)
    return found


def run(grader: Grader, environment: dict[str, str]) -> dict[str, float]:
    grader.results.unlink(missing_ok=True)
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.time()
    done = subprocess.run(grader.command, env=environment, cwd=grader.results.parent, capture_output=True)
    ended, after = time.time(), resource.getrusage(resource.RUSAGE_CHILDREN)
    if not grader.results.exists():
        sys.exit(f"{shlex.join(grader.command)} wrote no results:\n{done.stderr.decode()[-2000:]}")
    return {
        "seconds": ended - started,
        # EvalPlus can idle for up to 20 s after it has finished, until a watcher thread wakes.
        "seconds_to_results": grader.results.stat().st_mtime - started,
        "cpu_seconds": after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime,
    }


def write_samples(path: Path, samples: Sequence[Sample]) -> None:
    path.write_text("".join(json.dumps(sample) + "\n" for sample in samples))


def compare(
    tools: dict[str, Grader], samples: Sequence[Sample], repeats: int, environment: dict[str, str]
) -> dict[str, dict[str, object]]:
    rounds = [{name: run(tool, environment) for name, tool in tools.items()} for _ in range(repeats)]
    times = {name: {key: median(r[name][key] for r in rounds) for key in rounds[0][name]} for name in tools}
    ours = tools["epic"].read(tools["epic"].results)
    report: dict[str, dict[str, object]] = {}
    for name, tool in tools.items():
        theirs = tool.read(tool.results)
        report[name] = {key: round(value, 2) for key, value in times[name].items()} | {"passed": sum(theirs)}
        if name != "epic":
            rows = enumerate(zip(samples, ours, theirs, strict=True), 1)
            differing = [{"line": n, "task_id": s["task_id"], "epic": a} for n, (s, a, b) in rows if a != b]
            report[name] |= {
                "epic_speedup": {key: round(times[name][key] / times["epic"][key], 2) for key in times[name]},
                "verdicts_agreeing": len(samples) - len(differing),
                "verdicts_differing": differing,
            }
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--evalplus", metavar="COMMAND")
    parser.add_argument("--workers", type=int, default=usable_cores())
    parser.add_argument("--per-task", type=int, default=10)
    parser.add_argument("--repeats", type=int, default=1)
    options = parser.parse_args()
    if "EPIC_DATA" not in os.environ:
        parser.error("set EPIC_DATA to the folder of public data")
    data = Path(os.environ["EPIC_DATA"]).resolve()
    samples = choose_samples(data, options.per_task)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "samples.jsonl")
        plus = {"HUMANEVAL_OVERRIDE_PATH": str(data / "HumanEvalPlus.jsonl.gz"), "XDG_CACHE_HOME": folder}
        environment = os.environ | plus | {"HF_HUB_OFFLINE": "1"}
        tools = graders(path, data, options.workers, options.evalplus)
        if options.evalplus:  # An untimed run with one sample a task fills its ground-truth cache.
            write_samples(path, list({sample["task_id"]: sample for sample in samples}.values()))
            run(tools["evalplus"], environment)
        write_samples(path, samples)
        report = compare(tools, samples, options.repeats, environment)
    print(json.dumps({"samples": len(samples), "workers": options.workers, **report}, indent=2))


if __name__ == "__main__":
    main()
