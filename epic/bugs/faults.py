"""Inject one-line faults into Python code: seeded, and of the kinds that people make."""

import ast
import random
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from epic.bugs.mutation_operators import Mutation, mutations
from epic.core.seeds import derive_seed
from epic.source.edits import split_lines
from epic.source.syntax import Function, Source, parse
from epic.source.trees import tree_digest

_TYPES = ("annotation", "returns", "type_params")


@dataclass(frozen=True, slots=True)
class InjectedFault:
    path: str
    line: int
    kind: str
    old: str
    new: str
    """The whole line, with its indentation."""

    def apply(self, text: str) -> str:
        lines = text.split("\n")
        lines[self.line - 1] = self.new
        return "\n".join(lines)


def draw_faults(
    texts: Mapping[str, str], lines: Mapping[str, Collection[int]], seed: int
) -> Iterator[InjectedFault]:
    """Every distinct fault in these lines of these files, in an order that the seed alone decides."""
    chance = random.Random(derive_seed("faults", seed))
    pools = [
        faults
        for path in sorted(lines)
        for line, faults in sorted(faults_by_line(path, texts[path]).items())
        if line in lines[path]
    ]
    seen = {(path, tree_digest(path, texts[path])) for path in lines}
    for fault in in_turn(pools, chance):
        tree = tree_digest(fault.path, fault.apply(texts[fault.path]))
        if tree and (fault.path, tree) not in seen:
            seen.add((fault.path, tree))
            yield fault


def in_turn(pools: list[list[InjectedFault]], chance: random.Random) -> Iterator[InjectedFault]:
    """Each line's pool has its turn before any has a second. Within a line, every kind is as likely."""
    while pools := [pool for pool in pools if pool]:
        chance.shuffle(pools)
        for pool in pools:
            kind = chance.choice(sorted({fault.kind for fault in pool}))
            fault = chance.choice([fault for fault in pool if fault.kind == kind])
            pool.remove(fault)
            yield fault


def faults_by_line(path: str, text: str) -> dict[int, list[InjectedFault]]:
    tree, source, lines = parse(text), Source(text), split_lines(text)
    found: dict[int, list[InjectedFault]] = {}
    for kind, node, code in _all_mutations(tree, source) if tree else ():
        if node.lineno == node.end_lineno and "\n" not in code:
            old, start = lines[node.lineno - 1], source.line_start(node.lineno)
            new = old[: source.start(node) - start] + code + old[source.end(node) - start :]
            found.setdefault(node.lineno, []).append(InjectedFault(path, node.lineno, kind, old, new))
    return found


def _all_mutations(tree: ast.Module, source: Source) -> Iterator[Mutation]:
    stack: list[tuple[ast.AST, Mapping[str, int]]] = [(tree, {})]
    while stack:
        node, variables = stack.pop()
        if isinstance(node, Function):
            variables = _variables(node)
        yield from mutations(node, source, variables)
        # Positions inside an f-string differ between Python's versions.
        if isinstance(node, ast.JoinedStr) or _is_text(node):
            continue
        for field, value in ast.iter_fields(node):
            children = value if isinstance(value, list) else [value]
            stack += [(c, variables) for c in children if isinstance(c, ast.AST) and field not in _TYPES]


def _is_text(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _variables(function: Function) -> dict[str, int]:
    """Each local name, and the line that first binds it."""
    bound: dict[str, int] = {}
    for node in ast.walk(function):
        if isinstance(node, ast.arg) or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)):
            name = node.arg if isinstance(node, ast.arg) else node.id
            bound[name] = min(node.lineno, bound.get(name, node.lineno))
    return {name: line for name, line in bound.items() if not re.fullmatch("self|cls|_", name)}
