"""Turn a reply into the program for a task of any kind."""

from itertools import groupby

from epic.core.task import Task
from epic.source import functions
from epic.source.extract import MAX_CHARACTERS, Code, extract
from epic.source.merge import complete_module
from epic.source.namespace import statements_of
from epic.source.pieces import Piece, is_chatter, split_pieces
from epic.source.replies import clean
from epic.source.syntax import parse, unix_newlines


def read_program(reply: str, task: Task) -> Code:
    if task.is_function:
        return extract(reply, task)
    reply = reply[-MAX_CHARACTERS:]
    code = _script(reply) if task.is_script else _definitions(reply, task)
    wanted = "program" if task.is_script else f"definition of {' and '.join(task.targets)}"
    failure = f'raise NotImplementedError("The reply holds no valid {wanted}.")'
    completion = f"\n\n{code or failure}\n"
    return Code(completion, task.stub + completion, found=bool(code))


def _definitions(reply: str, task: Task) -> str:
    """The stub with its targets filled in, from the first of them on, after what the reply adds above."""
    filled = complete_module(task.stub, {task.entry_point: reply})
    tree = parse(filled)
    written = (tree and functions.find_target(tree.body, target) for target in task.targets)
    if not all(function and not functions.is_unwritten(function.body) for function in written):
        return ""
    given = {statement.text for statement in statements_of(task.stub)}
    statements = statements_of(filled)
    first = next(n for n, one in enumerate(statements) if one.names.binds & set(task.top_names))
    kept = [one for one in statements[:first] if one.text not in given] + statements[first:]
    return "".join(one.text + ("\n" if one.is_import else "\n\n\n") for one in kept).strip()


def _script(reply: str) -> str:
    """The last block that prints. Blocks of sample input or of usage may follow it."""
    text = unix_newlines(clean(reply)).removeprefix("\ufeff")
    blocks = [list(block) for _, block in groupby(split_pieces(text), lambda piece: piece.block)]
    whole = [block for block in blocks if not block[0].fenced or all(piece.nodes for piece in block)]
    ranked = sorted(whole, key=lambda block: block[0].fenced)
    programs = ["\n".join(piece.text for piece in block if _is_code(piece)).strip() for block in ranked]
    printing = [code for code in programs if any(word in code for word in ("print", "stdout", "write("))]
    reading = [code for code in printing if any(word in code for word in ("input", "stdin", "open(0"))]
    return next(reversed(reading or printing), "")


def _is_code(piece: Piece) -> bool:
    return bool(piece.nodes) and not is_chatter(piece.nodes[0])
