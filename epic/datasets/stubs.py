"""Tasks from a Python file whose functions have a docstring and no body yet."""

import ast

from epic.core.errors import InputError
from epic.core.hidden import Problem
from epic.core.notices import warn_once
from epic.core.task import Task
from epic.datasets.syntax import (
    Definition,
    Function,
    binds,
    is_main_block,
    parse_shallow,
    reads,
)
from epic.source.functions import is_placeholder


def stub_problems(source: str, path: str) -> list[Problem]:
    module = parse_shallow(source, path)
    stubs = _find_stubs(module, path)
    lines = source.split("\n")
    context = _render(_context(module, stubs), lines)
    return [Problem(Task(name, context + _head(stub, lines) + "\n", name)) for name, stub in stubs.items()]


def _is_empty(function: Function) -> bool:
    documented = ast.get_docstring(function) is not None
    return all(map(is_placeholder, function.body[documented:]))


def _find_stubs(module: ast.Module, path: str) -> dict[str, Function]:
    stubs: dict[str, Function] = {}
    for node in module.body:
        place = f"{path}, line {node.lineno}"
        if isinstance(node, ast.ClassDef):
            _mention_methods(node, path)
        elif isinstance(node, Function) and node.name in stubs:
            first = stubs[node.name].lineno
            raise InputError(f"{place}: {node.name} is already a stub at line {first}. Remove or rename one.")
        elif isinstance(node, Function) and _is_empty(node):
            if ast.get_docstring(node):
                stubs[node.name] = node
            elif not node.decorator_list:
                warn_once(f"{place}: {node.name} is skipped. Give it a docstring that says what to write.")
    if not stubs:
        raise InputError(
            f"{path} has no stub to solve. A stub is a top-level function whose body is a docstring, "
            "then `pass`, `...` or `raise NotImplementedError`."
        )
    return stubs


def _mention_methods(owner: ast.ClassDef, path: str) -> None:
    for node in owner.body:
        if isinstance(node, Function) and ast.get_docstring(node) and _is_empty(node):
            warn_once(
                f"{path}, line {node.lineno}: the method {owner.name}.{node.name} is skipped. "
                "Only top-level functions are solved."
            )


def _context(module: ast.Module, stubs: dict[str, Function]) -> list[ast.stmt]:
    """The statements that can run before any stub is defined, without the script's own actions."""
    absent = set(stubs)
    helpers = {node.name: reads(node) for node in module.body if isinstance(node, Definition)}
    kept = []
    for node in module.body:
        if isinstance(node, ast.Expr | ast.Assert) or is_main_block(node):
            continue
        if isinstance(node, Function) and node.name in stubs:
            continue
        reached = _reads_at_once(node)
        while not isinstance(node, Definition) and (more := _through(reached, helpers) - reached):
            reached |= more
        if reached & absent:
            absent |= binds(node)
        else:
            kept.append(node)
    return kept


def _through(names: set[str], helpers: dict[str, set[str]]) -> set[str]:
    return {used for name in names for used in helpers.get(name, ())}


def _reads_at_once(node: ast.AST) -> set[str]:
    """Names looked up when the module loads, which leaves out the bodies of functions."""
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Load) else set()
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, Function):
        children = [*node.decorator_list, *node.args.defaults, *filter(None, node.args.kw_defaults)]
    elif isinstance(node, ast.Lambda):
        children = [node.args]
    return set().union(*map(_reads_at_once, children))


def _render(nodes: list[ast.stmt], lines: list[str]) -> str:
    text = ""
    for node, following in zip(nodes, [*nodes[1:], None], strict=False):
        apart = following is None or isinstance(node, Definition) or isinstance(following, Definition)
        text += _text(node, node, lines) + ("\n\n\n" if apart else "\n")
    return text


def _head(stub: Function, lines: list[str]) -> str:
    """The signature and docstring, laid out so that an indented body can follow."""
    docstring = stub.body[0]
    text = _text(stub, docstring, lines)
    if not lines[docstring.lineno - 1].encode()[: docstring.col_offset].strip():
        return text
    signature, literal, _ = text.rpartition(_text(docstring, docstring, lines))
    return f"{signature.rstrip()}\n    {literal}"


def _text(first: ast.stmt, last: ast.stmt, lines: list[str]) -> str:
    """The source from one statement's start, decorators included, to another's end."""
    start = min(node.lineno for node in [first, *getattr(first, "decorator_list", [])])
    chosen = [line.encode() for line in lines[start - 1 : last.end_lineno]]  # Columns count bytes.
    if not chosen[-1][last.end_col_offset :].lstrip().startswith(b"#"):
        chosen[-1] = chosen[-1][: last.end_col_offset]
    chosen[0] = chosen[0][first.col_offset :]
    return b"\n".join(chosen).decode()
