"""The function, or the statement, around a line. Lines count from 1, and ranges include both ends."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from epic.source.edits import split_lines
from epic.source.languages import braced_language, is_python, pieces
from epic.source.syntax import Function, mask, parse

MODULE = "<module>"
"""The name of what lies outside every function and class."""

_WINDOW = 10
_CONTROL = re.compile(
    r"(?:if|else|for|foreach|while|do|switch|try|catch|finally|synchronized|using|lock|match|when|select"
    r"|case|guard|return|new)\b"
)
_TYPE = re.compile(r"\b(?:class|interface|enum|record|struct|namespace|impl|trait|object|new)\b[^(]")
_ANNOTATION = re.compile(r"@[\w.]+(?:\((?:[^()]|\([^()]*\))*\))?")
_NAMED = re.compile(r"([\w$~]+)\s*(?:<[^(){};]*>|\[[^(){};]*\]|[=:]\s*(?:async\s*)?(?:function\s*)?)?\s*\(")


@dataclass(frozen=True, slots=True)
class Region:
    name: str
    first: int
    last: int


def enclosing(path: str, text: str, first: int, last: int) -> Region:
    """The innermost function or method that holds these lines, or else a window around them."""
    tree = parse(text) if is_python(path) else None
    around = [r for r in functions(path, text) if r.first <= first and last <= r.last]
    if around:
        return min(around, key=lambda region: region.last - region.first)
    start, end = max(1, first - _WINDOW), max(last, min(len(split_lines(text)), last + _WINDOW))
    if tree:
        return _whole_statements(tree.body, MODULE, range(first, last + 1), range(start, end + 1))
    return Region(MODULE, start, end)


def functions(path: str, text: str) -> list[Region]:
    """Every function, outer ones first. Python's have dotted names and include their decorators."""
    if is_python(path):
        tree = parse(text)
        return [region for region, node in definitions(tree) if isinstance(node, Function)] if tree else []
    language = braced_language(path)
    return sorted(_braced(language, text), key=lambda r: (r.first, -r.last)) if language else []


def named(path: str, text: str) -> list[Region]:
    """Every function, and in Python every class and every name that is assigned outside a function."""
    if not (tree := parse(text) if is_python(path) else None):
        return functions(path, text)
    found = list(definitions(tree))
    scopes = [
        ("", tree.body),
        *((f"{r.name}.", node.body) for r, node in found if isinstance(node, ast.ClassDef)),
    ]
    constants = (
        Region(prefix + name, *span(node))
        for prefix, body in scopes
        for node in body
        if (name := assigned(node))
    )
    return [*(region for region, _ in found), *constants]


def assigned(node: ast.stmt) -> str:
    """The one name that the statement assigns, or ""."""
    match node:
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return name
    return ""


def definitions(node: ast.AST, prefix: str = "") -> Iterator[tuple[Region, Function | ast.ClassDef]]:
    """Every function and class, outer ones first."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Function | ast.ClassDef):
            yield Region(prefix + child.name, *span(child)), child
            yield from definitions(child, f"{prefix}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from definitions(child, prefix)


def span(node: ast.stmt) -> tuple[int, int]:
    decorators = getattr(node, "decorator_list", ())
    return (decorators[0] if decorators else node).lineno, node.end_lineno or node.lineno


def statement_at(text: str, line: int) -> tuple[int, int]:
    """A whole simple statement, or a compound one's header. Just the line, if the text is not Python."""
    return statements_by_line(text).get(line, (line, line))


def statements_by_line(text: str) -> dict[int, tuple[int, int]]:
    """The statement that each line is part of. Empty, if the text is not Python."""
    spans = statements(text) if parse(text) else ()
    return {line: (first, last) for first, last in spans for line in range(first, last + 1)}


def statements(text: str) -> Iterator[tuple[int, int]]:
    """The logical lines of valid Python."""
    masked = mask(text) + "\n"
    depth, start, number = 0, 0, 1
    for match in re.finditer(r"[][(){}]|(?<!\\)\n", masked):
        depth += (match[0] in "([{") - (match[0] in ")]}")
        if match[0] == "\n" and depth <= 0:
            last = number + text.count("\n", start, match.start())
            if masked[start : match.start()].strip():
                yield number, last
            start, number = match.end(), last + 1


def _whole_statements(body: list[ast.stmt], name: str, asked: range, window: range) -> Region:
    """A window that cuts no statement in two."""
    first, last = asked[0], asked[-1]
    for node in body:
        start, end = span(node)
        if isinstance(node, ast.ClassDef) and span(node.body[0])[0] <= asked[0] and asked[-1] <= end:
            inner = node.name if name == MODULE else f"{name}.{node.name}"
            return _whole_statements(node.body, inner, asked, window)
        if (start <= asked[-1] and asked[0] <= end) or (start in window and end in window):
            first, last = min(first, start), max(last, end)
    return Region(name, first, last)


def _braced(language: str, text: str) -> Iterator[Region]:
    code = "".join(v if kind == "code" else re.sub(r".", " ", v) for kind, v in pieces(language, text + "\n"))
    opened: list[tuple[str, int, int]] = []
    start = 0
    for match in re.finditer(r"[{}();]", code):
        mark, at = match[0], match.start()
        if mark in "{(":
            opened.append((mark, start, at))
        elif mark in "})" and opened:
            opener, header, brace = opened.pop()
            if opener == "(":
                start = header
            elif found := _signature(code[header:brace]):
                name, offset = found
                yield Region(name, code.count("\n", 0, header + offset) + 1, code.count("\n", 0, at) + 1)
        if mark != ")":
            start = match.end()


def _signature(before: str) -> tuple[str, int] | None:
    """If the text before a brace declares a function: its name, and where the declaration starts."""
    # Where semicolons are optional, a blank line is all that parts it from the statement above.
    level = re.sub(r"\((?:[^()]|\([^()]*\))*\)", lambda match: "_" * len(match[0]), before.rstrip())
    offset = max((match.end() for match in re.finditer(r"\A\s*|\n\s*\n\s*", level)), default=0)
    header = _ANNOTATION.sub(" ", before[offset:]).strip()
    names = [name for name in _NAMED.findall(header) if name not in ("func", "function", "async", "pub")]
    if (
        not names
        or _CONTROL.match(names[0])
        or _TYPE.search(header.split("(")[0].replace("struct ", "") + " ")
    ):
        return None
    control = _CONTROL.match(header) and not header.startswith("synchronized")
    return None if control else (names[0], offset)
