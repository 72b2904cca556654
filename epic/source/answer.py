"""Choose which of a reply's definitions or bare bodies is its answer."""

import ast
from collections.abc import Iterator, Sequence
from itertools import groupby

from epic.core.task import Task
from epic.source import functions
from epic.source.names import names_of, own_nodes
from epic.source.outline import outline
from epic.source.pieces import Piece, is_chatter
from epic.source.syntax import Function, parse, reindent

_NONE, _EMPTY, _OTHER_BINDING, _MAYBE_CUT, _WRITTEN = range(5)


def final_answer(statements: Sequence[Piece], entry_point: str) -> Piece | None:
    """The last of the best kind of definition."""
    best, answer = _EMPTY, None
    for piece in statements:
        rank = _rank(piece, entry_point)
        if rank == _WRITTEN and answer and answer.block < piece.block and _looks_cut(piece):
            rank = _MAYBE_CUT
        if rank >= best:
            best, answer = rank, piece
    return answer


def _rank(piece: Piece, entry_point: str) -> int:
    node = piece.nodes[0]
    if isinstance(node, Function):
        if node.name != entry_point:
            return _NONE
        if functions.is_unwritten(node.body):
            return _EMPTY if any(map(functions.is_placeholder, node.body)) else _NONE
        return _WRITTEN
    if entry_point not in piece.text or isinstance(node, ast.Import | ast.ImportFrom | ast.For | ast.With):
        return _NONE
    names = names_of(piece.nodes)
    is_definition = isinstance(node, ast.ClassDef) or "def " in piece.text or "lambda" in piece.text
    if isinstance(node, ast.Assign) and not is_definition:  # `f = helper` may be a function; `f = 3` is not.
        is_definition = (
            isinstance(node.value, ast.Name | ast.Attribute | ast.Call) and entry_point not in names.reads
        )
    return _OTHER_BINDING if is_definition and entry_point in names.binds else _NONE


def _looks_cut(piece: Piece) -> bool:
    """Whether the reply's last piece stops inside its fence, short of a final `return`."""
    node = piece.nodes[0]
    return piece.open_ended and isinstance(node, Function) and not isinstance(node.body[-1], ast.Return)


def with_bodies_completed(pieces: list[Piece], task: Task) -> list[Piece]:
    """Put the stub's signature on a reply that is only a body."""
    definitions = {p for p in pieces if p.nodes and _rank(p, task.entry_point) == _WRITTEN}
    bodies: dict[int, list[Piece]] = {}
    for run in _runs(pieces):
        continues_stub = run[0] is pieces[0] and run[0].margin not in ("", " ") and run[0].block == 0
        if continues_stub and (definitions <= set(run) or _returns(run)):
            bodies[0] = run
        elif not definitions and (body := _body_in(run)):
            bodies.setdefault(run[0].block, body)
    if not bodies:
        return pieces
    body = bodies[max(bodies)]
    text = outline(task).header + "\n".join(reindent(piece.text, "", "    ") for piece in body).lstrip("\n")
    tree = parse(text)
    whole = Piece(text, tuple(tree.body) if tree else (), block=body[0].block)
    fragments = {piece for run in bodies.values() for piece in run}
    return [whole if p is body[0] else p for p in pieces if p is body[0] or p not in fragments]


def _runs(pieces: Sequence[Piece]) -> Iterator[list[Piece]]:
    """Neighbouring statements with one margin. A fault spoils a whole run, unless it may be prose."""
    for (_, indented, fenced), group in groupby(pieces, lambda p: (p.block, bool(p.margin), p.fenced)):
        run = list(group)
        if indented or fenced:
            yield from [run] if all(piece.nodes and piece.margin == run[0].margin for piece in run) else []
        else:
            parts = groupby(run, lambda piece: bool(piece.nodes) and not is_chatter(piece.nodes[0]))
            yield from (list(part) for is_code, part in parts if is_code)


def _body_in(run: list[Piece]) -> list[Piece]:
    last = next((i for i in reversed(range(len(run))) if _returns([run[i]])), None)
    if last is None:
        return []
    return run if run[0].margin else run[: last + 1]


def _returns(run: Sequence[Piece]) -> bool:
    nodes = own_nodes(node for piece in run for node in piece.nodes)
    return any(isinstance(node, ast.Return | ast.Yield | ast.YieldFrom) for node in nodes)
