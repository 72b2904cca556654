"""Finds the fenced code blocks in a model's reply."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import dedent

from epic.source.syntax import parse

# A fence may follow prose on its line only if it names a language. A long row of tildes underlines a title.
_OPENING = re.compile(
    r"^(?P<margin>[ \t]*)(?P<fence>`{3,}|~{3,4}(?!~))(?P<info>[^\n`]*)\n"
    r"|(?<=[:.] )(?P<late_fence>`{3})(?P<late_info>\w+)\n",
    re.MULTILINE,
)


@dataclass(frozen=True, slots=True)
class CodeBlock:
    """One fenced block. `start` and `end` are its offsets in the reply, fences included."""

    info: str
    """The text after the opening fence, which usually names the language."""
    code: str
    start: int
    end: int


def code_blocks(reply: str) -> Iterator[CodeBlock]:
    """Find the blocks that are fenced with backticks or tildes.

    Args:
        reply: A text with LF line endings.

    Yields:
        Each block in order, without the indentation of its fence. A block that is never closed runs to the
        end of the reply.
    """
    position = 0
    while opening := _OPENING.search(reply, position):
        margin = opening["margin"] or ""
        fence = opening["fence"] or opening["late_fence"]
        code_end, position = _closing(reply, opening.end(), margin, fence)
        code = reply[opening.end() : code_end]
        if all(line.startswith(margin) for line in code.split("\n") if line.strip()):
            code = re.sub(rf"(?m)^{margin}", "", code)
        info = opening["info"] or opening["late_info"] or ""
        yield CodeBlock(info.strip(), code, opening.start(), position)


def without_code_blocks(reply: str) -> str:
    """Return the prose of a reply: all but its fenced blocks."""
    for block in reversed(list(code_blocks(reply))):
        reply = reply[: block.start] + reply[block.end :]
    return reply


def _closing(reply: str, start: int, margin: str, fence: str) -> tuple[int, int]:
    """Return where the code that begins at `start` ends, and where its closing fence ends."""
    pattern = re.compile(rf"^(?:{margin})? {{0,3}}{fence}+[ \t]*$|{fence}\s*\Z", re.MULTILINE)
    closings = pattern.finditer(reply, start)
    first = next(closings, None)
    if first is None:
        return len(reply), len(reply)
    # A fence inside a Python string closes nothing. The evidence is that the code parses only beyond it.
    code = reply[start : first.start()]
    if (code.count('"""') % 2 or code.count("'''") % 2) and not parse(dedent(code)):
        return next((c for c in closings if parse(dedent(reply[start : c.start()]))), first).span()
    return first.span()
