"""Learns the bundled sequence of forms on MBPP+'s training split. Give it again to continue.

The likeliest candidates answer every task at temperature 0. The others answer the tasks that the best of
those leaves unverified. The sequence is the one that solves most, less the worth of its tokens. Its first
form has no worked examples, since every task pays for that one, on any model.
"""

import argparse
import json
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from typing import Any

from epic.core.calls import Model
from epic.core.hidden import Problem
from epic.core.prompt import Demonstration, Prompt, Section
from epic.core.task import Suite, Task
from epic.datasets.catalog import load_problems
from epic.runs.pool import ResourcePool
from epic.sandbox.functions import Sandbox
from epic.solve.prompt_builder import PromptBuilder, bundled_texts, with_tests
from epic.solve.settings import SolveSettings
from epic.solve.template import LONGEST_SEQUENCE, Template, task_mark

TOKENS_PER_SOLVED = 7000
"""What one more solved task costs `--method epic` on this split, between 350 and 750 tokens a task."""
FIRST = ("stub", "stub brief", "doctest", "text", "examples")
LATER = ("text brief", "doctest brief", "asked")
_SHARED = ("role", "request:plain", "stub:plain")

Trials = Mapping[str, Mapping[str, Sequence[int]]]
"""By form and task: the tokens, whether the code passes the example, and whether it passes all tests."""


def candidates() -> dict[str, Prompt]:
    table = tomllib.loads(Path(__file__).with_name("forms.toml").read_text())
    texts, forms = table["sections"], {}
    for name, settings in table["forms"].items():
        own = settings.pop("sections")
        sections = [
            Section(key, text, place="reply" if key.startswith("opening") else None)
            for key, text in texts.items()
            if key in (*_SHARED, *own)
        ]
        sections += [Section("tests:plain", texts["tests"])] if "asserts:started" in own else []
        form = Prompt(tuple(sections), (("show_examples", True), ("reply_share", 1.0), *settings.items()))
        shown = table["examples"][: settings.get("shots", 0)]
        forms[name] = replace(form, demonstrations=tuple(_demonstration(form, **one) for one in shown))
        forms |= {} if shown else {f"{name} brief": form.with_settings(brief=True)}
    return forms


def _builder(task: Task, form: Prompt) -> PromptBuilder:
    return PromptBuilder(task, bundled_texts(), [form], 256, prefill=True)


def _demonstration(form: Prompt, stub: str, test: str, body: str) -> Demonstration:
    name = stub.removeprefix("def ").partition("(")[0]
    builder = _builder(Task(name, stub, name), form)
    example = builder.demonstration(stub + body, with_tests(builder.original, [test]))
    assert example
    return example


def trial(form: Prompt, problem: Problem, model: Model, sandbox: Sandbox) -> list[int]:
    task, builder = problem.task, _builder(problem.task, form)
    request = builder.code_request(with_tests(builder.original, [task.example]))
    reply = model.complete(request)
    program = builder.read_code(request, reply.samples[0]).program
    verified = sandbox.run(program, Suite(task.entry_point, (task.example,), task.test_setup)).passed
    assert problem.hidden
    solved = verified and sandbox.run(program, problem.hidden, stop_at_failure=True).passed
    return [reply.tokens, int(verified), int(solved)]


def outcome(sequence: Sequence[str], trials: Trials, tasks: Iterable[str]) -> tuple[int, int]:
    """Solved and tokens, if forms are tried until one's code passes the example."""
    solved, tokens = 0, 0
    for task in tasks:
        for spent, verified, right in (trials[name][task] for name in sequence):
            tokens += spent
            if verified:
                solved += right
                break
    return solved, tokens


def best_sequence(sequences: Iterable[Sequence[str]], trials: Trials, tasks: Sequence[str]) -> Sequence[str]:
    def worth(sequence: Sequence[str]) -> float:
        try:
            solved, tokens = outcome(sequence, trials, tasks)
        except KeyError:  # It needs a trial that was not made.
            return float("-inf")
        return solved - tokens / TOKENS_PER_SOLVED

    return max(sequences, key=worth)


def learn(path: Path, model: Model, sandbox: Sandbox) -> tuple[Template, dict[str, Any]]:
    problems = {problem.task.id: problem for problem in load_problems("mbpp+", split="train").problems}
    forms, tasks = candidates(), list(problems)
    trials = json.loads(path.read_text())["trials"] if path.exists() else {}

    def try_all(names: Iterable[str], ids: Sequence[str]) -> None:
        def run(pair: tuple[str, str]) -> list[int]:
            return trial(forms[pair[0]], problems[pair[1]], model, sandbox)

        untried = [(name, task) for name in names for task in ids if task not in trials.setdefault(name, {})]
        with ThreadPoolExecutor(32) as threads:
            for (name, task), row in zip(untried, threads.map(run, untried), strict=True):
                trials[name][task] = row
                path.write_text(json.dumps({"trials": trials}))

    try_all(FIRST, tasks)
    [best] = best_sequence(permutations(FIRST, 1), trials, tasks)
    try_all(LATER, [task for task in tasks if not trials[best][task][1]])
    orders = permutations(FIRST + LATER, LONGEST_SEQUENCE)
    sequence = best_sequence((one for one in orders if not forms[one[0]].demonstrations), trials, tasks)

    def figures(names: Sequence[str]) -> dict[str, int]:
        solved, tokens = outcome(names, trials, tasks)
        return {"solved": solved, "tokens": round(tokens / len(tasks))}

    first, *later = (forms[name] for name in sequence)
    return Template(first, tuple(task_mark(one.task) for one in problems.values()), tuple(later)), {
        "alone": {name: figures([name]) for name in FIRST},
        "in_sequence": {name: figures(sequence[:place]) for place, name in enumerate(sequence, 1)},
        "trials": trials,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("experiments/results/forms.json"))
    parser.add_argument("--templates", type=Path, default=Path("epic/solve/forms.toml"))
    options = parser.parse_args()
    with ResourcePool() as pool:
        template, figures = learn(options.out, pool.model(SolveSettings()), pool.sandbox)
    options.out.write_text(json.dumps(figures) + "\n")
    options.templates.write_text(template.to_toml())
    print(json.dumps({name: value for name, value in figures.items() if name != "trials"}, indent=1))


if __name__ == "__main__":
    main()
