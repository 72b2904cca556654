"""Records in HumanEval's form, which is also the form of a user's own tasks."""

import ast
from dataclasses import replace

from epic.core.errors import InputError
from epic.core.hidden import Problem
from epic.core.task import Suite, Task
from epic.datasets.files import Record
from epic.datasets.stubs import functions_of, is_empty
from epic.datasets.syntax import Function, parse
from epic.source.functions import is_placeholder
from epic.source.programs import read_program

SECONDS = 15.0
"""human-eval's grader allows a task 3, which fails right but slow answers on a slow machine."""


def problem(record: Record) -> Problem:
    task = task_of(record)
    return Problem(task, _suite(record, task), reference_of(record, task))


def task_of(record: Record, field: str = "prompt") -> Task:
    task_id, prompt = record.task_id(), record.text(field)
    advice = f'Write the "{field}" as Python that ends with a function\'s signature and docstring.'
    try:
        body = parse(prompt, f'{record.place}: "{field}"').body
    except InputError as error:
        raise InputError(f"{error} {advice}") from None
    named = record.text("entry_point", "").strip()
    if targets := _unwritten(body, named):
        return Task(task_id, prompt.rstrip() + "\n", "+".join(targets))
    if not body or not isinstance(function := body[-1], Function):
        raise InputError(f"{record.place}: no function to write. {advice}")
    if named not in ("", function.name):
        raise InputError(
            f'{record.place}: "entry_point" is {named}, but the prompt ends with {function.name}. '
            "Put the function to write last."
        )
    return Task(task_id, _without_placeholder(prompt, function), function.name)


def _unwritten(body: list[ast.stmt], named: str) -> list[str]:
    """The functions and methods with no body yet, unless that is only the function that ends the prompt."""
    targets = [name for name, node in functions_of(body) if is_empty(node) and ast.get_docstring(node)]
    if len(targets) == 1 and targets[0].isidentifier():
        return []
    known = {"", *(name for target in targets for name in (target, *target.split(".")))}
    return targets if set(named.split("+")) <= known else []


def reference_of(record: Record, task: Task) -> str | None:
    solution = record.text("canonical_solution", "")
    if not solution.strip():
        return None
    return task.stub + solution if task.is_function else read_program(solution, task).program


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
    if not task.is_function:
        return Suite(name, (f"check({_candidate(record, task)})",), test, SECONDS)
    if name == "check":
        return Suite(name, ("check(_candidate)",), f"_candidate = check\n{test}", SECONDS)
    return Suite(name, (f"check({name})",), test, SECONDS)


def _candidate(record: Record, task: Task) -> str:
    """What `check` is given: the named function or class, or else the last one."""
    named = record.text("entry_point", "").strip()
    return named if named in task.top_names else task.top_names[-1]
