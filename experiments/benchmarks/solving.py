"""Runs one shard of the comparison of methods, and writes its per-task results. Give it again to continue."""

import argparse
import json
from pathlib import Path
from typing import Any

from epic.core.hidden import Problem
from epic.datasets.catalog import load_problems, pick
from epic.runs import runner
from epic.runs.invocation import Invocation
from epic.runs.watcher import Watcher
from epic.sandbox.functions import Sandbox
from epic.solve.job import SolveJob
from epic.store.run import RunStore

ALLOWANCE = 2000
DATA: dict[str, dict[str, Any]] = {"humaneval+": {}, "mbpp+": {"split": "test", "tests": "examples"}}
ARMS: dict[str, dict[str, Any]] = {
    "forms": {},
    "best-of-n": {"method": "best-of-n"},
    "epic": {"method": "epic"},
    "retry": {"method": "retry"},
    "direct": {"method": "direct"},
    "reflexion": {"method": "reflexion"},
    "ldb": {"method": "ldb"},
    "lats": {"method": "lats"},
    "paper": {"preset": "paper", "tests": "generated", "allowance": None},
    "paper-examples": {"preset": "paper"},
}


def run_shard(
    data: str, arm: str, shard: int, shards: int, runs: Path, every: int = 1, **more: Any
) -> dict[str, Any]:
    settings = {"allowance": ALLOWANCE, "tests": "auto", **DATA.get(data, {}), **ARMS[arm], **more}
    problems = pick(load_problems(data, split=settings.get("split")).problems, every=every)[shard::shards]
    folder = runs / f"{Path(data).stem}-{arm}-every-{every}-{shard}-of-{shards}"
    chosen = settings | {"task": [problem.task.id for problem in problems]}
    summary = runner.start(SolveJob, Invocation(data, chosen, folder), Watcher()).whole()
    with RunStore.open(folder, read_only=True) as store, Sandbox() as sandbox:
        tasks = {problem.task.id: graded_steps(problem, store, sandbox) for problem in problems}
    recorded = {
        name: value for name, value in summary["settings"].items() if name not in ("task", "base_url")
    }
    method = {name: summary[name] for name in ("seconds", "tokens_by_purpose", "versions")}
    return {
        "data": data,
        "arm": arm,
        "shard": shard,
        "shards": shards,
        "settings": recorded,
        **method,
        "tasks": tasks,
    }


def graded_steps(problem: Problem, store: RunStore, sandbox: Sandbox) -> dict[str, Any]:
    """`steps` has the tokens spent, and whether the choice at that point passes the hidden tests."""
    result: Any = store.get("result", problem.task.id)
    choices: Any = store.get("choices", problem.task.id)
    assert problem.hidden
    passes = [
        result["solved"]
        if code == result["completion"]
        else sandbox.run(problem.task.stub + code, problem.hidden, stop_at_failure=True).passed
        for code in choices["completions"]
    ]
    steps = [[tokens, passes[code]] for tokens, code in choices["steps"] if tokens < result["tokens"]]
    calls = (store.ledger.call(problem.task.id, position) for position in range(result["calls"]))
    output = sum(call.reply.usage.output_tokens for call in calls if call and call.reply)
    kept = {name: result[name] for name in ("status", "verified", "tests_from", "stop_reason", "calls")}
    return kept | {"output_tokens": output, "steps": [*steps, [result["tokens"], result["solved"]]]}


def write_shard(shard: dict[str, Any], path: Path) -> None:
    """A line for each task."""
    head = json.dumps({name: value for name, value in shard.items() if name != "tasks"})
    rows = ",\n".join(f"{json.dumps(task)}: {json.dumps(row)}" for task, row in shard["tasks"].items())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'{head[:-1]}, "tasks": {{\n{rows}\n}}}}\n')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", choices=DATA)
    parser.add_argument("arm", choices=ARMS)
    parser.add_argument("--shard", type=int, default=0)
    parser.add_argument("--shards", type=int, default=1)
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--settings", type=json.loads, default={}, help='more, as JSON: {"model": "NAME"}')
    parser.add_argument("--runs", type=Path, default=Path("runs/solving"))
    parser.add_argument("--out", type=Path, default=Path("experiments/results/solving"))
    options = parser.parse_args()
    if not 0 <= options.shard < options.shards:
        parser.error("--shard counts from 0, and is below --shards")
    more = {"every": options.every, "workers": 24} | options.settings
    shard = run_shard(options.data, options.arm, options.shard, options.shards, options.runs, **more)
    write_shard(shard, options.out / f"{options.data}-{options.arm}-{options.shard}.json")


if __name__ == "__main__":
    main()
