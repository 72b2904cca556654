"""Sort a test file's statements into tests and the code that supports them."""

import ast
import copy
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

from epic.core.errors import InputError
from epic.core.notices import warn_once
from epic.datasets.syntax import Definition, Function, is_main_block

DefinitionT = TypeVar("DefinitionT", bound=Definition)

_HOOKS = {"setup_module", "setup_function", "setUpModule"}
_LEFT_OUT = {"skip", "skipif", "skipIf", "skipUnless", "xfail", "expectedFailure"}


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
        if isinstance(node, Function) and (node.name in _HOOKS or "autouse" in _decorators_text(node)):
            raise InputError(
                f"{place}: {node.name} is a fixture, which EPiC cannot run. Call it from the tests."
            )
        if isinstance(node, Function) and _is_test(node):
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
        own = {child.name: child for child in node.body if isinstance(child, Function) and _is_test(child)}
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
        for child in shell.body:
            if isinstance(child, Function) and "autouse" in _decorators_text(child):
                self._sort(child)
        for method in methods.values():
            if isinstance(method, ast.AsyncFunctionDef) and not is_unittest:
                raise InputError(
                    f"{self._place(method)}: EPiC cannot run an async method. Make it a function."
                )
            single = copy.copy(shell)
            single.body = [*(c for c in shell.body if not isinstance(c, ast.Pass)), _undecorated(method)]
            call = f"run_method({node.name}, {method.name!r}, {{}})"
            self._add(method, node.decorator_list + method.decorator_list, single, call)

    def _add(self, test: Function, decorators: list[ast.expr], definition: ast.stmt, call: str) -> None:
        place = self._place(test)
        if any(_name(decorator) in _LEFT_OUT for decorator in decorators):
            warn_once(f"{place}: {test.name} is left out, as it is marked to be skipped or to fail.")
            return
        marks = [d for d in decorators if isinstance(d, ast.Call) and _name(d) == "parametrize"]
        for rows in itertools.product(*(self._rows(mark, place) for mark in marks)):
            arguments = {name: value for row in rows for name, value in row.arguments.items()}
            _refuse_fixtures(test, decorators, set(arguments), place)
            loops = "".join(
                f"{' ' * depth}{row.loop}\n" for depth, row in enumerate(r for r in rows if r.loop)
            )
            listed = ", ".join(f"{name}={value}" for name, value in arguments.items())
            source = loops + " " * loops.count("\n") + call.format(listed)
            self.tests.append(Test(place, [definition, *ast.parse(source).body]))

    def _rows(self, mark: ast.Call, place: str) -> Iterator[_Row]:
        given = dict(zip(("argnames", "argvalues"), mark.args, strict=False))
        given |= {keyword.arg or "": keyword.value for keyword in mark.keywords}
        try:
            spelled, table = ast.literal_eval(given["argnames"]), given["argvalues"]
            names = spelled.replace(",", " ").split() if isinstance(spelled, str) else list(spelled)
        except (KeyError, ValueError, TypeError):
            names = []
        if not names or "indirect" in given or not all(str(name).isidentifier() for name in names):
            raise InputError(f'{place}: write this as parametrize("a, b", [rows]), without `indirect`.')
        bare = isinstance(spelled, str) and len(names) == 1
        table = self._tables.get(ast.unparse(table), table)
        if not isinstance(table, ast.List | ast.Tuple):
            yield _loop(names, bare, ast.unparse(table))
            return
        for row in table.elts:
            values = [row] if bare else getattr(row, "elts", [])
            if isinstance(row, ast.Call) and _name(row) == "param":
                if any(_name(node) in _LEFT_OUT for keyword in row.keywords for node in ast.walk(keyword)):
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


def _refuse_fixtures(test: Function, decorators: list[ast.expr], given: set[str], place: str) -> None:
    parameters = [parameter.arg for parameter in test.args.args]
    required = parameters[: len(parameters) - len(test.args.defaults)]
    wanted = [name for name in required if name not in given and name not in ("self", "cls")]
    # Another library's decorator, such as `mock.patch` or hypothesis's `given`, fills parameters itself.
    if wanted and all(map(_is_mark, decorators)):
        problem = f"the fixture `{wanted[0]}`"
    elif any(_name(decorator) == "usefixtures" for decorator in decorators):
        problem = "fixtures"
    else:
        return
    raise InputError(
        f"{place}: {test.name} needs {problem}, which EPiC cannot run. Build the value in the test."
    )


def _undecorated(node: DefinitionT) -> DefinitionT:
    plain = copy.copy(node)
    plain.decorator_list = [decorator for decorator in node.decorator_list if not _is_mark(decorator)]
    return plain


def _is_mark(decorator: ast.expr) -> bool:
    return ast.unparse(decorator).startswith("pytest.mark.")


def _is_test(function: Function) -> bool:
    return function.name.startswith("test") and "fixture" not in map(_name, function.decorator_list)


def _decorators_text(function: Function) -> str:
    return " ".join(map(ast.unparse, function.decorator_list))


def _name(node: ast.AST) -> str:
    """The last name of `a.b.c` or `a.b.c(...)`."""
    node = node.func if isinstance(node, ast.Call) else node
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def _called(node: ast.stmt) -> str:
    return _name(node.value) if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) else ""


def _asserts(node: ast.stmt) -> bool:
    return any(
        isinstance(child, ast.Assert)
        or (isinstance(child, ast.Call) and _name(child).startswith(("raises", "assert")))
        or (isinstance(child, ast.Raise) and child.exc is not None and _name(child.exc) == "AssertionError")
        for child in ast.walk(node)
    )
