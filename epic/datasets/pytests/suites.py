"""Give each test, with just the code it needs, to the tasks whose function it uses."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from epic.core.errors import InputError
from epic.core.notices import warn_once
from epic.core.task import Suite, Task
from epic.datasets.pytests.collect import Collector, NeedsPytest, Test, runs_unasked
from epic.datasets.pytests.fixtures import RUN_TEST, PytestCollector
from epic.datasets.pytests.imports import Redirect
from epic.datasets.sandboxed import loader
from epic.datasets.syntax import Definition, Import, binds, names_in, parse, parse_shallow, reads
from epic.source.names import names_of

_PYTEST = {"approx", "fail", "param", "raises"}
_RUNNER = ("pytest", "run_method")


@dataclass(frozen=True, slots=True)
class _Support:
    node: ast.stmt
    reads: set[str]
    sets: set[str]
    changes: set[str]
    """Names that it may set or alter, so that earlier statements about them still matter."""


@dataclass(frozen=True, slots=True)
class _Case:
    place: str
    source: str
    setup: list[str]
    needs: set[str]
    """Names that the program must supply."""


class TestFile(NamedTuple):
    source: str
    path: str
    conftest: str = ""
    """The text of the `conftest.py` beside it."""


def needed_names(file: TestFile, tasks: Sequence[Task]) -> list[set[str]]:
    return [case.needs for case in _cases(file, tasks)]


def python_suites(file: TestFile, tasks: Sequence[Task]) -> dict[str, Suite]:
    given: dict[Task, list[_Case]] = defaultdict(list)
    for case in _cases(file, tasks):
        missing = {task: _missing(case, task) for task in tasks if case.needs.intersection(task.top_names)}
        for task in (task for task, names in missing.items() if not names):
            given[task].append(case)
        if missing and all(missing.values()):
            task, names = next(iter(missing.items()))
            warn_once(f"{case.place}: this test is left out. {_lacks(task, names)}")
    return {task.id: _suite(task, given[task]) for task in tasks if task in given}


def whole_suite(source: str, path: str, task: Task) -> Suite:
    """Every test in the source, as a grade must not rest on some of them."""
    cases = _cases(TestFile(source, path), [task])
    if not any(case.needs.intersection(task.top_names) for case in cases):
        raise InputError(f"{path} never tests {task.entry_point}. Write asserts, or a `check(candidate)`.")
    for case in cases:
        if names := _missing(case, task):
            raise InputError(f"{case.place}: {_lacks(task, names)}")
    return _suite(task, cases)


def _lacks(task: Task, names: set[str]) -> str:
    return (
        f"It needs {', '.join(sorted(names))}, which the stub of {task.entry_point} does not have. "
        "A test may use the task's functions, their helpers, the standard library and installed packages."
    )


def _suite(task: Task, cases: list[_Case]) -> Suite:
    setup = dict.fromkeys([task.test_setup, *(line for case in cases for line in case.setup)])
    lines = sorted(filter(None, setup), key=lambda line: not line.startswith("from __future__"))
    return Suite(task.entry_point, tuple(case.source for case in cases), "\n".join(lines))


def _missing(case: _Case, task: Task) -> set[str]:
    names = case.needs - set(task.top_names) - set(dir(builtins))
    if not names:
        return names
    supplied = [*parse(task.stub, task.id).body, *parse(task.test_setup, task.id).body]
    if any(map(_is_star, supplied)) or any(line.endswith("import *") for line in case.setup):
        return set()
    return names.difference(*map(binds, supplied))


def _cases(file: TestFile, tasks: Sequence[Task]) -> list[_Case]:
    """A file that needs more of pytest than `runner` has is run by pytest itself."""
    try:
        return _cases_by(Collector, file, tasks)
    except NeedsPytest:
        return _cases_by(PytestCollector, file, tasks)


def _cases_by(kind: type[Collector], file: TestFile, tasks: Sequence[Task]) -> list[_Case]:
    entry_points = {name for task in tasks for name in task.top_names}
    module = parse_shallow(file.source, file.path)
    shared = parse_shallow(file.conftest, "conftest.py").body
    if kind is PytestCollector:
        module.body[:0] = shared
    elif any(map(runs_unasked, shared)):
        raise NeedsPytest
    # The tests may sit in the stub file itself.
    module.body = [n for n in module.body if not (isinstance(n, Definition) and n.name in entry_points)]
    supplied = {name for task in tasks for name in names_of(parse(task.stub, task.id).body).binds}
    redirect = Redirect(module, entry_points, supplied)
    collector = kind(redirect.visit(module), file.path)
    variables = {
        name for node in collector.support if not isinstance(node, Definition) for name in binds(node)
    }
    support = [_describe(node, variables) for node in collector.support]
    return [_case(test, support, redirect.aliases) for test in collector.tests]


def _describe(node: ast.stmt, variables: set[str]) -> _Support:
    if isinstance(node, Definition | Import) or _is_plain_assignment(node):
        return _Support(node, reads(node), binds(node), set())
    if ast.unparse(node).startswith(("print(", "sys.path", "unittest.main(", "pytest.main(")):
        return _Support(node, set(), set(), set())
    return _Support(node, reads(node), set(), binds(node) | (names_in(node) & variables))


def _is_plain_assignment(node: ast.stmt) -> bool:
    targets = [node.target] if isinstance(node, ast.AnnAssign) else getattr(node, "targets", [])
    indirect = any(isinstance(n, ast.Subscript | ast.Attribute) for t in targets for n in ast.walk(t))
    return isinstance(node, ast.Assign | ast.AnnAssign) and not indirect


def _is_star(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and node.names[0].name == "*"


def _slice(test: Test, support: list[_Support]) -> tuple[list[ast.stmt], set[str]]:
    """The statements that a test depends on, in order, and the names that they leave unset."""
    own = set[str]().union(*map(binds, test.code)) if test.sees is None else set()
    wanted = set[str]().union(*map(reads, test.code))
    while True:
        chosen, unset, late = [], wanted - own, set[str]()
        for item in reversed(support[: test.sees]):
            always = isinstance(item.node, ast.ImportFrom) and item.node.module == "__future__"
            if always or _is_star(item.node) or unset & (item.sets | item.changes):
                chosen.append(item.node)
                unset = (unset - item.sets) | item.reads
                late |= item.reads if isinstance(item.node, Definition) else set()
        # A helper looks its names up when it is called, so they may be set below it.
        if late <= wanted:
            return chosen[::-1], unset.difference(*map(binds, [*chosen, *test.code]))
        wanted |= late


def _case(test: Test, support: list[_Support], aliases: set[str]) -> _Case:
    chosen, needs = _slice(test, support)
    code = [node for node in chosen if not isinstance(node, Import)] + test.code
    setup = [ast.unparse(node) for node in chosen if isinstance(node, Import)]
    attributes = [n for node in code for n in ast.walk(node) if isinstance(n, ast.Attribute)]
    for node in attributes:
        owner = ast.unparse(node.value)
        if owner in aliases:
            needs.add(node.attr)
        elif RUN_TEST not in needs and _lacks_in_runner(owner, node.attr):
            raise NeedsPytest
    if RUN_TEST in needs:
        setup += ["import pytest", loader("real_pytest"), f"{RUN_TEST} = _real_pytest['run_test']"]
    elif needs & set(_RUNNER):
        setup += [loader("runner"), *(f"{name} = _runner[{name!r}]" for name in _RUNNER)]
    roots = {alias: alias.partition(".")[0] for alias in sorted(aliases)}
    setup = [_bind_module(alias) for alias, root in roots.items() if root in needs] + setup
    source = "\n".join(map(ast.unparse, code))
    return _Case(test.place, source, setup, needs - {*_RUNNER, RUN_TEST, *roots.values()})


def _lacks_in_runner(owner: str, name: str) -> bool:
    return (owner == "pytest" and name not in _PYTEST) or name == "skipTest"


def _bind_module(alias: str) -> str:
    root, *inner = alias.split(".")
    value = "**globals()"
    for name in reversed(inner):
        value = f"{name}=__import__('types').SimpleNamespace({value})"
    return f"{root} = __import__('types').SimpleNamespace({value})"
