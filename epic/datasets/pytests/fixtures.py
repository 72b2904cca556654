"""Collect the tests of a file that pytest itself must run, each with the fixtures that it needs."""

import ast
import copy

from epic.datasets.pytests.collect import Collector, Test, last_name, runs_unasked
from epic.datasets.syntax import Function, binds

RUN_TEST = "_run_test"
_TEARDOWN = ("teardown_module", "teardown_function", "tearDownModule")


class PytestCollector(Collector):
    """A test function is one test, whatever its parameters."""

    def __init__(self, module: ast.Module, path: str) -> None:
        functions = [node for node in module.body if isinstance(node, Function)]
        self._fixtures = {name: node for node in functions if (name := _fixture_name(node))}
        self._classes = {node.name: node for node in module.body if isinstance(node, ast.ClassDef)}
        self._automatic = [n for n in module.body if runs_unasked(n) or getattr(n, "name", "") in _TEARDOWN]
        super().__init__(module, path)

    def _add_automatic(self, node: ast.stmt) -> None:
        self.support.append(node)

    def _add_function(self, function: Function) -> None:
        if not self._is_left_out(function, function.decorator_list):
            self._add_run(function, function, function.name)

    def _add_method(self, owner: ast.ClassDef, shell: ast.ClassDef, method: Function, unittest: bool) -> None:
        if not self._is_left_out(method, owner.decorator_list + method.decorator_list):
            whole = copy.copy(owner)
            whole.body = [*shell.body, method]
            self._add_run(method, whole, f"{owner.name}::{method.name}")

    def _add_run(self, test: Function, definition: ast.stmt, name: str) -> None:
        """pytest finds fixtures by their names, so the call mentions them, and they are kept for it."""
        used, waiting = list(self._automatic), [definition, *self._automatic]
        while waiting:
            for word in _words(waiting.pop()):
                for node in (self._fixtures.get(word), self._classes.get(word)):
                    if node and node not in used and getattr(definition, "name", "") != node.name:
                        used.append(node)
                        waiting.append(node)
        names = "".join(f", {name}" for node in used for name in sorted(binds(node)))
        call = ast.parse(f"{RUN_TEST}(globals(), {name!r}{names})")
        self.tests.append(Test(self._place(test), [definition, *call.body]))


def _fixture_name(function: Function) -> str:
    for decorator in function.decorator_list:
        if last_name(decorator) == "fixture":
            named = (k.value for k in getattr(decorator, "keywords", ()) if k.arg == "name")
            return next((str(one.value) for one in named if isinstance(one, ast.Constant)), function.name)
    return ""


def _words(node: ast.stmt) -> list[str]:
    """Whatever may name a fixture, or a class that asks for one: parameters, strings and base classes."""
    words = []
    for child in ast.walk(node):
        match child:
            case ast.arg(word) | ast.Constant(str(word)):
                words.append(word)
            case ast.ClassDef(bases=bases):
                words += map(ast.unparse, bases)
    return words
