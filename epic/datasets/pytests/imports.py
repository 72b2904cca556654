"""Point a test file's imports of the user's own module at the program under test."""

import ast
import importlib.util
import sys
from collections.abc import Collection
from pathlib import PurePath

from epic.datasets.syntax import Import


class Redirect(ast.NodeTransformer):
    """Removes imports of pytest and of the user's module, which the sandbox cannot reach.

    Tests see the program's names, so `from mine import f` needs nothing in its place. A module is the user's
    if it is not installed and gives a name that the stubs supply. Any other import stays.
    """

    def __init__(self, module: ast.Module, entry_points: Collection[str], supplied: Collection[str]) -> None:
        self.aliases: set[str] = set()
        """Names for the program as a module, such as `mine` or `package.mine`."""
        self._pytest: dict[str, str] = {}
        self._entry_points = entry_points
        # `from package import mine` shows itself to be a module by `mine.f`.
        attributes = [node for node in ast.walk(module) if isinstance(node, ast.Attribute)]
        self._modules = {ast.unparse(node.value) for node in attributes if node.attr in entry_points}
        imports = [node for node in ast.walk(module) if isinstance(node, Import)]
        owners = {ast.unparse(node.value) for node in attributes if node.attr in supplied}
        self._own = {
            path
            for node in imports
            for alias in node.names
            if (alias.asname or alias.name) in owners
            or (isinstance(node, ast.ImportFrom) and (alias.name == "*" or alias.name in supplied))
            if _is_absent(path := _path(node, alias))
        }
        # With no module of the user's in sight, a stub file may be named as a library is: `numbers.py`.
        self._shadowed = () if self._own else entry_points

    def visit_Import(self, node: ast.Import) -> list[ast.stmt]:
        kept: list[ast.stmt] = []
        for alias in node.names:
            if alias.name == "pytest":
                self._pytest[alias.asname or "pytest"] = "pytest"
            elif alias.name in self._own:
                self.aliases.add(alias.asname or alias.name)
            else:
                kept.append(ast.Import([alias]))
        return _in_place_of(node, kept)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> list[ast.stmt]:
        kept: list[ast.stmt] = []
        for alias in node.names:
            name = alias.asname or alias.name
            if node.module == "pytest":
                self._pytest[name] = f"pytest.{alias.name}"
            elif node.level or node.module in self._own:
                if name in self._modules and alias.name not in self._entry_points:
                    self.aliases.add(name)
                elif name != alias.name:
                    kept += ast.parse(f"{name} = {alias.name}").body
            elif name not in self._shadowed:
                kept.append(ast.ImportFrom(node.module, [alias], 0))
        return _in_place_of(node, kept)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self._pytest and isinstance(node.ctx, ast.Load):
            return ast.copy_location(ast.parse(self._pytest[node.id], mode="eval").body, node)
        return node


def _in_place_of(node: ast.stmt, statements: list[ast.stmt]) -> list[ast.stmt]:
    return [ast.copy_location(statement, node) for statement in statements or [ast.Pass()]]


def _path(node: Import, alias: ast.alias) -> str:
    return "." * node.level + (node.module or "") if isinstance(node, ast.ImportFrom) else alias.name


def _is_absent(module: str) -> bool:
    top = module.partition(".")[0]
    if top == "pytest" or top in sys.stdlib_module_names:
        return False
    try:
        spec = importlib.util.find_spec(top) if top else None  # For a name with no dot, this imports nothing.
    except ValueError:
        return True
    places = [spec.origin or "", *(spec.submodule_search_locations or ())] if spec else []
    return not any({"site-packages", "dist-packages"} & set(PurePath(place).parts) for place in places)
