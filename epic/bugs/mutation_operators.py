"""The small mistakes that can be made in one node of a syntax tree."""

import ast
import re
from collections.abc import Iterator, Mapping

from epic.source.syntax import Source

Mutation = tuple[str, ast.expr | ast.stmt, str]
"""The kind of mistake, the node that it replaces, and the code in its place."""

_OPERATORS: dict[str, dict[str, tuple[str, ...]]] = {
    "comparison": {
        "<": ("<=", ">"),
        "<=": ("<", ">="),
        ">": (">=", "<"),
        ">=": (">", "<="),
        "==": ("!=",),
        "!=": ("==",),
        "is": ("is not",),
        "is not": ("is",),
        "in": ("not in",),
        "not in": ("in",),
    },
    "arithmetic": {
        "+": ("-",),
        "-": ("+",),
        "*": ("+", "//"),
        "/": ("*", "//"),
        "//": ("/", "%"),
        "%": ("//",),
        "**": ("*",),
        "&": ("|",),
        "|": ("&",),
        "<<": (">>",),
        ">>": ("<<",),
        "+=": ("-=", "="),
        "-=": ("+=", "="),
        "*=": ("+=", "="),
        "|=": ("&=", "="),
    },
    "logic": {"and": ("or",), "or": ("and",)},
}
_PAIRS = (
    "min max, any all, sorted list, append extend, startswith endswith, lower upper, lstrip rstrip, "
    "split rsplit, find rfind, keys values, floor ceil, int float, get pop, map filter"
)
_LOOKALIKES = {a: b for pair in map(str.split, _PAIRS.split(",")) for a, b in (pair, pair[::-1])}


def mutations(node: ast.AST, source: Source, variables: Mapping[str, int]) -> Iterator[Mutation]:
    """`variables` are the function's local names, each with the line that first binds it."""
    yield from _operators(node, source)
    yield from _conditions(node, source)
    yield from _statements(node)
    if isinstance(node, ast.Constant):
        yield from _constants(node, source)
    elif isinstance(node, ast.Call):
        yield from _calls(node, source)
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id in variables:
        others = (name for name, line in variables.items() if line < node.lineno and name != node.id)
        yield from (("wrong variable", node, name) for name in others)


def _operators(node: ast.AST, source: Source) -> Iterator[Mutation]:
    match node:
        case (
            ast.Compare(left, _, [right, *_])
            | ast.BinOp(left, _, right)
            | ast.BoolOp(_, [left, right, *_])
            | ast.AugAssign(left, _, right)
        ):
            start, end = source.end(left), source.start(right)
            before, after = source.text[source.start(node) : start], source.text[end : source.end(node)]
            gap = source.text[start:end]
            written = gap.strip("() \t")
            for kind, table in _OPERATORS.items():
                for other in table.get(written, ()):
                    yield kind, node, before + gap.replace(written, other) + after


def _conditions(node: ast.AST, source: Source) -> Iterator[Mutation]:
    match node:
        case ast.If(test) | ast.While(test) | ast.IfExp(test):
            if isinstance(test, ast.Name | ast.Attribute | ast.Call | ast.Subscript):
                yield "negation", test, f"not {source.of(test)}"
        case ast.UnaryOp(ast.Not() | ast.USub(), operand):
            yield "negation", node, source.of(operand)
        case ast.BoolOp(_, [left, right]):
            yield from (("missing condition", node, source.of(kept)) for kept in (left, right))
        case ast.BinOp(left, ast.Add() | ast.Sub(), ast.Constant(int())):
            yield "off by one", node, source.of(left)


def _statements(node: ast.AST) -> Iterator[Mutation]:
    match node:
        case ast.Break():
            yield "wrong jump", node, "continue"
        case ast.Continue():
            yield "wrong jump", node, "break"
        case (
            ast.Expr(ast.Call() | ast.Yield() | ast.YieldFrom())
            | ast.Assign([ast.Attribute() | ast.Subscript()])
            | ast.AugAssign()
            | ast.Raise()
            | ast.Delete()
        ):
            yield "missing statement", node, "pass"


def _constants(node: ast.Constant, source: Source) -> Iterator[Mutation]:
    match node.value:
        case bool(value):
            yield "constant", node, str(not value)
        case int(value) | float(value) if abs(value) < 1e15:
            yield from (("off by one", node, repr(value + step)) for step in (1, -1))
        # Longer strings are messages, which say nothing about the logic.
        case str(value) if 0 < len(value) <= 12 and (plain := re.fullmatch(r"(.)(.+)\1", source.of(node))):
            yield "constant", node, plain[1] + plain[2][:-1] + plain[1]


def _calls(node: ast.Call, source: Source) -> Iterator[Mutation]:
    start, code = source.start(node), source.of(node)
    name = re.split(r"\W", source.of(node.func))[-1]
    if name in _LOOKALIKES:
        yield "wrong function", node.func, source.of(node.func).removesuffix(name) + _LOOKALIKES[name]
    spans = [(source.start(a) - start, source.end(a) - start) for a in node.args]
    match node:
        case ast.Call(ast.Name(), [only], []) if not isinstance(only, ast.Starred):
            yield "missing call", node, source.of(only)
        case ast.Call(ast.Attribute(receiver), [], []):
            yield "missing call", node, source.of(receiver)
        case ast.Call(_, [_, _, *_]) if name not in ("isinstance", "issubclass", "getattr", "hasattr"):
            (a, b), (c, d) = spans[:2]
            yield "swapped arguments", node, code[:a] + code[c:d] + code[b:c] + code[a:b] + code[d:]
    if spans and (node.keywords or len(spans) > 2):
        ends = sorted([end for _, end in spans] + [source.end(k.value) - start for k in node.keywords])
        yield "missing argument", node, code[: ends[-2]] + code[ends[-1] :]
