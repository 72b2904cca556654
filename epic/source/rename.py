"""Rename module-level names, leaving locals, attributes, strings and comments alone."""

import ast
import re
from collections.abc import Iterator, Mapping

from epic.source.names import global_uses
from epic.source.syntax import Function, Source, Splice, parse


def rename(code: str, new_names: Mapping[str, str]) -> str:
    tree, source = parse(code), Source(code)
    uses = [(node, name) for node, name in global_uses(tree.body if tree else ()) if name in new_names]
    if tree is None or not uses:
        return code
    edited = source.edited([edit for node, old in uses for edit in _edits(source, node, old, new_names[old])])
    for node, old in uses:
        _rename_node(node, old, new_names[old])
    # Positions inside f-strings cannot be trusted on Python 3.11. Behaviour then counts for more than layout.
    check = parse(edited)
    return edited if check and ast.dump(check) == ast.dump(tree) else ast.unparse(tree)


def _edits(source: Source, node: ast.AST, old: str, new: str) -> Iterator[Splice]:
    if isinstance(node, ast.alias):
        yield source.start(node), source.end(node), f"{node.name} as {new}"
    elif isinstance(node, ast.Name | ast.Global | Function | ast.ClassDef):
        word = re.compile(rf"\b{old}\b").search(source.text, source.start(node))
        yield from [(word.start(), word.end(), new)] if word else []


def _rename_node(node: ast.AST, old: str, new: str) -> None:
    if isinstance(node, ast.Global):
        node.names = [new if name == old else name for name in node.names]
    else:
        setattr(node, {ast.Name: "id", ast.alias: "asname"}.get(type(node), "name"), new)
