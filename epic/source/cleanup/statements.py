"""Find Python statements by their scope, and delete them from a text."""

import ast
from collections.abc import Iterator

from epic.source import regions
from epic.source.edits import split_lines
from epic.source.syntax import Function, parse

Scope = ast.Module | Function | ast.ClassDef


def scopes(tree: ast.Module) -> Iterator[tuple[str, Scope]]:
    """Yield the module, whose name is empty, and then each class and function with its dotted name."""
    yield "", tree
    for region, node in regions.definitions(tree):
        yield region.name, node


def functions(tree: ast.Module) -> list[tuple[str, Function]]:
    """Return each function with its dotted name. Overloads and a property's setter repeat a name."""
    return [(name, scope) for name, scope in scopes(tree) if isinstance(scope, Function)]


def blocks(node: ast.AST, *, guarded: bool = True) -> Iterator[list[ast.stmt]]:
    """Yield each list of statements in a scope, apart from those of its inner functions and classes.

    Without `guarded`, leave out the blocks of `try` and `with`, where a statement may be there only to raise.
    """
    for _, value in ast.iter_fields(node):
        children = value if isinstance(value, list) else []
        if children and isinstance(children[0], ast.stmt):
            yield children
        for child in children:
            catches = isinstance(child, ast.Try | ast.TryStar | ast.With | ast.AsyncWith)
            nests = isinstance(child, ast.stmt | ast.ExceptHandler | ast.match_case)
            if nests and not isinstance(child, Scope) and (guarded or not catches):
                yield from blocks(child, guarded=guarded)


def without_statement(text: str, statement: ast.stmt, *, comments: bool = False) -> str | None:
    """Delete a statement's lines, and with `comments` also the comment lines just above them.

    Returns:
        The new text. None if the statement shares a line with other code, or is all that its block has.
    """
    lines = split_lines(text)
    first, last = regions.span(statement)
    before = lines[statement.lineno - 1].encode()[: statement.col_offset]
    after = lines[last - 1].encode()[statement.end_col_offset :].strip()
    if before.strip() or (after and not after.startswith(b"#")):
        return None
    while comments and first > 1 and lines[first - 2].lstrip().startswith("#"):
        first -= 1
    above, below = lines[: first - 1], lines[last:]
    # Of the blank lines on its two sides, the longer run stays, unless a block begins there.
    blank_above, blank_below = _blank_lines(above[::-1]), _blank_lines(below)
    if not above or above[-1].rstrip().endswith(":"):
        below = below[blank_below:]
    elif blank_below >= blank_above or blank_below == len(below):
        above = above[: len(above) - blank_above]
    else:
        below = below[blank_below:]
    shorter = "\n".join([*above, *below, ""])
    return shorter if parse(shorter) else None


def _blank_lines(lines: list[str]) -> int:
    return next((count for count, line in enumerate(lines) if line.strip()), len(lines))
