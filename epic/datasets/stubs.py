"""Tasks from a Python file whose functions and methods have a docstring and no body yet."""

import ast
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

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

Links = Callable[[list[Task]], Iterable[Collection[str]]]
"""Given a task for each stub, the names of the functions and classes that each test uses."""


def stub_problems(source: str, path: str, tested_together: Links = lambda _: ()) -> list[Problem]:
    """Stubs that need each other make one task, since none could be tested alone."""
    module = parse_shallow(source, path)
    stubs = _find_stubs(module, path)
    lines = source.split("\n")

    def task_of(targets: list[str]) -> Task:
        name = "+".join(targets)
        if name.isidentifier():
            return Task(
                name, _render(_context(module, stubs), lines) + _head(stubs[name], lines) + "\n", name
            )
        others = {target: stub for target, stub in stubs.items() if target not in targets}
        return Task(name, _render(_context(module, others), lines).rstrip() + "\n", name)

    links = [*_mentions(module, stubs), *tested_together([task_of([target]) for target in stubs])]
    return [Problem(task_of(group)) for group in _groups(list(stubs), links)]


def _top_name(target: str) -> str:
    return target.partition(".")[0]


def _mentions(module: ast.Module, stubs: Mapping[str, Function]) -> Iterator[set[str]]:
    """Each stub's name with those that it needs, at once or through finished code.

    A docstring needs what it calls, quotes in backticks, or names by a word that is no English.
    """
    finished = {node.name: reads(node) for node in module.body if isinstance(node, Definition)}
    for target, stub in stubs.items():
        named = re.findall(
            r"(?<![\w.])(\w+)\(|`(\w+)`|\b(\w*(?:_|[a-z][A-Z])\w*)", ast.get_docstring(stub) or ""
        )
        reached = {_top_name(target), *map("".join, named)}
        while more := _through(reached, finished) - reached:
            reached |= more
        yield reached


def _groups(targets: list[str], links: Iterable[Collection[str]]) -> list[list[str]]:
    """In the file's order. The methods of one class share a name, and so a group."""
    group_of = {name: {name} for name in map(_top_name, targets)}
    for link in links:
        joined = set[str]().union(*(group_of[name] for name in link if name in group_of))
        group_of |= dict.fromkeys(joined, joined)
    groups: dict[str, list[str]] = {}
    for target in targets:
        groups.setdefault(min(group_of[_top_name(target)]), []).append(target)
    return list(groups.values())


def is_empty(function: Function) -> bool:
    documented = ast.get_docstring(function) is not None
    return all(map(is_placeholder, function.body[documented:]))


def _find_stubs(module: ast.Module, path: str) -> dict[str, Function]:
    stubs: dict[str, Function] = {}
    for name, node in functions_of(module.body):
        place = f"{path}, line {node.lineno}"
        if name in stubs:
            first = stubs[name].lineno
            raise InputError(f"{place}: {name} is already a stub at line {first}. Remove or rename one.")
        if is_empty(node) and ast.get_docstring(node):
            stubs[name] = node
        elif is_empty(node) and not node.decorator_list:
            warn_once(f"{place}: {name} is skipped. Give it a docstring that says what to write.")
    if not stubs:
        raise InputError(
            f"{path} has no stub to solve. A stub is a function or method whose body is a docstring, "
            "then `pass`, `...` or `raise NotImplementedError`."
        )
    return stubs


def functions_of(body: list[ast.stmt]) -> Iterator[tuple[str, Function]]:
    """Top-level functions, and the methods that are not there only to be overridden."""
    classes = [node for node in body if isinstance(node, ast.ClassDef)]
    for node in body:
        if isinstance(node, Function):
            yield node.name, node
        elif isinstance(node, ast.ClassDef) and not any("Protocol" in ast.unparse(b) for b in node.bases):
            heirs = [one for one in classes if node.name in map(ast.unparse, one.bases)]
            names = [m.name for owner in (node, *heirs) for m in owner.body if isinstance(m, Function)]
            for method in (one for one in node.body if isinstance(one, Function)):
                is_abstract = any("abstract" in ast.unparse(one) for one in method.decorator_list)
                if names.count(method.name) == 1 and not is_abstract:
                    yield f"{node.name}.{method.name}", method


def _context(module: ast.Module, stubs: Mapping[str, Function]) -> list[ast.stmt]:
    """The statements that can run without these stubs, and without the script's own actions.

    A class stays, whatever its methods lack.
    """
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
