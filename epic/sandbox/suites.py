"""Compiles a suite once, to bytes that any fork server can load."""

import ast
import marshal
from types import CodeType

from epic.sandbox.details import describe_error

CHECK_NAME = "__epic_check__"
_LONGEST_REWRITTEN = 20_000

Compiled = CodeType | str
"""Code, or why the source is none."""


def compile_suite(setup: str, cases: tuple[str, ...]) -> bytes:
    return marshal.dumps((_compile(setup, rewrite=False), [_compile(case, rewrite=True) for case in cases]))


def _compile(source: str, *, rewrite: bool) -> Compiled:
    try:
        if rewrite and len(source) < _LONGEST_REWRITTEN and "assert" in source:
            return compile(_check_operands(ast.parse(source, "<tests>")), "<tests>", "exec")
        return compile(source, "<tests>", "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return describe_error(error)


def _check_operands(tree: ast.Module) -> ast.Module:
    """Guard what `assert a == b` compares: it may come from a changed argument, and not from a result."""
    for statement in tree.body:
        if isinstance(statement, ast.Assert) and isinstance(test := statement.test, ast.Compare):
            test.left = _checked(test.left)
            test.comparators = [_checked(operand) for operand in test.comparators]
    return tree


def _checked(operand: ast.expr) -> ast.expr:
    if isinstance(operand, ast.Constant):
        return operand
    name = ast.copy_location(ast.Name(CHECK_NAME, ast.Load()), operand)
    return ast.copy_location(ast.Call(name, [operand], []), operand)
