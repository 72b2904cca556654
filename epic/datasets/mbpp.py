"""MBPP's records, full and sanitized. Their text names no function, so the stub is built here."""

import ast
import re
import sys
from collections.abc import Sequence

from epic.core.errors import InputError
from epic.core.hidden import Problem
from epic.core.task import Suite, Task
from epic.datasets.files import Record
from epic.datasets.syntax import Function, Import, binds, names_in, parse

SPLITS = {
    "prompt": range(1, 11),
    "test": range(11, 511),
    "validation": range(511, 601),
    "train": range(601, 975),
}
SECONDS = 5.0
"""For each assert."""
_SLOW = {123, 255, 599}
"""Tasks whose own reference needs seconds for one test, in MBPP or MBPP+."""


def problem(record: Record) -> Problem:
    tests = tuple(test.strip() for test in record.texts("test_list"))
    if not tests:
        raise record.wrong("test_list", "at least one assert")
    text = record.text("prompt" if record.has("prompt") or "text" not in record.fields else "text")
    code = record.text("code")
    task = task_of(record, text, code, tests)
    return Problem(task, Suite(task.entry_point, tests, task.test_setup, time_limit(task, SECONDS)), code)


def task_of(record: Record, text: str, code: str, tests: Sequence[str]) -> Task:
    if not text.strip():
        raise InputError(f"{record.place}: the task has no description. Add one.")
    reference = parse(code, f"{record.place}: the solution")
    asserts = [parse(test, f"{record.place}: test {number}") for number, test in enumerate(tests, 1)]
    function = _tested_function(record, reference, asserts)
    written = record.task_id()
    return Task(
        f"Mbpp/{written}" if written.isdecimal() else written,
        _stub(reference, function, text),
        function.name,
        _setup(record, asserts),
        tests[0] if tests else "",
    )


def number(task_id: str) -> int | None:
    """The N of `Mbpp/N`."""
    found = re.fullmatch(r"mbpp/(\d{1,9})", task_id, re.IGNORECASE)
    return int(found[1]) if found else None


def time_limit(task: Task, usual: float) -> float:
    return 10 * usual if number(task.id) in _SLOW else usual


def _tested_function(record: Record, reference: ast.Module, asserts: list[ast.Module]) -> Function:
    """The outermost of the solution's functions in the asserts, which may start with `set(` or `math.`."""
    functions = {node.name: node for node in reference.body if isinstance(node, Function)}
    used = [node.id for test in asserts for node in ast.walk(test) if isinstance(node, ast.Name)]
    named = record.text("entry_point", "").strip()
    for name in [named] if named else used:
        if name in functions:
            return functions[name]
    wanted = f'the "entry_point", {named}' if named else "the function that the tests call"
    raise InputError(f"{record.place}: the solution does not define {wanted}.")


def _stub(reference: ast.Module, function: Function, text: str) -> str:
    returns = f" -> {ast.unparse(function.returns)}" if function.returns else ""
    keyword = "async def" if isinstance(function, ast.AsyncFunctionDef) else "def"
    signature = f"{keyword} {function.name}({ast.unparse(function.args)}){returns}:"
    needed = names_in(function.args) | (names_in(function.returns) if function.returns else set())
    imports = [
        ast.unparse(node) + "\n"
        for node in reference.body
        if needed and isinstance(node, Import) and (binds(node) & needed or node.names[0].name == "*")
    ]
    return "".join([*imports, "\n\n" if imports else "", signature, "\n", _docstring(text), "\n"])


def _docstring(text: str) -> str:
    lines = text.strip().replace("\\", "\\\\").replace('"""', '\\"\\"\\"').replace("\0", "").splitlines()
    body = "\n    ".join(lines)
    end = "\n    " if len(lines) > 1 or body.endswith('"') else ""
    return f'    """{body}{end}"""'


def _setup(record: Record, asserts: list[ast.Module]) -> str:
    """The record's set-up code, plus imports for modules that its asserts use without saying so."""
    imports = record.texts("test_imports") if record.has("test_imports") else ()
    given = "\n".join([*imports, record.text("test_setup_code", "").replace("\r\n", "\n")]).strip()
    bound = {name for node in parse(given, f"{record.place}: the tests' set-up").body for name in binds(node)}
    used = {
        node.value.id
        for test in asserts
        for node in ast.walk(test)
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)
    }
    modules = sorted((used - bound) & sys.stdlib_module_names)
    return "".join([*(f"import {module}\n" for module in modules), given]).strip()
