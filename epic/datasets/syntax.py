"""Look at users' Python without running it."""

import ast
import symtable
import warnings
from collections.abc import Iterator

from epic.core.errors import InputError
from epic.datasets.files import MAX_DEPTH

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Import = ast.Import | ast.ImportFrom


def parse(source: str, place: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):  # Such as for "\d" in a plain string.
            return ast.parse(source)
    except SyntaxError as error:
        line = f", line {error.lineno}" if error.lineno else ""
        raise InputError(f"{place}{line}: not valid Python ({error.msg}).") from None
    except (ValueError, RecursionError, MemoryError):
        raise InputError(f"{place}: not valid Python, or nested too deeply to parse.") from None


def parse_shallow(source: str, place: str) -> ast.Module:
    """For code that is analysed or rewritten, which takes recursion."""
    module = parse(source, place)
    level: list[ast.AST] = [module]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise InputError(f"{place}: the code is nested too deeply, beyond {MAX_DEPTH} levels. Split it up.")
    return module


def is_main_block(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and "__name__" in names_in(node.test)


def is_inert(node: ast.stmt) -> bool:
    """What only looks like a test: a bare `f(1) == 2`, or a function never called."""
    bare = isinstance(node, ast.Expr) and not isinstance(node.value, ast.Call)
    return bare or isinstance(node, Definition | Import | ast.Pass)


def names_in(node: ast.AST) -> set[str]:
    return {child.id for child in ast.walk(node) if isinstance(child, ast.Name)}


def reads(node: ast.stmt) -> set[str]:
    """The module-level names that a statement looks up, at once or when its functions are called."""
    updated = {n.target for n in ast.walk(node) if isinstance(n, ast.AugAssign)}
    return {
        symbol.get_name()
        for table in _tables(node)
        for symbol in table.get_symbols()
        if symbol.is_referenced() and symbol.is_global()
    } | {target.id for target in updated if isinstance(target, ast.Name) and not isinstance(node, Definition)}


def binds(node: ast.stmt) -> set[str]:
    """The module-level names that a statement sets."""
    symbols = next(_tables(node)).get_symbols()
    return {symbol.get_name() for symbol in symbols if symbol.is_assigned() or symbol.is_imported()}


def _tables(node: ast.stmt) -> Iterator[symtable.SymbolTable]:
    try:
        with warnings.catch_warnings(action="ignore"):
            pending = [symtable.symtable(ast.unparse(node), "<module>", "exec")]
    except SyntaxError as error:
        raise InputError(f"The statement at line {node.lineno} is not valid Python: {error.msg}.") from None
    while pending:
        table = pending.pop()
        yield table
        pending += table.get_children()
