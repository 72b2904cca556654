"""Adds a reply's new functions, classes, constants and imports to a file."""

import ast
from collections.abc import Sequence

from epic.source import margins, regions
from epic.source.edits import EditFailed, split_lines
from epic.source.functions import is_text
from epic.source.languages import is_python
from epic.source.names import own_nodes
from epic.source.patching.statements import Definition, in_file
from epic.source.syntax import indentation, parse


def with_import(path: str, text: str, new: Definition) -> str:
    """Return the file with those names of an import statement that it does not import yet."""
    lines = split_lines(text)
    if not is_python(path):
        heading = [n for n, line in enumerate(lines, 1) if line.startswith(("import ", "package "))]
        return text if new.code in lines else _inserted(lines, max(heading, default=0), [new.code])
    body = (parse(text) or ast.Module([], [])).body
    unconditional = own_nodes(node for node in body if not isinstance(node, ast.If))
    present = {_imported(node, alias) for node in unconditional for alias in _aliases(node)}
    assert isinstance(new.node, ast.Import | ast.ImportFrom)
    missing = [alias for alias in new.node.names if _imported(new.node, alias) not in present]
    if not missing:
        return text
    code = margins.fit(split_lines(new.code), "", lines)
    if missing != new.node.names:
        code = [ast.unparse(type(new.node)(**{**vars(new.node), "names": missing}))]
    is_future = isinstance(new.node, ast.ImportFrom) and new.node.module == "__future__"
    at = next((n for n, line in enumerate(lines) if not line.startswith("#")), 0)
    for node in body:
        if not is_text(node) and (is_future or not _aliases(node)):
            break
        at = regions.span(node)[1]
    return _inserted(lines, at, code)


def with_member(text: str, home: Definition, new: Definition, previous: Definition | None) -> str:
    """Return the file with a new member in the class `home`.

    A method ends the class. An attribute follows `previous`, the member before it in the reply, or else the
    class's last attribute, because the order of a dataclass's fields is a part of its signature.
    """
    lines = split_lines(text)
    members = [old for old in in_file(home.path, text) if old.owner == home.full_name]
    members = [old for old in members if home.first <= old.first <= home.last]
    if not members or members[0].first == home.first:
        raise EditFailed(f"Use SEARCH and REPLACE to add {new.name} to {home.name}.")
    code = margins.fit(split_lines(new.code), indentation(members[0].code), lines)
    if new.kind != "constant":
        at = max(old.last for old in members)
        return _inserted(lines, _in_load_order(at, new, members), ["", *code])
    after = [old for old in members if previous and old.name == previous.name]
    after = after or [old for old in members if old.kind in ("constant", "other")]
    at = after[-1].last if after else members[0].first - 1
    return _inserted(lines, _in_load_order(at, new, members), code)


def with_statement(path: str, text: str, new: Definition, user: Definition | None) -> str:
    """Return the file with a new top-level statement, before `user` or else at the end.

    Outside Python the order does not matter, so it follows `user` and has the same indentation.
    """
    lines, existing = split_lines(text), in_file(path, text)
    user = next((old for old in existing if user and old.full_name == user.full_name), None)
    if not is_python(path):
        code = margins.fit(split_lines(new.code), indentation(user.code) if user else "", lines)
        return _inserted(lines, user.last if user else len(lines), ["", *code])
    top = [old for old in existing if not old.owner and not indentation(old.code)]
    at = next((old.first - 1 for old in top if user and old.last >= user.first), len(lines))
    at = _in_load_order(at, new, top)
    while 0 < at < len(lines) and lines[at - 1].startswith("#"):
        at -= 1
    code = margins.fit(split_lines(new.code), "", lines)
    if at == len(lines) or not lines[at].strip():
        return _inserted(lines, at, ["", "", *code])
    return _inserted(lines, at, [*code, "", ""])


def _in_load_order(at: int, new: Definition, siblings: Sequence[Definition]) -> int:
    """Move an insertion above the statements that evaluate its name, and below those that it evaluates."""
    needs = _evaluated(new)
    users = [old for old in siblings if new.name and new.name in old.code and new.name in _evaluated(old)]
    at = min([at, *(old.first - 1 for old in users)])
    providers = [old for old in siblings if old.last > at and old.binds & needs]
    return max([at, *(old.last for old in providers)])


def _evaluated(statement: Definition) -> set[str]:
    """Return the names that a statement reads as its module loads, and so not those inside its functions."""
    names: set[str] = set()
    pending = [statement.node] if statement.node else []
    while pending:
        for node in own_nodes([pending.pop()]):
            if isinstance(node, ast.ClassDef):
                pending += node.body
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                names.add(node.id)
    return names


def _aliases(node: ast.AST) -> list[ast.alias]:
    return node.names if isinstance(node, ast.Import | ast.ImportFrom) else []


def _imported(node: ast.AST, alias: ast.alias) -> tuple[object, ...]:
    return getattr(node, "level", None), getattr(node, "module", None), alias.name, alias.asname


def _inserted(lines: Sequence[str], at: int, code: Sequence[str]) -> str:
    return "\n".join([*lines[:at], *code, *lines[at:], ""])
