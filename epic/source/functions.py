"""Find a function, and the parts of its text."""

import ast
import re
from collections.abc import Sequence

from epic.core.errors import InputError
from epic.core.task import Task
from epic.source.syntax import Function, Source, indentation, mask, parse


def find_function(statements: Sequence[ast.stmt], name: str) -> Function | None:
    """The last definition, since that is the one in force."""
    return next((s for s in reversed(statements) if isinstance(s, Function) and s.name == name), None)


def find_target(statements: Sequence[ast.stmt], target: str) -> Function | None:
    """A function by its name, or a method by `Class.name`."""
    owner, _, name = target.rpartition(".")
    classes = [s for s in statements if isinstance(s, ast.ClassDef) and s.name == owner]
    return find_function(statements if not owner else classes[-1].body if classes else (), name)


def parse_stub(task: Task) -> tuple[ast.Module, Function]:
    """The module, and the first function that the task asks for."""
    tree = parse(task.stub)
    function = find_target(tree.body, task.targets[0]) if tree else None
    if tree is None or function is None:
        raise InputError(f"Task {task.id}: the stub must be valid Python that defines `{task.entry_point}`.")
    return tree, function


def is_text(node: ast.stmt) -> bool:
    value = node.value if isinstance(node, ast.Expr) else None
    return isinstance(value, ast.Constant) and isinstance(value.value, str)


def is_placeholder(node: ast.stmt) -> bool:
    match node:
        case ast.Pass():
            return True
        case ast.Expr(ast.Constant(value)):
            return value is ...
        case ast.Raise(ast.Name(name) | ast.Call(ast.Name(name))):
            return name == "NotImplementedError"
    return False


def is_unwritten(body: Sequence[ast.stmt]) -> bool:
    """Whether a body holds no more than a stub's does."""
    return all(is_text(s) or is_placeholder(s) or isinstance(s, ast.Import | ast.ImportFrom) for s in body)


def docstring(function: Function | ast.ClassDef) -> ast.stmt | None:
    """The string that describes the function, even if imports come before it."""
    first = next((s for s in function.body if not isinstance(s, ast.Import | ast.ImportFrom)), None)
    return first if first and is_text(first) else None


def definition_start(source: Source, function: Function) -> int:
    """The offset of the first decorator, or else of `def`."""
    if not function.decorator_list:
        return source.start(function)
    return source.text.rindex("@", 0, source.start(function.decorator_list[0]))


def signature_end(source: Source, function: Function) -> int:
    """The offset after the colon that ends the signature."""
    start, depth = source.start(function), 0
    for match in re.finditer(r"[][(){}:]", mask(source.text[start : source.start(function.body[0])])):
        if match[0] == ":" and depth == 0:
            break
        depth += (match[0] in "([{") - (match[0] in ")]}")
    return start + match.end()


def body_indent(source: Source, function: Function) -> str | None:
    """None for a body on the signature's line."""
    first = function.body[0]
    before = source.text[source.line_start(first.lineno) : source.start(first)]
    return None if before.strip() else indentation(before)
