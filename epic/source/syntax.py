"""Parse text that nobody has vetted, and edit it by position."""

import ast
import re
import threading
import warnings
from collections.abc import Iterable
from itertools import accumulate

Function = ast.FunctionDef | ast.AsyncFunctionDef
_Located = ast.stmt | ast.expr | ast.alias
Splice = tuple[int, int, str]
"""Start, end, and the text that takes their place."""


def _literal(quote: str) -> str:
    return (
        rf"{quote * 3}[^{quote}\\]*(?:(?:\\[\s\S]?|{quote}(?!{quote * 2}))[^{quote}\\]*)*(?:{quote * 3}|\Z)"
        rf"|{quote}[^{quote}\\\n]*(?:\\[\s\S][^{quote}\\\n]*)*{quote}?"
    )


STRING = _literal('"') + "|" + _literal("'")
"""A pattern for a string without its prefix. It takes unclosed ones too, so a scan never backs up."""

CLAUSE = re.compile(r"\s*(?:else|elif|except|finally)\b")
"""Matches a line that continues the compound statement above it."""

_STRING_OR_COMMENT = re.compile(rf"{STRING}|#.*")
_STRING_OR_NEW_LINE = re.compile(rf"{STRING}|#.*|\n(?P<indent>[ \t]*)(?=\S)")
_FILENAME = "<epic-source>"
_QUIET = ("ignore", None, Warning, re.compile(_FILENAME), 0)
_lock = threading.Lock()


def parse(text: str) -> ast.Module | None:
    """The syntax tree, or None. Never warns, and is safe in threads."""
    with _lock:
        # `catch_warnings` would swap every thread's filters. This one matches only our own parses.
        if not warnings.filters or warnings.filters[0] != _QUIET:
            warnings.filterwarnings("ignore", module=_FILENAME)
        for _ in range(5):
            try:
                return ast.parse(text, _FILENAME)
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                return None
            except SystemError:  # CPython 3.11, when a thread outside this lock parses at the same time.
                continue
    return None


def unix_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def reindent(code: str, old: str, new: str) -> str:
    """Replace the margin `old` by `new`, except inside strings."""

    def shift(match: re.Match[str]) -> str:
        indent = match["indent"]
        if indent is None or not indent.startswith(old):
            return match[0]
        return "\n" + new + indent[len(old) :]

    return code if old == new else _STRING_OR_NEW_LINE.sub(shift, "\n" + code)[1:]


def mask(code: str) -> str:
    """The code with strings and comments blanked, so that a search finds only syntax."""
    return _STRING_OR_COMMENT.sub(lambda match: (" " if match[0][0] == "#" else "_") * len(match[0]), code)


class Source:
    """Turns the parser's lines and byte columns into offsets in the text."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n|\Z)", text)
        self._starts = [0, *accumulate(map(len, self._lines))]

    def line_start(self, number: int) -> int:
        return self._starts[number - 1]

    def start(self, node: _Located) -> int:
        return self._offset(node.lineno, node.col_offset)

    def end(self, node: _Located) -> int:
        return self._offset(node.end_lineno or node.lineno, node.end_col_offset or 0)

    def line_end(self, node: ast.stmt) -> int:
        """Where the line after the statement starts."""
        return self._starts[node.end_lineno or node.lineno]

    def of(self, node: _Located) -> str:
        return self.text[self.start(node) : self.end(node)]

    def edited(self, edits: Iterable[Splice]) -> str:
        """Apply edits that do not overlap. Insertions at one place keep their order."""
        parts, position = [], 0
        for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
            parts += [self.text[position:start], text]
            position = end
        return "".join(parts) + self.text[position:]

    def _offset(self, number: int, column: int) -> int:
        line = self._lines[number - 1]
        characters = column if line.isascii() else len(line.encode()[:column].decode(errors="ignore"))
        return self._starts[number - 1] + characters
