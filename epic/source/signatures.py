"""Guess a function's inputs from its signature, for a task that shows no call."""

import ast
import re

from epic.source.syntax import Function

_SCALARS: dict[str, tuple[object, ...]] = {
    "int": (3, 7, 12, -4),
    "float": (1.5, 0.25, 7.0, -2.75),
    "str": ("abca", "Hello world", "aB3", "a b c"),
    "bool": (True, False, True, False),
}
_SEQUENCES = ("list", "sequence", "iterable", "collection", "tuple", "set")
_TYPES_BY_NAME = {
    r".*(?:words|strings|names)": "list[str]",
    r".*(?:grid|matrix)": "list[list[int]]",
    r"s\d?|.*(?:str|string|text|txt|word|sentence|name)\d?": "str",
    r"l\d?|.*(?:list|lst|arr|array|seq|s)\d?": "list[int]",
}


def guessed_arguments(function: Function) -> list[tuple[object, ...]]:
    """A few values for the required parameters, by their annotations or else their names."""
    parameters = [*function.args.posonlyargs, *function.args.args]
    required = parameters[: len(parameters) - len(function.args.defaults)]
    kinds = [parameter.annotation or _by_name(parameter.arg) for parameter in required]
    return [tuple(_value(kind, turn + at) for at, kind in enumerate(kinds)) for turn in range(4)]


def _by_name(name: str) -> ast.expr:
    kinds = (kind for pattern, kind in _TYPES_BY_NAME.items() if re.fullmatch(pattern, name.lower()))
    return ast.parse(next(kinds, "int"), mode="eval").body


def _value(kind: ast.expr, turn: int) -> object:
    if isinstance(kind, ast.BinOp):
        return _value(kind.left, turn)
    outer, inner = (kind.value, kind.slice) if isinstance(kind, ast.Subscript) else (kind, ast.Name("int"))
    name = ast.unparse(outer).rpartition(".")[2].lower()
    parts = inner.elts if isinstance(inner, ast.Tuple) and inner.elts else [inner]
    if name in ("optional", "union"):
        return _value(parts[0], turn)
    if name in ("dict", "mapping"):
        keys = _SCALARS.get(ast.unparse(parts[0]), _SCALARS["str"])
        return {key: _value(parts[-1], turn + at) for at, key in enumerate(keys)}
    if name == "tuple" and len(parts) > 1 and not isinstance(parts[1], ast.Constant):
        return tuple(_value(part, turn + at) for at, part in enumerate(parts))
    if name in _SEQUENCES:
        items = [_value(parts[0], turn + at) for at in range(3 + turn % 3)]
        if name == "set" and ast.unparse(parts[0]) in _SCALARS:
            return set(items)
        return tuple(items) if name == "tuple" else items
    return _SCALARS.get(name, _SCALARS["int"])[turn % 4]
