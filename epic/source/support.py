"""Tell the statements that an answer needs from the demonstrations around it."""

import ast
import builtins
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence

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
_BUILTINS = frozenset(dir(builtins)) - {"_"}
_MAX_REACH = 200
_TEST_NAME = re.compile(r"(?:[Tt]est|main$|demo|check$)")


def supporting(
    pieces: Sequence[Piece], answer: Piece, entry_point: str, wanted: Iterable[str]
) -> list[Piece]:
    """The answer and what it rests on, in order. `wanted` names what other code may ask of it."""
    reply = _Reply(pieces, answer, entry_point)
    usable = [piece for piece in pieces if piece is answer or not reply.is_demo(piece)]
    providers = reply.providers(usable)
    kept: set[Piece] = set()
    waiting = [piece for piece in usable if piece is answer or reply.stands_alone(piece)]
    waiting += [piece for name in wanted for piece in providers.pop(name, ())]
    while waiting:
        piece = waiting.pop()
        if piece not in kept:
            kept.add(piece)
            names = reply.names[piece]
            waiting += [other for name in names.reads | names.binds for other in providers.pop(name, ())]
    return [piece for piece in usable if piece in kept]


class _Reply:
    def __init__(self, pieces: Sequence[Piece], answer: Piece, entry_point: str) -> None:
        self.names = {piece: names_of(piece.nodes) for piece in pieces}
        self._answer, self._entry_point = answer, entry_point
        later = pieces[pieces.index(answer) + 1 :]
        self._later = set(later)
        self._inside = {
            p.nodes[0].name: self.names[p].reads for p in pieces if isinstance(p.nodes[0], _Definition)
        }
        self._modules = {n for p in pieces if isinstance(p.nodes[0], _Import) for n in self.names[p].binds}
        # Usage examples: the answer's block from its first demonstration on, and later blocks that have one.
        demos = [piece for piece in later if not isinstance(piece.nodes[0], Function) and self.is_demo(piece)]
        blocks = {piece.block for piece in demos} - {answer.block}
        self._usage = {piece for piece in later if piece.block in blocks}
        if demos:
            self._usage |= {p for p in later[later.index(demos[0]) :] if p.block == answer.block}

    def is_demo(self, piece: Piece) -> bool:
        """Whether to drop the piece whatever it touches."""
        node, names = piece.nodes[0], self.names[piece]
        follows = piece in self._later and piece.block == self._answer.block
        if self._entry_point in names.binds:  # Only a wrapper, `f = cache(f)`, may replace the answer.
            wraps = isinstance(node, ast.Assign) and self._entry_point in names.reads - names.calls
            return not (wraps and follows)
        if isinstance(node, _Definition | _Import):
            return False
        if isinstance(node, ast.Assert) or is_chatter(node) or _is_main_guard(node):
            return True
        hides_builtin = piece in self._later and not _BUILTINS.isdisjoint(names.binds)
        if hides_builtin or _INTERACTIVE.search(mask(piece.text)):
            return True
        if self._entry_point not in self._reached(names):
            return False
        # `f.cache = {}` and `memo[n] = f(n)` are set-up. Other uses of the function show it off.
        return piece in self._later and not (follows and _stores(node) and "print" not in names.calls)

    def stands_alone(self, piece: Piece) -> bool:
        """Whether to keep the piece though the answer does not name it: tests may, or it may be a setting."""
        node, names = piece.nodes[0], self.names[piece]
        beside = piece.block == self._answer.block
        if isinstance(node, ast.ImportFrom) and "*" in names.binds:
            is_standard = (node.module or "").partition(".")[0] in sys.stdlib_module_names
            return is_standard or (beside and piece not in self._later)
        if isinstance(node, _Import):
            return beside and piece not in self._later
        if isinstance(node, _Definition):
            return beside and self._entry_point not in names.reads and not _TEST_NAME.match(node.name)
        return beside and bool(_SETTING.search(piece.text))

    def providers(self, pieces: Sequence[Piece]) -> dict[str, list[Piece]]:
        """For each name, the pieces that make its value. A block that binds it anew replaces earlier ones."""
        providers: dict[str, list[Piece]] = defaultdict(list)
        for piece in pieces:
            node, names = piece.nodes[0], self.names[piece]
            is_definition = isinstance(node, _Definition)
            for name in (names.binds | self._may_change(piece)) - {"*"}:
                earlier = providers[name]
                if earlier and not is_definition and piece in self._usage and earlier[0] not in self._usage:
                    continue
                is_new = name in names.binds and (is_definition or name not in names.reads)
                if is_new and earlier and earlier[-1].block != piece.block and not isinstance(node, _Import):
                    if piece in self._later and not is_definition:
                        continue  # An explanation's "n = 5".
                    earlier.clear()
                earlier.append(piece)
        return providers

    def _may_change(self, piece: Piece) -> frozenset[str]:
        """Through aliases and calls, a statement may change any variable that it can reach."""
        names = self.names[piece]
        if isinstance(piece.nodes[0], _Definition) or "print" in names.calls:
            return names.changes - self._modules
        variables = self._reached(names) - self._inside.keys() - _BUILTINS
        return (names.changes | variables) - self._modules

    def _reached(self, names: Names) -> set[str]:
        """What the statement reads, and what the functions that it calls read."""
        reached, waiting = set(names.reads), list(names.calls)
        while waiting and len(reached) < _MAX_REACH:
            new = self._inside.get(waiting.pop(), frozenset()) - reached
            reached |= new
            waiting += new
        return reached


def _stores(statement: ast.stmt) -> bool:
    targets = (node for node in ast.walk(statement) if isinstance(node, ast.Attribute | ast.Subscript))
    return any(isinstance(target.ctx, ast.Store) for target in targets)


def _is_main_guard(node: ast.stmt) -> bool:
    match node:
        case ast.If(ast.Compare(left, [ast.Eq()], [right])):
            return any(isinstance(side, ast.Name) and side.id == "__name__" for side in (left, right))
    return False
