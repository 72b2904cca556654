"""Read a reply to a task that asks for methods, or for several functions."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from epic.core.task import Task
from epic.source import functions
from epic.source.extract import extract
from epic.source.names import names_of
from epic.source.namespace import Statement, statements_of
from epic.source.pieces import Piece, split_pieces
from epic.source.replies import clean
from epic.source.syntax import Function, Source, indentation, reindent, unix_newlines


@dataclass
class Additions:
    """What a reply adds to a module. Its copies of what the module has already are left out."""

    definitions: dict[str, Statement] = field(default_factory=dict)
    """By target, with no margin."""
    members: dict[str, Statement] = field(default_factory=dict)
    """New methods and attributes, by `Class.name`."""
    support: dict[str, Statement] = field(default_factory=dict)
    """Imports, constants and helpers, by what they do."""


def read_additions(reply: str, source: Source, module: ast.Module, targets: Sequence[str]) -> Additions:
    """A method may come inside its class or alone, and the only target may come as a bare body."""
    pieces = [piece for piece in split_pieces(unix_newlines(clean(reply))) if piece.nodes]
    owners = {target.rpartition(".")[0] for target in targets}
    defined = {node.name for node in module.body if isinstance(node, Function | ast.ClassDef)}
    additions = Additions()
    for target in targets:
        owner, _, name = target.rpartition(".")
        stub = functions.find_target(module.body, target)
        assert stub
        members = dict(_members(pieces, owner, name))
        others = (p.text for p in pieces if getattr(p.nodes[0], "name", None) not in owners | members.keys())
        text = "\n\n".join([*others, *members.values()])
        is_bare = len(targets) == 1 and not members
        code = extract(reply if is_bare else text, Task(target, _text(source, stub), name))
        for statement in statements_of(code.completion) if code.found else ():
            if functions.find_function(statement.nodes, name):
                additions.definitions[target] = statement
            elif not statement.names.binds & (defined | members.keys()) and not _is_method(
                statement.nodes[0]
            ):
                additions.support[statement.key] = statement
        has = {one for node in module.body if _is_class(node, owner) for one in _bound_in(node)}
        additions.members |= {
            f"{owner}.{n}": Statement.of(text) for n, text in members.items() if n not in has
        }
    return additions


def _members(pieces: Sequence[Piece], owner: str, name: str) -> Iterator[tuple[str, str]]:
    """Each name that the reply defines for this class, with its text."""
    for piece in pieces if owner else ():
        node = piece.nodes[0]
        if isinstance(node, Function) and (node.name == name or _is_method(node)):
            yield node.name, piece.text
        elif isinstance(node, ast.ClassDef) and node.name == owner:
            for member in node.body:
                if not (isinstance(member, Function) and functions.is_unwritten(member.body)):
                    yield from ((one, _text(Source(piece.text), member)) for one in names_of([member]).binds)


def _is_method(node: ast.stmt) -> bool:
    return isinstance(node, Function) and any(first.arg in ("self", "cls") for first in node.args.args[:1])


def _is_class(node: ast.stmt, name: str) -> bool:
    return isinstance(node, ast.ClassDef) and node.name == name


def _bound_in(node: ast.stmt) -> frozenset[str]:
    return names_of(getattr(node, "body", ())).binds


def _text(source: Source, node: ast.stmt) -> str:
    """With its decorators, and without its margin."""
    line = min(one.lineno for one in [node, *getattr(node, "decorator_list", ())])
    text = source.text[source.line_start(line) : source.end(node)]
    return reindent(text, indentation(text), "") + "\n"
