"""Turn a model's reply into the program that is tested."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass

from epic.core.task import Task
from epic.source import functions
from epic.source.answer import final_answer, with_bodies_completed
from epic.source.names import names_of
from epic.source.outline import Outline, outline
from epic.source.pieces import Piece, split_pieces
from epic.source.replies import clean
from epic.source.support import supporting
from epic.source.syntax import Function, Source, parse, unix_newlines

MAX_CHARACTERS = 500_000
MAX_LINES = 10_000

_INDENTED = re.compile(r"\n*    ")
_AT_MARGIN = re.compile(r"\n[^\s#]")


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
    code = _plain_body(text, task) or _code(text, task)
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


def _plain_body(text: str, task: Task) -> str:
    """The commonest sample, a body and nothing else, needs only one parse."""
    if not _INDENTED.match(text) or _AT_MARGIN.search(text):
        return ""
    code = outline(task).header + text.strip("\n").rstrip()
    match parse(code):
        case ast.Module([ast.FunctionDef(body=body)]) if not functions.is_unwritten(body):
            return code
    return ""


def _code(text: str, task: Task) -> str:
    pieces = with_bodies_completed(list(split_pieces(text)), task)
    statements = [piece for piece in pieces if piece.nodes]
    answer = final_answer(statements, task.entry_point)
    if answer is None:
        return ""
    stub = outline(task)
    futures = [piece for piece in statements if _is_future(piece.nodes[0])]
    statements = [
        p for p in statements if p is answer or not (_is_future(p.nodes[0]) or _is_echo(p, answer, stub))
    ]
    if statements[-1] is not answer or not all(_is_plain_import(p, answer) for p in statements[:-1]):
        statements = supporting(statements, answer, task.entry_point, stub.wanted)
    code = _joined(statements)
    if missing := _missing_imports(statements, stub):
        code = f"{missing}\n\n\n{code}"
    return _quote_annotations(code) if any("annotations" in piece.text for piece in futures) else code


def _missing_imports(statements: Sequence[Piece], stub: Outline) -> str:
    """Imports inside the stub's function, which a whole definition overrides but may still count on."""
    if not stub.inner_imports:
        return ""
    names = names_of(node for piece in statements for node in piece.nodes)
    return "\n".join(text for text, binds in stub.inner_imports if binds & (names.reads - names.binds))


def _is_future(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"


def _is_plain_import(piece: Piece, answer: Piece) -> bool:
    imports = all(isinstance(node, ast.Import | ast.ImportFrom) for node in piece.nodes)
    return imports and piece.block == answer.block


def _is_echo(piece: Piece, answer: Piece, stub: Outline) -> bool:
    """Whether it is an empty `def` that would hide the real one."""
    node = piece.nodes[0]
    if not isinstance(node, Function) or not functions.is_unwritten(node.body):
        return False
    return node.name in stub.defines or piece.block != answer.block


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
