"""Splits a reply's code, or a file, into its functions, classes, constants and imports."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

from epic.source import regions
from epic.source.edits import split_lines
from epic.source.functions import is_text
from epic.source.languages import is_python
from epic.source.margins import string_lines
from epic.source.names import Names, names_of
from epic.source.patching.marks import is_mark
from epic.source.syntax import CLAUSE, Function, indentation, mask, parse, reindent

Kind = Literal["function", "class", "constant", "import", "other"]

_HEADER = re.compile(r"\s*(?:async\s+)?(def|class)\s+(\w+)")
_METHOD = re.compile(
    r"(?:\s*@.*\n)*?\s*(?:@(?:static|class)method|(?:async\s+)?def\s+\w+\(\s*(?:self|cls)\b)"
)


@dataclass(frozen=True)
class Definition:
    """One statement of a module or a class. Only those of a file have a path and line numbers."""

    kind: Kind
    owner: str
    """The dotted name of the class or function around it."""
    name: str
    code: str
    path: str = ""
    first: int = 0
    last: int = 0

    @cached_property
    def node(self) -> ast.stmt | None:
        """The syntax tree, or None if the code is not valid Python."""
        return statement_of(self.code)

    @cached_property
    def names(self) -> Names:
        return names_of([self.node] if self.node else [])

    @property
    def binds(self) -> frozenset[str]:
        """The names that it defines. A function or class is not parsed for this, as files have many."""
        return frozenset([self.name]) if self.name else self.names.binds

    @property
    def is_method(self) -> bool:
        """Whether it is written as a method, with or without its class."""
        return bool(_METHOD.match(self.code))

    @property
    def is_stub(self) -> bool:
        """Whether it is a Python function whose body has only comments, a docstring, dots or `pass`."""
        if self.kind != "function" or not header_length(self.code):
            return False
        node = self.node or statement_of(f"{self.code}\n{indentation(split_lines(self.code)[-1])}pass")
        body = node.body if isinstance(node, Function) else []
        return bool(body) and all(isinstance(one, ast.Pass) or _is_literal(one) for one in body)

    @property
    def has_marks(self) -> bool:
        return any(map(is_mark, split_lines(self.code)))

    @property
    def full_name(self) -> str:
        return f"{self.owner}.{self.name}".lstrip(".")


def statement_of(code: str) -> ast.stmt | None:
    """Parse one statement at any indentation. Return None if it is not valid Python."""
    tree = parse(reindent(code, indentation(code), ""))
    return tree.body[0] if tree and tree.body else None


def in_reply(path: str, code: str) -> list[Definition]:
    """Return the statements of a reply's code for the file `path`. A class's members follow the class."""
    if not is_python(path):
        return list(_braced(path, code))
    lines = split_lines(code)
    strings = string_lines(lines, docstrings=True)
    for index, line in enumerate(lines):
        # A mark such as "(rest unchanged)" is not Python, so it is given a spelling that is.
        if index not in strings and is_mark(line) and parse(line.strip()) is None:
            lines[index] = f"{indentation(line)}..."
    return list(_python(lines, ""))


@lru_cache(maxsize=16)
def in_file(path: str, text: str) -> Sequence[Definition]:
    """Return a file's functions and classes at any depth, and the other statements of its scopes."""
    if not is_python(path):
        return list(_braced(path, text))
    lines, tree = split_lines(text), parse(text) or ast.Module([], [])
    found = []

    def add(kind: Kind, owner: str, name: str, node: ast.stmt) -> None:
        first, last = regions.span(node)
        last += _trailing_comments(lines, last, indentation(lines[first - 1])) if kind == "function" else 0
        found.append(Definition(kind, owner, name, "\n".join(lines[first - 1 : last]), path, first, last))

    scopes = [("", tree.body)]
    for region, node in regions.definitions(tree):
        owner, _, name = region.name.rpartition(".")
        add("function" if isinstance(node, Function) else "class", owner, name, node)
        if isinstance(node, ast.ClassDef):
            scopes.append((region.name, node.body))
    for owner, body in scopes:
        for statement in body:
            if not isinstance(statement, Function | ast.ClassDef):
                add(_kind(statement), owner, regions.assigned(statement), statement)
    return sorted(found, key=lambda definition: definition.first)


def header_length(code: str) -> int:
    """Return how many lines of a Python function or class are its decorators and its signature."""
    lines = split_lines(code)
    return next((last for first, last in regions.statements(code) if _HEADER.match(lines[first - 1])), 0)


def _is_literal(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _kind(statement: ast.stmt) -> Kind:
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return "import"
    return "constant" if regions.assigned(statement) else "other"


def _python(lines: Sequence[str], owner: str) -> Iterator[Definition]:
    """Read each statement by itself, since a reply may have prose, or an indented method under an import."""
    spans = list(regions.statements("\n".join(lines)))
    start = end = 0
    for index, (first, last) in enumerate(spans):
        line = lines[first - 1]
        if first <= end:
            continue
        start, end = start or first, last
        if line.lstrip().startswith("@"):
            continue
        header = _HEADER.match(line)
        if mask("\n".join(lines[first - 1 : last])).rstrip().endswith(":"):
            end = _block_end(lines, spans[index:])
            end += _trailing_comments(lines, end, indentation(line))
        code, start = "\n".join(lines[start - 1 : end]), 0
        if header and header[1] == "def":
            yield Definition("function", owner, header[2], code)
        elif header:
            yield Definition("class", owner, header[2], code)
            yield from _python(lines[last:end], f"{owner}.{header[2]}".lstrip("."))
        elif (node := statement_of(code)) is None:
            # Prose such as "The fix is:" may stand above indented code.
            end = last
        elif not is_text(node) and not is_mark(code) and not isinstance(node, ast.Pass):
            yield Definition(_kind(node), owner, regions.assigned(node), code)


def _block_end(lines: Sequence[str], spans: Sequence[tuple[int, int]]) -> int:
    """Return the last line of the compound statement that starts with the first of these logical lines."""
    (first, end), *following = spans
    depth = len(indentation(lines[first - 1]))
    for inner, last in following:
        inner_depth = len(indentation(lines[inner - 1]))
        if inner_depth < depth or (inner_depth == depth and not CLAUSE.match(lines[inner - 1])):
            break
        end = last
    return end


def _trailing_comments(lines: Sequence[str], end: int, margin: str) -> int:
    """Count the lines after a block's last statement that belong to it. Such a comment may be a mark."""
    count = 0
    for number, line in enumerate(lines[end:], 1):
        if line.lstrip().startswith("#") and len(indentation(line)) > len(margin):
            count = number
        elif line.strip():
            break
    return count


def _braced(path: str, code: str) -> Iterator[Definition]:
    lines, end = split_lines(code), 0
    for number, line in enumerate(lines, 1):
        if line.startswith("import "):
            yield Definition("import", "", "", line, path, number, number)
    for region in regions.functions(path, code):
        if region.first > end:
            end = region.last
            text = "\n".join(lines[region.first - 1 : end])
            yield Definition("function", "", region.name, text, path, region.first, end)
