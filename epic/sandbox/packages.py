"""Finds the packages that a task needs and the sandbox cannot import."""

import ast
import functools
import importlib.util
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from importlib.machinery import PathFinder

from epic.core.task import Suite, Task
from epic.sandbox.environment import package_folders
from epic.sandbox.guard import PROGRAM_MODULE
from epic.source.syntax import parse


def missing_packages(task: Task, *suites: Suite | None) -> list[str]:
    """The modules that the stub or the tests import and that are not installed. Nothing is run."""
    texts = [task.stub, *(text for suite in suites if suite for text in (suite.setup, *suite.cases))]
    names = {name for text in texts if "import" in text and (tree := parse(text)) for name in _imports(tree)}
    return sorted(name for name in names if not _is_installed(name))


def describe_missing(needs: Mapping[str, Sequence[str]]) -> str:
    """Each missing package with the first few tasks that need it, and what to do."""
    tasks = defaultdict(list)
    for task_id, packages in needs.items():
        for package in packages:
            tasks[package].append(task_id)
    listed = (
        f"{package} ({', '.join(ids[:3])}{f' and {len(ids) - 3} more' if ids[3:] else ''})"
        for package, ids in sorted(tasks.items(), key=lambda item: -len(item[1]))
    )
    return f"Not installed: {', '.join(listed)}. Install them for {sys.executable}."


def _imports(tree: ast.Module) -> Iterator[str]:
    """Top-level names of imported modules. One under `try` or `if` may be optional, and does not count."""
    pending: list[ast.AST] = [tree]
    while pending:
        match node := pending.pop():
            case ast.Import(aliases):
                yield from (alias.name.partition(".")[0] for alias in aliases)
            case ast.ImportFrom(str(module), level=0):
                yield module.partition(".")[0]
            case _ if not isinstance(node, ast.Try | ast.If | ast.expr):
                pending += ast.iter_child_nodes(node)


@functools.cache
def _is_installed(name: str) -> bool:
    if name in (PROGRAM_MODULE, "__main__"):
        return True
    if name in sys.stdlib_module_names:
        return name in sys.modules or importlib.util.find_spec(name) is not None
    return PathFinder.find_spec(name, package_folders()) is not None
