"""What a reply's function needs from the rest of that reply."""

import ast
from collections.abc import Iterable
from textwrap import dedent

from epic.source.names import names_of
from epic.source.syntax import parse


def needed(function: str, blocks: Iterable[str], file: str) -> str:
    """The statements, in order, that make or fill the names which the function reads and the file lacks."""
    own, module = parse(dedent(function)), parse(file)
    if own is None or module is None:
        return ""
    statements = [node for block in blocks if (tree := parse(block)) for node in tree.body]
    demos = names_of(own.body).binds | {"print", "input"}
    statements = [node for node in statements if not names_of([node]).calls & demos]
    known = names_of(module.body).binds | names_of(own.body).binds
    wanted, kept = names_of(own.body).reads - known, set[ast.stmt]()
    while more := {node for node in statements if node not in kept and _provides(node) & wanted}:
        kept |= more
        wanted |= names_of(more).reads - known
    return "\n".join(ast.unparse(node) for node in statements if node in kept)


def _provides(statement: ast.stmt) -> frozenset[str]:
    names = names_of([statement])
    return names.binds | names.changes
