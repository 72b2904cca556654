"""One digest for all the spellings of a program, so that no patch is tested twice."""

import ast
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

from epic.core.seeds import digest
from epic.source.functions import is_text
from epic.source.languages import braced_language, is_python, pieces
from epic.source.syntax import parse, unix_newlines

_TOKEN = re.compile(
    r"\w+|\+\+|--|&&|\|\||[-=]>|::|\?[?.]|\.{2,3}|(?:<<|>>>?|\*\*|[=!]=|[-+*/%&|^<>=!:])=?|\S|\n"
)
_FREE_FORM = ("c", "cpp", "csharp", "dart", "java", "php", "rust")
"""Elsewhere a line break can end a statement."""


@lru_cache(maxsize=32)
def tree_digest(path: str, text: str) -> str | None:
    """Equal for programs that differ only in layout, comments and docstrings. None for invalid Python."""
    text = unix_newlines(text).removeprefix("\ufeff")
    if is_python(path):
        tree = parse(text)
        return digest(list(_flattened(tree))) if tree else None
    if language := braced_language(path):
        return digest(_tokens(language, text))
    # Indentation may matter in a language we do not know.
    return digest([line.rstrip() for line in text.split("\n") if line.strip()])


def _flattened(tree: ast.AST) -> Iterator[str]:
    """Not `ast.dump`, whose recursion fails on long chains that compile well."""
    stack: list[object] = [tree]
    while stack:
        item = stack.pop()
        if isinstance(item, ast.Constant):
            yield hex(item.value) if type(item.value) is int else repr(item.value)
        elif isinstance(item, ast.AST):
            yield type(item).__name__
            stack += [getattr(item, field, None) for field in item._fields]
        elif isinstance(item, list):
            kept = [x for x in item if not (isinstance(x, ast.Expr) and is_text(x))]
            yield f"[{len(kept)}"
            stack += kept
        else:
            yield repr(item)


def _tokens(language: str, text: str) -> list[str]:
    spaced = (
        (False, "\n" if "\n" in value else " ") if kind == "comment" else (kind == "literal", value)
        for kind, value in pieces(language, text.strip() + "\n")
    )
    tokens = ["\n"]
    for literal, run in groupby(spaced, key=lambda piece: piece[0]):
        joined = "".join(value for _, value in run)
        for token in [joined] if literal else _TOKEN.findall(joined):
            if token != "\n" or (language not in _FREE_FORM and tokens[-1] != "\n"):
                tokens.append(token)
    return tokens
