"""Tell the statements that an answer needs from the demonstrations around it."""

import ast
import builtins
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from epic.source.functions import is_unwritten
from epic.source.names import Names, names_of
from epic.source.pieces import Piece, is_chatter
from epic.source.syntax import Function, mask

_Import = ast.Import | ast.ImportFrom
_Definition = Function | ast.ClassDef
_INTERACTIVE = re.compile(
    r"\b(?:(?<!\.)(?:input|exit|quit|breakpoint)\(|sys\.(?:exit|argv|stdin\.\w+\()|os\._exit"
    r"|(?:unittest|pytest)\.main|doctest\.|parse_args\()"
)
_SETTING = re.compile(r"\b(?:setrecursionlimit|set_int_max_str_digits|getcontext|setcontext)\(")
_TEST_NAME = re.compile(r"(?:[Tt]est|main$|demo|check$)")


def supporting(
    pieces: Sequence[Piece], answer: Piece, entry_point: str, wanted: Iterable[str]
) -> list[Piece]:
    """The answer and what it rests on, in order. `wanted` names what other code may ask of it."""
    place = pieces.index(answer)
    names = {piece: names_of(piece.nodes) for piece in pieces}
    later = set(pieces[place + 1 :])
    usable = [
        piece
        for piece in pieces
        if piece is answer or not _is_demo(piece, names[piece], entry_point, piece in later, answer.block)
    ]
    providers = _providers(usable, names, answer)
    kept = {p for p in usable if p is answer or _stands_alone(p, names[p], entry_point, p in later, answer)}
    waiting = [entry_point, *wanted, *(name for piece in kept for name in names[piece].reads)]
    while waiting:
        for piece in providers.pop(waiting.pop(), ()):
            kept.add(piece)
            waiting += names[piece].reads
    return [piece for piece in usable if piece in kept]


def _is_demo(piece: Piece, names: Names, entry_point: str, later: bool, block: int) -> bool:
    """Whether to drop the piece whatever it touches."""
    node = piece.nodes[0]
    if entry_point in names.binds:  # Only a wrapper, `f = cache(f)`, may replace the answer.
        wraps = isinstance(node, ast.Assign) and entry_point in names.reads - names.calls
        return not (wraps and later and piece.block == block)
    if isinstance(node, Function):
        return piece.block != block and is_unwritten(node.body)
    if isinstance(node, ast.ClassDef | _Import):
        return False
    if isinstance(node, ast.Assert) or is_chatter(node) or _is_main_guard(node):
        return True
    if _INTERACTIVE.search(mask(piece.text)) or any(
        hasattr(builtins, name) and later for name in names.binds
    ):
        return True
    if entry_point in names.reads:  # `f.cache = {}` and `memo[n] = f(n)` are set-up; other uses show it off.
        stores = any(isinstance(n, ast.Attribute | ast.Subscript) and _is_store(n) for n in ast.walk(node))
        return not (stores and later and piece.block == block and "print" not in names.calls)
    return False


def _is_store(node: ast.Attribute | ast.Subscript) -> bool:
    return isinstance(node.ctx, ast.Store)


def _is_main_guard(node: ast.stmt) -> bool:
    match node:
        case ast.If(ast.Compare(left, [ast.Eq()], [right])):
            return any(isinstance(side, ast.Name) and side.id == "__name__" for side in (left, right))
    return False


def _stands_alone(piece: Piece, names: Names, entry_point: str, later: bool, answer: Piece) -> bool:
    """Whether to keep the piece though the answer does not name it: tests may, or it may be a setting."""
    node = piece.nodes[0]
    if isinstance(node, _Import) and "*" in names.binds:
        return not later or (piece.block == answer.block and _is_standard(node))
    if piece.block != answer.block:
        return False
    if isinstance(node, _Import):
        return not later
    if isinstance(node, _Definition):
        return entry_point not in names.reads and not _TEST_NAME.match(node.name)
    return bool(_SETTING.search(piece.text))


def _is_standard(node: _Import) -> bool:
    return isinstance(node, ast.ImportFrom) and (node.module or "").split(".")[0] in sys.stdlib_module_names


def _providers(pieces: Sequence[Piece], names: dict[Piece, Names], answer: Piece) -> dict[str, list[Piece]]:
    """For each name, the pieces that make its value. A block that binds it anew replaces earlier blocks."""
    providers: dict[str, list[Piece]] = defaultdict(list)
    modules = {name for p in pieces if isinstance(p.nodes[0], _Import) for name in names[p].binds}
    functions = {p.nodes[0].name: p for p in pieces if isinstance(p.nodes[0], Function)}
    for piece in pieces:
        node, own = piece.nodes[0], names[piece]
        for name in own.binds:
            earlier = providers[name]
            if earlier and earlier[-1].block != piece.block and not isinstance(node, _Import):
                if piece.block > answer.block and not isinstance(node, _Definition):
                    continue  # A usage example's variable.
                if name not in own.reads or isinstance(node, _Definition):
                    earlier.clear()
            earlier.append(piece)
        changes = own.changes - modules
        if not isinstance(node, _Definition) and "print" not in own.calls:
            changes = changes.union(*(_effects(functions[name]) for name in own.calls & functions.keys()))
        for name in changes - own.binds - modules:
            if piece.block <= answer.block or providers[name]:
                providers[name].append(piece)
    return providers


@lru_cache(maxsize=64)
def _effects(function: Piece) -> frozenset[str]:
    """The module-level names that calling the function may change, as `fill_table()` does."""
    node = function.nodes[0]
    body = node.body if isinstance(node, Function) else []
    declared = {name for n in ast.walk(node) if isinstance(n, ast.Global) for name in n.names}
    return (names_of(body).changes & names_of([node]).reads) | declared
