"""Records in HumanEval's form, which is also the form of a user's own tasks."""

import ast
from dataclasses import replace

from epic.core.errors import InputError
from epic.core.hidden import Problem
from epic.core.task import Suite, Task
from epic.datasets.files import Record
from epic.datasets.syntax import Function, parse
from epic.source.functions import is_placeholder

SECONDS = 15.0
"""human-eval's grader allows a task 3, which fails right but slow answers on a slow machine."""


def problem(record: Record) -> Problem:
    task = task_of(record)
    return Problem(task, _suite(record, task), reference_of(record, task))


def task_of(record: Record) -> Task:
    task_id, prompt = record.task_id(), record.text("prompt")
    advice = 'Write the "prompt" as Python that ends with a function\'s signature and docstring.'
    try:
        body = parse(prompt, f'{record.place}: "prompt"').body
    except InputError as error:
        raise InputError(f"{error} {advice}") from None
    if not body or not isinstance(function := body[-1], Function):
        raise InputError(f"{record.place}: no function to write. {advice}")
    entry_point = record.text("entry_point", "").strip() or function.name
    if entry_point != function.name:
        raise InputError(
            f'{record.place}: "entry_point" is {entry_point}, but the prompt ends with {function.name}. '
            "Put the function to write last."
        )
    return Task(task_id, _without_placeholder(prompt, function), entry_point)


def reference_of(record: Record, task: Task) -> str | None:
    solution = record.text("canonical_solution", "")
    return task.stub + solution if solution.strip() else None


def _without_placeholder(prompt: str, function: Function) -> str:
    """A completion follows the stub directly, so a `raise NotImplementedError` would come first."""
    *before, last = function.body
    if before and is_placeholder(last) and last.lineno != before[-1].end_lineno:
        prompt = "\n".join(prompt.split("\n")[: before[-1].end_lineno])
    return prompt if prompt.endswith("\n") else prompt + "\n"


def _suite(record: Record, task: Task) -> Suite | None:
    name, place = task.entry_point, f'{record.place}: "test"'
    listed = isinstance(record.fields.get("test"), list)
    test = "\n".join(record.texts("test")) if listed else record.text("test", "")
    if not test.strip():
        return None
    module = parse(test, place)
    if not any(isinstance(node, Function) and node.name == "check" for node in module.body):
        from epic.datasets.pytests.suites import whole_suite

        return replace(whole_suite(test, place, task), seconds=SECONDS)
    match module.body[-1]:
        case ast.Expr(ast.Call(ast.Name("check"))) as call:
            test = "\n".join(test.split("\n")[: call.lineno - 1])
    if name == "check":
        return Suite(name, ("check(_candidate)",), f"_candidate = check\n{test}", SECONDS)
    return Suite(name, (f"check({name})",), test, SECONDS)
