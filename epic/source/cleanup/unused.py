"""Finds the helpers, constants and imports in a patched Python file that nothing uses."""

import ast
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath

from epic.source import regions
from epic.source.cleanup.statements import Scope, blocks, scopes, without_statement
from epic.source.edits import split_lines
from epic.source.functions import is_text
from epic.source.names import names_of
from epic.source.syntax import Function, Source, parse

Elsewhere = Callable[[str], bool]
"""Whether any other file of the project matches a regular expression."""
Import = ast.Import | ast.ImportFrom

_PLAIN_DECORATORS = re.compile(r"\b(?:staticmethod|classmethod|property|cache|lru_cache)\b")
_SETTINGS_FILE = re.compile(r"(?:^|[/_.])(?:conf|config|settings)(?:\.py$|/)")
"""A framework, such as Django or Sphinx, reads the names in such a file."""
_KEPT_ON_PURPOSE = re.compile(r"#.*(?:noqa|pylint|unused|side.effect|regist)", re.I)


def without_unused_definitions(
    path: str, old: str, new: str, wanted: str, elsewhere: Elsewhere
) -> Iterator[str]:
    """Yield `new` once for each function, class or constant that it adds and nothing uses, without it.

    Args:
        path: The file's path within its project.
        old: The file's text before the patch.
        new: The file's text with the patch.
        wanted: A text, such as the failing test or the report, whose names count as used.
        elsewhere: Searches the project's other files.
    """
    before, after = parse(old), parse(new)
    if not before or not after or _SETTINGS_FILE.search(path):
        return
    known = {(owner, name) for owner, node in _definitions(before) for name in names_of([node]).binds}
    lines = split_lines(new)
    for owner, node in _definitions(after):
        names = sorted(names_of([node]).binds)
        if not names or any((owner, name) in known for name in names):
            continue
        if path.endswith("__init__.py") and not owner and not names[0].startswith("_"):
            continue  # A package offers its public names to users, whose code is not here.
        first, last = regions.span(node)
        rest = "\n".join([wanted, *lines[: first - 1], *lines[last:]])
        if any(_is_named(name, rest) for name in names):
            continue
        if any(elsewhere(rf"[.\"']{name}\b" if owner else _reference(path, name)) for name in names):
            continue
        comment = lines[first - 2] if first > 1 else ""
        shorter = without_statement(new, node, comments=comment not in split_lines(old))
        if shorter is not None:
            yield shorter


def without_unused_imports(path: str, old: str, new: str, elsewhere: Elsewhere) -> Iterator[str]:
    """Yield `new` once for each imported name that the patch has left unused or repeated, without it."""
    before, after = parse(old), parse(new)
    if not before or not after:
        return
    known = {(scope, _spelling(statement, alias)) for scope, statement, alias in _spare_imports(before)}
    lines = split_lines(new)
    for scope, statement, alias in _spare_imports(after):
        module = _spelling(statement, alias)[0] or alias.name
        is_standard = module.partition(".")[0] in sys.stdlib_module_names
        # A package imports names to offer them, and `import app.signals` is there to run that module.
        offers = not scope and path.endswith("__init__.py")
        runs = isinstance(statement, ast.Import) and "." in alias.name
        if (scope, _spelling(statement, alias)) in known or ((offers or runs) and not is_standard):
            continue
        if _KEPT_ON_PURPOSE.search("\n".join(lines[statement.lineno - 1 : statement.end_lineno])):
            continue
        if not scope and elsewhere(_reference(path, _bound_name(alias))):
            continue
        shorter = _without_alias(new, statement, alias)
        if shorter is not None:
            yield shorter


def _definitions(tree: ast.Module) -> Iterator[tuple[str, ast.stmt]]:
    """Yield the statements that only define a name. A subclass's public member may be an override."""
    for owner, scope in scopes(tree):
        inherits = isinstance(scope, ast.ClassDef) and (scope.bases or scope.decorator_list)
        for node in () if isinstance(scope, Function) else scope.body:
            decorators = map(ast.unparse, getattr(node, "decorator_list", ()))
            defines = isinstance(node, Function | ast.ClassDef | ast.Assign | ast.AnnAssign)
            private = isinstance(node, Function) and node.name.startswith("_")
            if defines and all(map(_PLAIN_DECORATORS.search, decorators)) and (private or not inherits):
                yield owner, node


def _is_named(name: str, text: str) -> bool:
    """Python calls special methods by itself, and `getattr` may find a name by its prefix."""
    prefix = re.escape(name.rpartition("_")[0] + "_")
    built = len(prefix) > 1 and re.search(rf"[\"']{prefix}[\"'%{{]", text)
    return name.endswith("__") or bool(built or re.search(rf"\b{re.escape(name)}\b", text))


def _reference(path: str, name: str) -> str:
    """Return a pattern for the ways in which another file reaches a name of this module."""
    module = "|".join(map(re.escape, PurePosixPath(path).with_suffix("").parts))
    imports = rf"from\s+[\w.]*(?:\b(?:{module})|\.)\s+import\b"
    ways = (
        rf"\b(?:{module})(?:[.:]|,\s*[\"']){name}\b",
        rf"\b(?:{module})\s+as\s+(\w+)[\s\S]*\b\1\.{name}\b",
        rf"{imports}(?:\s*\([^)]*|(?:.*\\\n)*.*|\s*\*[\s\S]*)\b{name}\b",
    )
    return "|".join(ways)


def _spare_imports(tree: ast.Module) -> Iterator[tuple[str, Import, ast.alias]]:
    """Yield each imported name that its scope does not use, or that the module's top level has imported."""
    at_top: dict[tuple[str, str, str | None], Import] = {}
    for statement in tree.body:
        if isinstance(statement, Import):
            for alias in statement.names:
                at_top.setdefault(_spelling(statement, alias), statement)
    for name, scope in scopes(tree):
        statements = (statement for block in blocks(scope, guarded=False) for statement in block)
        imports = [statement for statement in statements if isinstance(statement, Import)]
        if not imports or isinstance(scope, ast.ClassDef):
            continue
        used = _used_names(scope)
        for statement in imports:
            for alias in statement.names:
                spelling = _spelling(statement, alias)
                if spelling[0] == "__future__" or alias.name in ("*", alias.asname):
                    continue
                if _bound_name(alias) not in used or at_top.get(spelling, statement) is not statement:
                    yield name, statement, alias


def _used_names(scope: Scope) -> set[str]:
    """Names in strings count too, since annotations, `__all__` and doctests are strings."""
    names: set[str] = set()
    docstrings = {node.value for node in ast.walk(scope) if isinstance(node, ast.Expr) and is_text(node)}
    for node in ast.walk(scope):
        if isinstance(node, ast.Name):
            names.add(node.id)
        elif isinstance(node, ast.Global | ast.Nonlocal):
            names.update(node.names)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            is_code = ">>>" in node.value or (node not in docstrings and parse(node.value))
            names.update(re.findall(r"\w+", node.value) if is_code else ())
    return names


def _spelling(statement: Import, alias: ast.alias) -> tuple[str, str, str | None]:
    module = "." * getattr(statement, "level", 0) + (getattr(statement, "module", "") or "")
    return module, alias.name, alias.asname


def _bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _without_alias(text: str, statement: Import, alias: ast.alias) -> str | None:
    if len(statement.names) == 1:
        return without_statement(text, statement)
    source, index = Source(text), statement.names.index(alias)
    if alias is statement.names[-1]:
        start, end = source.end(statement.names[index - 1]), source.end(alias)
    else:
        start, end = source.start(alias), source.start(statement.names[index + 1])
    return text[:start] + text[end:]
