"""Cut a reply into statements and prose.

Fences are not paired up first, because they go missing and turn up inside strings. The reply is read
statement by statement, and a fence counts only where a statement is not.
"""

import ast
import keyword
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from epic.source.syntax import STRING, indentation, parse, reindent

_TOKEN = re.compile(rf"{STRING}|#.*|\\\n|```|[][(){{}}]|</code>|\n(?:[ \t\f]*(?:#.*)?\n)*[ \t]*")
_BLANK_OR_COMMENT = re.compile(r"(?:[ \t\f]*(?:#(?!.*```\w*$).*)?\n)*", re.MULTILINE)
_FENCE = re.compile(
    r"(?:`{3,}|~{3,})[ \t]*(?:(?P<label>[\w+-]+)[ \t]*$|(?P<inline>python3?|py)\b[ \t]*)?|^<code>|^</code>"
)
_FENCE_LINE = re.compile(r"^[ \t]*```", re.MULTILINE)
_TWO_WORDS = re.compile(r"[ \t]*(\w+),? +(\w+)")
_CLAUSE = re.compile(r"(?:else|elif|except|finally)\b")
_DEFINITION = re.compile(r"(?:async +)?(?:def +\w+ *[(\[]|class +\w+ *[(:\[])")
_HEADER = re.compile(rf"{_DEFINITION.pattern}|@\w|(?:if|for|while|with|try|else|elif|except)\b.*:")
_SOFT_KEYWORDS = ("match", "type")


@dataclass(frozen=True, slots=True, eq=False)
class Piece:
    """One statement with the comments above it, or text that does not parse."""

    text: str
    """Without its margin. It starts with any blank lines above it."""
    nodes: tuple[ast.stmt, ...]
    """Empty if it does not parse. Several if semicolons join them."""
    margin: str = ""
    block: int = 0
    """How many fences come before it."""
    fenced: bool = False
    open_ended: bool = False
    """The reply stops here, with its fence still open."""


def split_pieces(text: str) -> Iterator[Piece]:
    """The pieces of a text with Unix newlines, in time proportional to its length."""
    text += "\n"
    position = block = 0
    fenced, opening, after_code = False, True, False
    patience = 4 * len(text) + 100_000  # Characters that may be read twice.
    while (start := _skip_comments(text, position)) < len(text):
        line = text[start : text.index("\n", start)]
        piece, end = Piece(line, (), indentation(line)), start + len(line)
        if _may_be_code(line) and (patience > 0 or _DEFINITION.match(line)):
            stop = statement_end(text, start)
            found = _read(text[position:start], text[start:stop], piece.margin, opening)
            if found:
                open_ended = fenced and _skip_comments(text, stop) == len(text)
                yield Piece(found.text, found.nodes, found.margin, block, fenced, open_ended)
                position, opening, after_code = stop, False, True
                continue
            patience -= stop - start
            if _HEADER.match(line.lstrip()):  # What a broken definition holds is not code in its own right.
                next_fence = _FENCE_LINE.search(text, end, stop) if patience > 0 else None
                end = next_fence.start() if next_fence else stop
                line = ""
        fence = _FENCE.search(line)
        if fence and (patience := patience - len(line)) < 0:  # Skip to the line's last fence.
            *_, fence = _FENCE.finditer(line)
        if not fence or line[: fence.start()].strip():
            yield replace(piece, block=block, fenced=fenced)
        if fence:
            block, fenced = block + 1, bool(fence["label"] or fence["inline"]) or not (fenced or after_code)
            end = start + fence.end()
        position, opening, after_code = end, bool(fence), after_code and not line.strip()


def statement_end(text: str, start: int, *, one_line: bool = False) -> int:
    """Where the statement on the line at `start` ends, judged by brackets, strings and indentation.

    With `one_line`, indented lines after it do not belong to it.
    """
    first_line = text[start : text.index("\n", start)]
    margin, depth = len(indentation(first_line)), 0
    decorating = first_line.lstrip().startswith("@")
    for match in _TOKEN.finditer(text, start):
        token = match[0]
        if token in ("```", "</code>"):
            return match.start()
        if token[0] != "\n":
            depth += (token in "([{") - (token in ")]}")
        elif depth > 0:
            if _DEFINITION.match(text, match.end()):
                return match.start()
        elif one_line:
            return match.start()
        elif (width := len(token) - token.rindex("\n") - 1) <= margin:
            goes_on = decorating or _CLAUSE.match(text, match.end())
            if width < margin or not goes_on:
                return match.start() + _inner_comments(token, margin)
            decorating = text.startswith("@", match.end())
    return len(text)


def _inner_comments(gap: str, margin: int) -> int:
    """The length of the comments that start the gap after a statement and are indented below it."""
    match = re.match(rf"(?:(?:\n[ \t]*)*?\n[ \t]{{{margin + 1},}}#.*)*", gap) if "#" in gap else None
    return match.end() if match else 0


def is_chatter(node: ast.stmt) -> bool:
    """Prose that happens to parse, such as "Solution" or "Output: 3"."""
    match node:
        case ast.Expr(ast.Name() | ast.List() | ast.Tuple() | ast.BinOp() | ast.UnaryOp() | ast.Compare()):
            return True
        case ast.AnnAssign(ast.Name(name), value=None):
            return name.istitle()
    return False


def _skip_comments(text: str, position: int) -> int:
    match = _BLANK_OR_COMMENT.match(text, position)
    return match.end() if match else position


def _may_be_code(line: str) -> bool:
    words = _TWO_WORDS.match(line)
    if words and "," not in words[0]:
        return any(keyword.iskeyword(word) or word in _SOFT_KEYWORDS for word in words.groups())
    return not line.lstrip().startswith(("`", "~~~", "*", ">"))


def _read(comments: str, code: str, margin: str, opening: bool) -> Piece | None:
    text = reindent(comments.removeprefix("\n") + code.rstrip(), margin, "")
    if tree := parse(text):
        return Piece(text, tuple(tree.body), margin) if tree.body else None
    if margin == " " and _DEFINITION.match(code, 1):  # Some tokenizers start a reply with a space.
        return _read(comments, code[1:], "", opening=False)
    if opening and not margin and "\n    " in code:  # A body whose first line was stripped.
        text = reindent("    " + code.rstrip(), "    ", "")
        tree = parse(text)
        if tree and not is_chatter(tree.body[0]):
            return Piece(text, tuple(tree.body), "    ")
    return None
