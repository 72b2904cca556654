"""Sort a test file's statements into tests and the code that supports them."""

import ast
import copy
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

from epic.core.notices import warn_once
from epic.datasets.syntax import Definition, Function, is_main_block

DefinitionT = TypeVar("DefinitionT", bound=Definition)

_HOOKS = {"setup_module", "setup_function", "setUpModule"}
_LEFT_OUT = {"skip", "skipif", "skipIf", "skipUnless", "xfail", "expectedFailure"}


class NeedsPytest(Exception):
    """The file uses fixtures, or another part of pytest that `sandboxed/runner.py` lacks."""


@dataclass(frozen=True, slots=True)
class Test:
    place: str
    code: list[ast.stmt]
    sees: int | None = None
    """How many supporting statements come before a top-level assert. A test function sees them all."""


@dataclass(frozen=True, slots=True)
class _Row:
    """One row of a `parametrize`: arguments for the call, and a loop if only running it can tell them."""

    arguments: dict[str, str]
    loop: str = ""


class Collector:
    def __init__(self, module: ast.Module, path: str) -> None:
        self.tests: list[Test] = []
        self.support: list[ast.stmt] = []
        self._path = path
        self._methods: dict[str, dict[str, Function]] = {}
        self._unittests: set[str] = set()
        self._checkers = {node.name for node in module.body if isinstance(node, Function) and _asserts(node)}
        self._tables = _tables(module)
        for node in module.body:
            self._sort(node)

    def _sort(self, node: ast.stmt) -> None:
        place = self._place(node)
        if runs_unasked(node):
            self._add_automatic(node)
        elif isinstance(node, Function) and is_test(node):
            self._add_function(node)
        elif isinstance(node, ast.ClassDef):
            self._add_class(node)
        elif is_main_block(node):
            self._add_main_block(node)
        elif not isinstance(node, Definition) and (_asserts(node) or _called(node) in self._checkers):
            # A script may call its own test functions, which are cases already.
            if not _called(node).startswith("test"):
                self.tests.append(Test(place, [node], len(self.support)))
        else:
            self.support.append(node)

    def _add_automatic(self, node: ast.stmt) -> None:
        raise NeedsPytest

    def _add_main_block(self, block: ast.stmt) -> None:
        if _asserts(block):
            for node in ast.iter_child_nodes(block):
                if isinstance(node, ast.stmt):
                    self._sort(node)

    def _add_function(self, function: Function) -> None:
        call = f"{function.name}({{}})"
        if isinstance(function, ast.AsyncFunctionDef):
            call = f"__import__('asyncio').run({call})"
        self._add(function, function.decorator_list, _undecorated(function), call)

    def _add_class(self, node: ast.ClassDef) -> None:
        """Each case gets the class with one test method, so that it uses only that method's functions."""
        own = {child.name: child for child in node.body if isinstance(child, Function) and is_test(child)}
        bases = [ast.unparse(base) for base in node.bases]
        methods = {
            name: m for base in reversed(bases) for name, m in self._methods.get(base, {}).items()
        } | own
        self._methods[node.name] = methods
        shell = _undecorated(node)
        shell.body = [child for child in node.body if child not in own.values()] or [ast.Pass()]
        self.support.append(shell)
        is_unittest = any("TestCase" in base or base in self._unittests for base in bases)
        if is_unittest:
            self._unittests.add(node.name)
        elif not node.name.startswith("Test"):
            return
        for method in methods.values():
            single = copy.copy(shell)
            single.body = [c for c in shell.body if not isinstance(c, ast.Pass)]
            self._add_method(node, single, method, is_unittest)

    def _add_method(self, owner: ast.ClassDef, shell: ast.ClassDef, method: Function, unittest: bool) -> None:
        is_async = isinstance(method, ast.AsyncFunctionDef) and not unittest
        if is_async or any("autouse" in _decorators_text(c) for c in shell.body if isinstance(c, Function)):
            raise NeedsPytest
        shell.body.append(_undecorated(method))
        call = f"run_method({owner.name}, {method.name!r}, {{}})"
        self._add(method, owner.decorator_list + method.decorator_list, shell, call)

    def _is_left_out(self, test: Function, decorators: list[ast.expr]) -> bool:
        if marked := any(last_name(decorator) in _LEFT_OUT for decorator in decorators):
            warn_once(
                f"{self._place(test)}: {test.name} is left out, as it is marked to be skipped or to fail."
            )
        return marked

    def _add(self, test: Function, decorators: list[ast.expr], definition: ast.stmt, call: str) -> None:
        place = self._place(test)
        if self._is_left_out(test, decorators):
            return
        marks = [d for d in decorators if isinstance(d, ast.Call) and last_name(d) == "parametrize"]
        for rows in itertools.product(*(self._rows(mark) for mark in marks)):
            arguments = {name: value for row in rows for name, value in row.arguments.items()}
            if _needs_fixtures(test, decorators, set(arguments)):
                raise NeedsPytest
            loops = "".join(
                f"{' ' * depth}{row.loop}\n" for depth, row in enumerate(r for r in rows if r.loop)
            )
            listed = ", ".join(f"{name}={value}" for name, value in arguments.items())
            source = loops + " " * loops.count("\n") + call.format(listed)
            self.tests.append(Test(place, [definition, *ast.parse(source).body]))

    def _rows(self, mark: ast.Call) -> Iterator[_Row]:
        given = dict(zip(("argnames", "argvalues"), mark.args, strict=False))
        given |= {keyword.arg or "": keyword.value for keyword in mark.keywords}
        try:
            spelled, table = ast.literal_eval(given["argnames"]), given["argvalues"]
            names = spelled.replace(",", " ").split() if isinstance(spelled, str) else list(spelled)
        except (KeyError, ValueError, TypeError):
            names = []
        if not names or "indirect" in given or not all(str(name).isidentifier() for name in names):
            raise NeedsPytest
        bare = isinstance(spelled, str) and len(names) == 1
        table = self._tables.get(ast.unparse(table), table)
        if not isinstance(table, ast.List | ast.Tuple):
            yield _loop(names, bare, ast.unparse(table))
            return
        for row in table.elts:
            values = [row] if bare else getattr(row, "elts", [])
            if isinstance(row, ast.Call) and last_name(row) == "param":
                if any(
                    last_name(node) in _LEFT_OUT for keyword in row.keywords for node in ast.walk(keyword)
                ):
                    continue
                values = row.args
            if len(values) == len(names) and not any(isinstance(value, ast.Starred) for value in values):
                yield _Row(dict(zip(names, map(ast.unparse, values), strict=True)))
            else:
                yield _loop(names, bare, f"[{ast.unparse(row)}]")

    def _place(self, node: ast.stmt) -> str:
        return f"{self._path}, line {node.lineno}"


