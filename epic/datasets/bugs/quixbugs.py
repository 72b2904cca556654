"""The Python programs of a QuixBugs checkout. Its test files are read, never imported."""

import ast
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from epic.core.bug import Bug
from epic.core.errors import InputError
from epic.core.task import Suite
from epic.datasets.bugs.solved import SolvedBug
from epic.datasets.files import read_text
from epic.datasets.syntax import parse

SECONDS = 1.0
_SLOW = {"levenshtein": 20.0, "longest_common_subsequence": 4.0}
"""Even the true fixes of these take exponential time."""
_FOLDERS = ("python_programs", "correct_python_programs", "python_testcases", "json_testcases")


def is_checkout(root: Path) -> bool:
    return all((root / folder).is_dir() for folder in _FOLDERS)


def solved_bugs(root: Path) -> Iterator[SolvedBug]:
    for tests in sorted((root / "python_testcases").glob("test_*.py")):
        name = tests.stem.removeprefix("test_")
        path, data = f"python_programs/{name}.py", root / "json_testcases" / f"{name}.json"
        module = parse(read_text(tests), str(tests))
        if data.exists():
            assertions = tuple(
                _assertion(name, *row) for row in _rows(data) if row[0] not in _skipped(module)
            )
            suite = Suite(name, assertions, seconds=_SLOW.get(name, SECONDS))
        else:
            suite, assertions = _graph_suite(name, module, read_text(tests.with_name("node.py")))
        bug = Bug(name, path, read_text(root / path), suite, assertions)
        yield SolvedBug.of(bug, read_text(root / f"correct_{path}"), str(root / path))


def _rows(data: Path) -> Iterator[tuple[list[Any], Any]]:
    for number, line in enumerate(read_text(data).splitlines(), 1):
        try:
            arguments, expected = json.loads(line)
            yield list(arguments), expected
        except (ValueError, TypeError):
            raise InputError(f"{data}, line {number}: not [arguments, result]. Restore the file.") from None


def _skipped(module: ast.Module) -> list[Any]:
    """The inputs that QuixBugs itself skips as too slow, with `if input_data == [...]`."""
    return [
        ast.literal_eval(node.comparators[0])
        for node in ast.walk(module)
        if isinstance(node, ast.Compare) and ast.unparse(node).startswith("input_data == [")
    ]


def _assertion(name: str, arguments: list[Any], expected: Any) -> str:
    """Compare as the program's own test file does."""
    call = f"{name}({', '.join(map(repr, arguments))})"
    if name == "sqrt":
        return f"assert abs({call} - {expected!r}) <= {arguments[-1]!r}"
    if name in ("flatten", "kheapsort"):
        call = f"list({call})"
    if name == "hanoi":
        expected = [tuple(step) for step in expected]
    return f"assert {call} == {expected!r}"


def _graph_suite(name: str, module: ast.Module, node_class: str) -> tuple[Suite, tuple[str, ...]]:
    """These tests share their graphs and change them, so they must run in order."""
    kept = [node for node in module.body if not isinstance(node, ast.Import | ast.ImportFrom | ast.If)]
    tests = [node for node in kept if isinstance(node, ast.FunctionDef) and node.name.startswith("test")]
    setup = "\n".join([node_class, *map(ast.unparse, kept)])
    suite = Suite(name, tuple(f"{test.name}()" for test in tests), setup, SECONDS)
    return suite, tuple(_telling_lines(test, name) for test in tests)


def _telling_lines(test: ast.FunctionDef, name: str) -> str:
    lines = map(ast.unparse, test.body)
    return "\n".join(line for line in lines if f"{name}(" in line or line.startswith("assert"))
