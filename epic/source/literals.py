"""Read values out of prose, and state that a call gives one."""

import ast
import re
from dataclasses import dataclass

from epic.source.pieces import statement_end
from epic.source.syntax import Source, mask, parse

MAX_VALUE_CHARACTERS = 2_000
MAX_EXAMPLES = 100
"""Of each form, in one docstring."""
PLACES = 9

_LITERAL_NODES = (
    *(ast.Constant, ast.List, ast.Tuple, ast.Set, ast.Dict),
    *(ast.UnaryOp, ast.BinOp, ast.unaryop, ast.operator, ast.Load),
)
_SPELLINGS = {"true": "True", "false": "False", "null": "None"}
# What may follow a value. Other words may change its meaning, as in "returns 3 items" or "1 if n is odd".
_AFTER_VALUE = re.compile(
    r"`*[.,;]?[ \t]*(?:$|\((?!or\b|if\b)[a-z]+ |(?<=[ \t])(?:because|since)\b)"
    r"|`*(?:[.;] +(?=[A-Za-z`])|,? +(?:and|but|while) +(?=`?\w+\()|, +(?=`?\w+\())"
)


@dataclass(frozen=True, slots=True)
class Expression:
    text: str
    node: ast.expr


def expression(text: str) -> Expression | None:
    """The text as one expression, without any comment after it."""
    text = text.strip()
    match parse(text) if len(text) <= MAX_VALUE_CHARACTERS else None:
        case ast.Module([ast.Expr(node) as statement]):
            text = Source(text).of(statement)
            return Expression(one_line(text), node)
    return None


def one_line(code: str) -> str:
    """Join the lines of an expression, unless a comment or a string needs them."""
    if "#" in code or '"""' in code or "'''" in code or "\\\n" in code:
        return code
    return re.sub(r"[ \t]*\n\s*", " ", code)


def is_literal(node: ast.AST) -> bool:
    """Whether it is a value or arithmetic on values, with no name and no `...` for what is left out."""
    match node:
        case ast.Call(ast.Name("set"), [], []):
            return True
    return all(isinstance(n, _LITERAL_NODES) and getattr(n, "value", 0) is not ... for n in ast.walk(node))


def literal(text: str) -> Expression | None:
    for word in reversed(list(re.finditer(r"\b(?:true|false|null)\b", mask(text)))):
        text = text[: word.start()] + _SPELLINGS[word[0]] + text[word.end() :]
    found = expression(text)
    return found if found and is_literal(found.node) else None


def leading_value(text: str) -> Expression | None:
    """The value that the text starts with, if nothing after it puts that in doubt."""
    text = text[:MAX_VALUE_CHARACTERS].lstrip("` \t")
    text = text[: statement_end(text + "\n", 0, one_line=True)]
    masked = mask(text)
    if working := re.match(r"(?:[-+*/^\d.() ]+=(?!=))+", masked):  # "1 + 9 = 10"
        text, masked = text[working.end() :], masked[working.end() :]
    for ending in _AFTER_VALUE.finditer(masked):
        value = literal(text[: ending.start()])
        if value and "^" not in mask(value.text):  # In prose, 2^3 is a power.
            return value
    return None


def assert_gives(call: Expression, value: Expression) -> str:
    """An assert that the call gives the value. Floats need only agree as far as they are printed."""
    left = call.text if isinstance(call.node, ast.Call | ast.Name | ast.Subscript) else f"({call.text})"
    node = value.node
    if isinstance(node, ast.Constant) and node.value is None:
        return f"assert {left} is None"
    items = node.elts if isinstance(node, ast.List | ast.Tuple) else [node]
    numbers = [_number(item) for item in items]
    floats = [number for number in numbers if isinstance(number, float)]
    if floats and None not in numbers and "e" not in repr(floats):
        places = max(len(repr(number).partition(".")[2]) for number in floats)
        places = places if 3 <= places < PLACES else PLACES
        rounded = [round(number or 0, places) if number else number for number in numbers]
        if items[0] is node:
            return f"assert round({left}, {places}) == {rounded[0]}"
        return f"assert [round(x, {places}) for x in {left}] == {rounded}"
    is_bare_tuple = isinstance(node, ast.Tuple) and node.elts and node.elts[0].col_offset == node.col_offset
    return f"assert {left} == " + (f"({value.text})" if is_bare_tuple else value.text)


def _number(node: ast.expr) -> float | None:
    match node:
        case ast.Constant(int() | float() as number) if not isinstance(number, bool):
            return number
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return -number
    return None
