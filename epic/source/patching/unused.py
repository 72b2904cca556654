"""Drops the helpers, constants and imports that a patch adds to Python files and nothing uses."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping

from epic.source import regions
from epic.source.edits import split_lines
from epic.source.languages import is_python
from epic.source.names import names_of
from epic.source.syntax import Function, parse

_PLAIN_DECORATORS = re.compile(r"\b(?:staticmethod|classmethod|property|cache|lru_cache)\b")


def without_unused(
    files: Mapping[str, str], read: Callable[[str], str | None], wanted: str
) -> dict[str, str]:
    """`wanted` is a text, such as the failing test or the report, whose names count as used."""
    files = dict(files)
    while found := next(_unused(files, read, wanted), None):
        path, (first, last) = found
        lines = split_lines(files[path])
        # The blank lines on one side go with it.
        while first > 1 and not lines[first - 2].strip() and not "".join(lines[last : last + 1]).strip():
            first -= 1
        while first == 1 and last < len(lines) and not lines[last].strip():
            last += 1
        files[path] = "\n".join([*lines[: first - 1], *lines[last:], ""])
    return {path: text for path, text in files.items() if text != read(path)}


def _unused(
    files: Mapping[str, str], read: Callable[[str], str | None], wanted: str
) -> Iterator[tuple[str, tuple[int, int]]]:
    for path, text in files.items():
        old, new = parse(read(path) or ""), parse(text)
        if not is_python(path) or not old or not new:
            continue
        known = {(owner, name) for owner, node in _members(old) for name in names_of([node]).binds}
        lines = split_lines(text)
        for owner, node in _members(new):
            names, (first, last) = names_of([node]).binds, regions.span(node)
            if names and not any((owner, name) in known for name in names):
                others = [
                    wanted,
                    *lines[: first - 1],
                    *lines[last:],
                    *(t for p, t in files.items() if p != path),
                ]
                if not any(_is_used(name, "\n".join(others)) for name in names):
                    yield path, (first, last)


def _members(tree: ast.Module) -> Iterator[tuple[str, ast.stmt]]:
    """The statements that do nothing but define a name. A subclass's public member may be an override."""
    classes = [(r.name, node) for r, node in regions.definitions(tree) if isinstance(node, ast.ClassDef)]
    scopes: list[tuple[str, ast.Module | ast.ClassDef]] = [("", tree), *classes]
    for owner, scope in scopes:
        inherits = isinstance(scope, ast.ClassDef) and (scope.bases or scope.decorator_list)
        for node in scope.body:
            decorators = map(ast.unparse, getattr(node, "decorator_list", ()))
            defines = isinstance(
                node, Function | ast.ClassDef | ast.Assign | ast.AnnAssign | ast.Import | ast.ImportFrom
            )
            private = isinstance(node, Function) and node.name.startswith("_")
            future = isinstance(node, ast.ImportFrom) and node.module == "__future__"
            if (
                defines
                and not future
                and all(map(_PLAIN_DECORATORS.search, decorators))
                and (private or not inherits)
            ):
                yield owner, node


def _is_used(name: str, text: str) -> bool:
    """Python calls special methods by itself, and `getattr` may find a name by its prefix."""
    prefix = re.escape(name.rpartition("_")[0] + "_")
    built = len(prefix) > 1 and re.search(rf"[\"']{prefix}[\"'%{{]", text)
    return name == "*" or name.endswith("__") or bool(built or re.search(rf"\b{re.escape(name)}\b", text))
