"""Turn a model's reply into the program that is tested."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from epic.core.task import Task
from epic.source import functions
from epic.source.names import names_of, own_nodes
from epic.source.pieces import Piece, is_chatter, split_pieces
from epic.source.replies import clean
from epic.source.support import supporting
from epic.source.syntax import Function, Source, parse, reindent, unix_newlines

MAX_CHARACTERS = 500_000
MAX_LINES = 10_000


@dataclass(frozen=True, slots=True)
class Code:
    completion: str
    """Whole definitions that follow the stub and override it."""
    program: str
    """The task's stub, then the completion."""
    found: bool
    """If False, the program raises as it loads."""


def extract(reply: str, task: Task) -> Code:
    """The reply's final version of the task's function, with all that it needs and no demonstration."""
    text = _window(unix_newlines(clean(reply)).removeprefix("\ufeff"), task.entry_point)
    code = _code(text, task)
    failure = f'raise NotImplementedError("The reply holds no valid definition of {task.entry_point}.")'
    completion = f"\n\n{code or failure}\n"
    return Code(completion, task.stub + completion, found=bool(code))


def _window(text: str, entry_point: str) -> str:
    """Of a reply far beyond any real one, the part around the last definition."""
    if len(text) <= MAX_CHARACTERS and text.count("\n") <= MAX_LINES:
        return text
    middle = max(0, text.rfind(f"def {entry_point}("))
    before = text[max(0, middle - MAX_CHARACTERS) : middle].split("\n")[-MAX_LINES:]
    after = text[middle : middle + MAX_CHARACTERS].split("\n")[:MAX_LINES]
    return "\n".join(before) + "\n".join(after)


def _code(text: str, task: Task) -> str:
    pieces = _with_bodies_completed(list(split_pieces(text)), task)
    statements = [piece for piece in pieces if piece.nodes]
    answer = _final_answer(statements, task.entry_point)
    if answer is None:
        return ""
    if len(statements) == 1:
        return answer.text.strip()
    futures = [piece for piece in statements if _is_future(piece.nodes[0])]
    statements = [piece for piece in statements if piece not in futures] if futures else statements
    if statements[-1] is not answer or not all(_is_plain_import(p, answer) for p in statements[:-1]):
        statements = supporting(statements, answer, task.entry_point, _wanted(task))
    code = _joined(statements)
    return _quote_annotations(code) if any("annotations" in piece.text for piece in futures) else code


def _is_future(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"


def _is_plain_import(piece: Piece, answer: Piece) -> bool:
    imports = all(isinstance(node, ast.Import | ast.ImportFrom) for node in piece.nodes)
    return imports and piece.block == answer.block


def _wanted(task: Task) -> frozenset[str]:
    """Names that the tests' set-up and example use, such as a `Node` class."""
    tree = parse(f"{task.test_setup}\n{task.example}")
    return names_of(tree.body).reads if tree else frozenset()


def _final_answer(statements: Sequence[Piece], entry_point: str) -> Piece | None:
    """The last of the best kind of definition."""
    best, answer = 1, None
    for piece in statements:
        rank = _rank(piece, entry_point)
        if rank == 4 and answer and answer.block < piece.block and _looks_cut(piece):
            rank = 3
        if rank >= best:
            best, answer = rank, piece
    return answer


def _rank(piece: Piece, entry_point: str) -> int:
    """4: a written function. 2: another binding, such as a lambda. 1: only `pass`. 0: no definition."""
    node = piece.nodes[0]
    if isinstance(node, Function):
        if node.name != entry_point:
            return 0
        return int(any(map(functions.is_placeholder, node.body))) if functions.is_unwritten(node.body) else 4
    if entry_point not in piece.text or isinstance(node, ast.Import | ast.ImportFrom | ast.For | ast.With):
        return 0
    names = names_of(piece.nodes)
    is_definition = isinstance(node, ast.ClassDef) or "def " in piece.text or "lambda" in piece.text
    return 2 if entry_point in names.binds and (is_definition or entry_point not in names.reads) else 0


def _looks_cut(piece: Piece) -> bool:
    """Whether the reply's last piece stops inside its fence, short of a final `return`."""
    node = piece.nodes[0]
    return piece.open_ended and isinstance(node, Function) and not isinstance(node.body[-1], ast.Return)


def _with_bodies_completed(pieces: list[Piece], task: Task) -> list[Piece]:
    """Put the stub's signature on a reply that is only a body."""
    defined = any(p.nodes and _rank(p, task.entry_point) == 4 for p in pieces)
    bodies: dict[int, list[Piece]] = {}
    for run in _runs(pieces):
        continues_stub = run[0] is pieces[0] and len(run[0].margin) > 1 and run[0].block == 0
        if continues_stub and not (defined and run[-1].block < pieces[-1].block and not _returns(run)):
            bodies[0] = run
        elif not defined and (body := _body_in(run)):
            bodies.setdefault(run[0].block, body)
    if not bodies:
        return pieces
    body = bodies[max(bodies)]
    text = _header(task) + "\n".join(reindent(piece.text, "", "    ") for piece in body).lstrip("\n")
    tree = parse(text)
    whole = Piece(text, tuple(tree.body) if tree else (), block=body[0].block)
    fragments = {piece for run in bodies.values() for piece in run}
    return [whole if p is body[0] else p for p in pieces if p is body[0] or p not in fragments]


def _runs(pieces: Sequence[Piece]) -> Iterator[list[Piece]]:
    """Neighbouring statements with one margin. A fault spoils a whole run, unless it may be prose."""
    for (_, margin, fenced), group in groupby(pieces, lambda p: (p.block, p.margin, p.fenced)):
        run = list(group)
        if margin or fenced:
            yield from [run] if all(piece.nodes for piece in run) else []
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


@lru_cache(maxsize=1024)
def _header(task: Task) -> str:
    """The stub's decorators and signature, and any imports inside it."""
    _, function = functions.parse_stub(task)
    source = Source(task.stub)
    start, end = functions.definition_start(source, function), functions.signature_end(source, function)
    margin = functions.body_indent(source, function) or ""
    kept = (s for s in function.body if not (functions.is_text(s) or functions.is_placeholder(s)))
    lines = [task.stub[start:end], *(reindent(margin + source.of(s), margin, "    ") for s in kept)]
    return unix_newlines("\n".join(lines)) + "\n"


def _joined(pieces: Sequence[Piece]) -> str:
    parts: list[str] = []
    for index, piece in enumerate(pieces):
        spaced = any(isinstance(p.nodes[0], Function | ast.ClassDef) for p in (pieces[index - 1], piece))
        parts += ["\n\n\n" if spaced else "\n", piece.text.strip()]
    return "".join(parts[1:])


def _quote_annotations(code: str) -> str:
    """Do what `from __future__ import annotations` did, since it cannot stand after the stub."""
    tree, source = parse(code), Source(code)
    nodes = ast.walk(tree) if tree else ()
    found = filter(None, (getattr(n, "annotation", None) or getattr(n, "returns", None) for n in nodes))
    unquoted = (node for node in found if not isinstance(node, ast.Constant))
    return source.edited((source.start(n), source.end(n), repr(source.of(n))) for n in unquoted)