def _loop(names: list[str], bare: bool, table: str) -> _Row:
    targets = names[0] if bare else f"[{', '.join(names)}]"
    return _Row({name: name for name in names}, f"for {targets} in {table}:")


def _tables(module: ast.Module) -> dict[str, ast.expr]:
    """Top-level names that are set once and used only by decorators, so that their rows can be read off."""
    statements = [node for node in module.body if not isinstance(node, Definition)]
    mentions = [name.id for node in statements for name in ast.walk(node) if isinstance(name, ast.Name)]
    return {
        target.id: node.value
        for node in statements
        if isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Name)
        if mentions.count(target.id) == 1
    }


def runs_unasked(node: ast.stmt) -> bool:
    """Whether pytest runs it for every test."""
    if isinstance(node, Function):
        return node.name in _HOOKS or "autouse" in _decorators_text(node)
    return isinstance(node, ast.Assign) and ast.unparse(node).startswith(
        "pytestmark = pytest.mark.usefixtures"
    )


def _needs_fixtures(test: Function, decorators: list[ast.expr], given: set[str]) -> bool:
    parameters = [parameter.arg for parameter in test.args.args]
    required = parameters[: len(parameters) - len(test.args.defaults)]
    wanted = [name for name in required if name not in given and name not in ("self", "cls")]
    # Another library's decorator, such as `mock.patch` or hypothesis's `given`, fills parameters itself.
    return (bool(wanted) and all(map(_is_mark, decorators))) or "usefixtures" in map(last_name, decorators)


def _undecorated(node: DefinitionT) -> DefinitionT:
    plain = copy.copy(node)
    plain.decorator_list = [decorator for decorator in node.decorator_list if not _is_mark(decorator)]
    return plain


def _is_mark(decorator: ast.expr) -> bool:
    return ast.unparse(decorator).startswith("pytest.mark.")


def is_test(function: Function) -> bool:
    return function.name.startswith("test") and "fixture" not in map(last_name, function.decorator_list)


def _decorators_text(function: Function) -> str:
    return " ".join(map(ast.unparse, function.decorator_list))


def last_name(node: ast.AST) -> str:
    """The last name of `a.b.c` or `a.b.c(...)`."""
    node = node.func if isinstance(node, ast.Call) else node
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def _called(node: ast.stmt) -> str:
    return last_name(node.value) if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) else ""


def _asserts(node: ast.stmt) -> bool:
    return any(
        isinstance(child, ast.Assert)
        or (isinstance(child, ast.Call) and last_name(child).startswith(("raises", "assert")))
        or (
            isinstance(child, ast.Raise)
            and child.exc is not None
            and last_name(child.exc) == "AssertionError"
        )
        for child in ast.walk(node)
    )
