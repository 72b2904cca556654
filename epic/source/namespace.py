"""Fit separately tested solutions into one module's names."""

import ast
import importlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from epic.source.functions import is_text
from epic.source.names import Names, global_uses, names_of
from epic.source.pieces import split_pieces
from epic.source.rename import rename
from epic.source.syntax import Function, parse

# Importing these to list their names runs nothing that a model wrote.
_LISTABLE = frozenset(
    {"bisect", "cmath", "collections", "decimal", "fractions", "functools", "heapq", "itertools"}
    | {"math", "operator", "os", "random", "re", "statistics", "string", "typing"}
)


@dataclass(frozen=True, slots=True, eq=False)
class Statement:
    text: str
    nodes: tuple[ast.stmt, ...]
    names: Names
    key: str
    """Equal for statements that do the same."""

    @classmethod
    def of(cls, text: str) -> "Statement":
        tree = parse(text)
        nodes = tuple(tree.body) if tree else ()
        return cls(text, nodes, names_of(nodes), "".join(map(_key, nodes)))

    @property
    def is_import(self) -> bool:
        return isinstance(self.nodes[0], ast.Import | ast.ImportFrom)


def statements_of(code: str) -> list[Statement]:
    """The top-level statements, with each import binding one name."""
    pieces = [piece for piece in split_pieces(code) if piece.nodes]
    reads = names_of(node for piece in pieces for node in piece.nodes).reads
    texts: list[str] = []
    for piece in pieces:
        imports = [node for node in piece.nodes if isinstance(node, ast.Import | ast.ImportFrom)]
        if len(imports) == len(piece.nodes):
            texts += [text for node in imports for text in _single_imports(node, reads)]
        else:
            texts.append(piece.text.strip())
    return [Statement.of(text) for text in texts]


class Namespace:
    """The names that a module uses so far, and the statements that give them their values."""

    def __init__(self, module: str) -> None:
        statements = statements_of(module)
        self._taken = _all_names(statements)
        self._makers = _makers(statements)
        self._users = set(self._makers)

    def admit(self, solution: Sequence[Statement], wanted: Sequence[Statement], name: str) -> list[Statement]:
        """The solution without what the module has already, and with its clashing names changed.

        The `wanted` statements among it keep their names. New names are made from `name`.
        """
        own = _all_names(solution)
        makers = _makers([statement for statement in solution if statement not in wanted])
        created = {n for s in solution for n in _declared_global(s)} - self._users
        bound = created.union(*(s.names.binds for s in solution)) - {
            "*",
            *(n for s in wanted for n in s.names.binds),
        }
        clashing = bound & self._taken
        shared = {n for n in clashing if makers[n] and _same(makers[n], self._makers[n])}
        while spoiled := {n for n in shared if any(s.names.reads & (bound - shared) for s in makers[n])}:
            shared -= spoiled  # The same text means something else if a name in it does.
        self._taken |= own
        new_names = {old: self._fresh(old, name) for old in sorted(clashing - shared)}
        present = {statement for n in shared for statement in makers[n]}
        admitted = [_renamed(s, new_names) for s in solution if s not in present]
        self._offer(admitted, name)
        return admitted

    def _fresh(self, old: str, function: str) -> str:
        base = f"_{function.strip('_')}_{old.strip('_')}"
        new = next(name for n in count(1) if (name := base + (f"_{n}" if n > 1 else "")) not in self._taken)
        self._taken.add(new)
        return new

    def _offer(self, admitted: Sequence[Statement], function: str) -> None:
        """Let later solutions share what holds no state: two `memo = {}` must stay two."""
        for name, makers in _makers(admitted).items():
            if name != function and not self._makers[name] and all(map(_is_stateless, makers)):
                self._makers[name] = makers


def _renamed(statement: Statement, new_names: dict[str, str]) -> Statement:
    match statement.nodes[0]:
        case ast.Import([ast.alias(path, None)]) if "." in path and path.split(".")[0] in new_names:
            # `import a.b as c` would bind the submodule, not the package.
            return Statement.of(f"{new_names[path.split('.')[0]]} = __import__({path!r})")
    return Statement.of(rename(statement.text, new_names))


def _single_imports(node: ast.Import | ast.ImportFrom, reads: frozenset[str]) -> Iterator[str]:
    for alias in node.names:
        if isinstance(node, ast.Import):
            yield ast.unparse(ast.Import([alias]))
        elif alias.name == "*" and node.module in _LISTABLE:  # Or math's `pow` would become everyone's.
            module = importlib.import_module(node.module)
            public = getattr(module, "__all__", [name for name in dir(module) if name[0] != "_"])
            yield from (f"from {node.module} import {name}" for name in sorted(reads.intersection(public)))
        else:
            yield ast.unparse(ast.ImportFrom(node.module, [alias], node.level))


def _key(node: ast.stmt) -> str:
    if not isinstance(node, Function):
        return ast.dump(node)
    parts = [*node.decorator_list, node.args, *(s for s in node.body if not is_text(s))]
    return type(node).__name__ + "".join(map(ast.dump, parts))


def _same(first: Sequence[Statement], second: Sequence[Statement]) -> bool:
    if all(s.is_import for s in (*first, *second)):
        return {s.key for s in first} == {s.key for s in second}
    return [s.key for s in first] == [s.key for s in second]


def _all_names(statements: Sequence[Statement]) -> set[str]:
    return {name for statement in statements for _, name in global_uses(statement.nodes)}


def _declared_global(statement: Statement) -> set[str]:
    return {name for node, name in global_uses(statement.nodes) if isinstance(node, ast.Global)}


def _makers(statements: Sequence[Statement]) -> defaultdict[str, list[Statement]]:
    makers: defaultdict[str, list[Statement]] = defaultdict(list)
    for statement in statements:
        for name in statement.names.binds | (statement.names.changes & makers.keys()):
            if name in statement.names.binds or not makers[name][0].is_import:
                makers[name].append(statement)
    return makers


def _is_stateless(statement: Statement) -> bool:
    match statement.nodes:
        case [ast.FunctionDef(args=arguments, decorator_list=[])]:
            defaults = filter(None, [*arguments.defaults, *arguments.kw_defaults])
            return all(isinstance(default, ast.Constant) for default in defaults)
    return statement.is_import
