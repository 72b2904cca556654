"""Finds the Python statements that a patch has left unreachable or without effect."""

import ast
from collections.abc import Iterator, Sequence
from itertools import pairwise

from epic.source import regions
from epic.source.cleanup.statements import blocks, functions, without_statement
from epic.source.names import own_nodes
from epic.source.syntax import Function, parse

_PURE_FUNCTIONS = {
    *("abs", "all", "any", "bool", "dict", "divmod", "frozenset", "isinstance", "len"),
    *("list", "max", "min", "range", "round", "set", "sorted", "str", "sum", "tuple"),
}
"""Not `int` or `float`, which code calls to check its input."""
_READ_LOCALS = frozenset(("locals", "vars", "eval", "exec"))


def without_dead_code(old: str, new: str) -> Iterator[str]:
    """Yield `new` once for each dead statement, without it. What was already dead in `old` stays."""
    before, after = parse(old), parse(new)
    if not before or not after:
        return
    known = {(name, ast.dump(statement), unreachable) for name, statement, unreachable in _dead(before)}
    for name, statement, unreachable in _dead(after):
        if (name, ast.dump(statement), unreachable) not in known:
            shorter = without_statement(new, statement, comments=unreachable)
            if shorter is not None:
                yield shorter


def _dead(tree: ast.Module) -> Iterator[tuple[str, ast.stmt, bool]]:
    """Yield each dead statement with its function's name, and whether it is unreachable."""
    for name, function in functions(tree):
        for statement in _unreachable(function):
            yield name, statement, True
        for statement in _without_effect(function):
            yield name, statement, False


def _unreachable(function: Function) -> Iterator[ast.stmt]:
    for block in blocks(function):
        end = next((index for index, statement in enumerate(block) if _leaves([statement])), len(block))
        for statement in block[end + 1 :]:
            # Even an unreachable `yield` makes a generator, so the last one must stay.
            if not 0 < _yields([statement]) == _yields(function.body):
                yield statement
        yield from (second for first, second in pairwise(block) if _takes_every_case(first, second))


def _takes_every_case(first: ast.stmt, second: ast.stmt) -> bool:
    """Whether both are an `if` with the same condition, of which the first leaves the block."""
    if not isinstance(first, ast.If) or not isinstance(second, ast.If) or first.orelse or second.orelse:
        return False
    return _leaves(first.body) and _is_pure(first.test) and ast.dump(first.test) == ast.dump(second.test)


def _leaves(block: Sequence[ast.stmt]) -> bool:
    """Whether control never reaches the statement after this block."""
    for statement in block:
        match statement:
            case ast.Return() | ast.Raise() | ast.Continue() | ast.Break():
                return True
            case ast.If(body=body, orelse=orelse) if _leaves(body) and _leaves(orelse):
                return True
            case ast.If(test=ast.Constant(value=True), body=body) if _leaves(body):
                return True
            case ast.Try(body=body, handlers=handlers, orelse=orelse):
                if _leaves([*body, *orelse]) and all(_leaves(handler.body) for handler in handlers):
                    return True
    return False


def _yields(block: Sequence[ast.stmt]) -> int:
    return sum(isinstance(node, ast.Yield | ast.YieldFrom) for node in own_nodes(block))


def _without_effect(function: Function) -> Iterator[ast.stmt]:
    """Yield each spare `pass`, and each assignment of a local variable whose value nothing reads."""
    if _read(function) & _READ_LOCALS:
        return
    declarations = (node for node in ast.walk(function) if isinstance(node, ast.Global | ast.Nonlocal))
    shared = {name for declaration in declarations for name in declaration.names}
    read = _read(function)
    for block in blocks(function, guarded=False):
        for statement, following in zip(block, [*block[1:], None], strict=True):
            if isinstance(statement, ast.Pass) and len(block) > 1:
                yield statement
            name = regions.assigned(statement)
            # A name such as `_` says that the value is computed only to see whether that raises.
            if not name or name in shared or name.startswith("_"):
                continue
            is_unread = name not in read or _overwrites(following, name)
            if is_unread and _is_pure(getattr(statement, "value", None)):
                yield statement


def _overwrites(statement: ast.stmt | None, name: str) -> bool:
    if not isinstance(statement, ast.Assign) or regions.assigned(statement) != name:
        return False
    return _is_pure(statement.value) and name not in _read(statement)


def _read(root: ast.AST) -> set[str]:
    names = set()
    for node in ast.walk(root):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            names.add(node.target.id)
    return names


def _is_pure(value: ast.expr | None) -> bool:
    """Whether evaluating it changes nothing, as far as the syntax tells."""
    if value is None:
        return False
    for node in ast.walk(value):
        if isinstance(node, ast.Await | ast.Yield | ast.YieldFrom | ast.NamedExpr):
            return False
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") not in _PURE_FUNCTIONS:
            return False
    return True
