"""Which module-level names a statement binds, changes and reads."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from epic.source.syntax import Function

_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_Scope = Function | ast.Lambda | ast.ClassDef | _Comprehension


@dataclass(frozen=True, slots=True)
class Names:
    binds: frozenset[str]
    """As the statement runs."""
    changes: frozenset[str]
    """In place, as the statement runs: `table[i] = x`, `table.append(x)`, `fill(table)`."""
    calls: frozenset[str]
    """As the statement runs."""
    reads: frozenset[str]
    """Now or later, inside its functions."""


def names_of(statements: Iterable[ast.stmt]) -> Names:
    statements = list(statements)
    now = list(own_nodes(statements))
    calls = [node for node in now if isinstance(node, ast.Call)]
    changed: list[ast.expr] = [call.func for call in calls if isinstance(call.func, ast.Attribute)]
    for node in now:
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            changed.append(node)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            changed += [] if _root(node.value) == "print" else node.value.args
        elif isinstance(node, Function):  # `@f.register`
            changed += [d for d in node.decorator_list if not isinstance(d, ast.Name)]
    read = (name for node, name in global_uses(statements) if _is_read(node))
    updated = (_root(node.target) for node in now if isinstance(node, ast.AugAssign))
    return Names(
        binds=frozenset(_bound(now)),
        changes=frozenset(filter(None, map(_root, changed))),
        calls=frozenset(call.func.id for call in calls if isinstance(call.func, ast.Name)),
        reads=frozenset([*read, *filter(None, updated)]),
    )


def _is_read(node: ast.AST) -> bool:
    return isinstance(node, ast.Global) or (
        isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store)
    )


def own_nodes(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes that run in the scope of `roots`, leaving out the insides of functions and classes."""
    stack = list(roots)
    while stack:
        node = stack.pop()
        yield node
        stack += _outside(node) if isinstance(node, _Scope) else ast.iter_child_nodes(node)


def global_uses(statements: Iterable[ast.stmt]) -> Iterator[tuple[ast.AST, str]]:
    """Each node that reads, binds or declares a module-level name, with that name."""
    scopes: list[tuple[list[ast.AST], set[str], set[str]]] = [(list(own_nodes(statements)), set(), set())]
    while scopes:
        nodes, local, inherited = scopes.pop()
        for node in nodes:
            yield from ((node, name) for name in _mentioned(node) if name not in local)
            if isinstance(node, _Scope):
                inner = list(own_nodes(_inside(node)))
                declared = {name for n in inner if isinstance(n, ast.Global) for name in n.names}
                own = (inherited | _bound(inner)) - declared
                # A class's names are not visible from its methods.
                scopes.append((inner, own, inherited if isinstance(node, ast.ClassDef) else own))


def _mentioned(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Name):
        return [node.id]
    if isinstance(node, ast.arg):
        return [node.arg]
    if isinstance(node, ast.alias):
        return [node.asname or node.name.partition(".")[0]]
    if isinstance(node, ast.Global):
        return node.names
    if isinstance(node, _Named):
        return [node.name] if node.name else []
    return []


_Named = Function | ast.ClassDef | ast.ExceptHandler | ast.MatchAs | ast.MatchStar


def _bound(nodes: Iterable[ast.AST]) -> set[str]:
    binding = (n for n in nodes if not isinstance(getattr(n, "ctx", None), ast.Load))
    return {name for node in binding for name in _mentioned(node)}


def _parameters(arguments: ast.arguments) -> list[ast.arg]:
    starred = filter(None, (arguments.vararg, arguments.kwarg))
    return [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs, *starred]


def _outside(scope: _Scope) -> list[ast.AST]:
    """The parts of a definition that the surrounding scope evaluates."""
    if isinstance(scope, _Comprehension):
        return [scope.generators[0].iter]
    if isinstance(scope, ast.ClassDef):
        return [*scope.decorator_list, *scope.bases, *scope.keywords]
    parts = [*scope.args.defaults, *scope.args.kw_defaults, *(a.annotation for a in _parameters(scope.args))]
    if isinstance(scope, Function):
        parts += [*scope.decorator_list, scope.returns]
    return [part for part in parts if part]


def _inside(scope: _Scope) -> list[ast.AST]:
    if isinstance(scope, _Comprehension):
        first = scope.generators[0]
        return [first.target, *first.ifs, *(n for n in ast.iter_child_nodes(scope) if n is not first)]
    if isinstance(scope, ast.ClassDef):
        return list(scope.body)
    parameters = [ast.arg(a.arg) for a in _parameters(scope.args)]  # Without their annotations.
    return [*parameters, *(scope.body if isinstance(scope, Function) else [scope.body])]


def _root(node: ast.expr) -> str | None:
    """The `a` of `a.b[0].c()`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else None
