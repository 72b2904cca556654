"""A source file as the ranking sees it: which statement, and which function, each line belongs to."""

import ast
import re
from dataclasses import dataclass
from typing import Literal

from epic.source import regions
from epic.source.edits import split_lines
from epic.source.functions import is_text
from epic.source.languages import is_python
from epic.source.regions import MODULE, Region
from epic.source.syntax import Function, mask, parse

Role = Literal["body", "signature", "setting", "declaration"]
_TARGET = re.compile(r"\s*(\w+)[^=(]*=(?!=)")


@dataclass(frozen=True, slots=True)
class LocatedStatement:
    path: str
    line: int
    """Its first line."""
    region: Region
    role: Role
    """A body runs when its function is called. The rest run on import: a setting is a statement outside any
    function, and a declaration is an import, a docstring or the header of a class."""
    code: str
    """With strings and comments blanked."""

    @property
    def name(self) -> str:
        """What other code calls it by: its function, the class that it builds, or the name it assigns."""
        if self.role == "setting":
            return target[1] if (target := _TARGET.match(self.code)) else ""
        return self.region.name.removesuffix(".__init__").rpartition(".")[2]

    @property
    def is_table(self) -> bool:
        """A setting of several lines, which has as much room for a fault as a function."""
        return self.role == "setting" and self.code.count("\n") > 2

    @property
    def words(self) -> list[str]:
        """Its names, keywords and literals."""
        return re.findall(r"\w+", self.code)


class FileOutline:
    def __init__(self, path: str, text: str) -> None:
        self._path, self._text = path, text
        self._tree = parse(text) if is_python(path) else None
        self._by_line: dict[int, LocatedStatement] = {}
        self._length = len(split_lines(text))
        self.settings: list[LocatedStatement] = []
        """Assignments outside any function."""
        self.defaults: list[LocatedStatement] = []
        """Signatures that give a default value."""
        if self._tree:
            self._read(self._tree)

    def at(self, line: int) -> LocatedStatement | None:
        if not self._tree and line not in self._by_line and 1 <= line <= self._length:
            # Another language, or Python that does not parse.
            region = regions.enclosing(self._path, self._text, line, line)
            self._by_line[line] = LocatedStatement(self._path, line, region, "body", "")
        return self._by_line.get(line)

    def _read(self, tree: ast.Module) -> None:
        owners: dict[int, tuple[Region, ast.stmt]] = {}

        def claim(region: Region, node: ast.stmt) -> None:
            owners.update(dict.fromkeys(range(region.first, region.last + 1), (region, node)))

        for node in tree.body:
            claim(Region(MODULE, *regions.span(node)), node)
        for region, definition in regions.definitions(tree):
            if isinstance(definition, Function):
                claim(region, definition)
            elif not isinstance(owners[region.first][1], Function):
                claim(Region(region.name, region.first, definition.body[0].lineno), definition)
                for node in definition.body:
                    claim(Region(region.name, *regions.span(node)), node)
        lines = self._text.split("\n")
        for first, last in regions.statements(self._text):
            code = mask("\n".join(lines[first - 1 : last]))
            if first in owners and code.strip() not in ("try:", "else:", "finally:"):
                self._add(first, last, code, *owners[first])

    def _add(self, first: int, last: int, code: str, region: Region, owner: ast.stmt) -> None:
        statement = LocatedStatement(self._path, first, region, _role(owner, last), code)
        self._by_line.update(dict.fromkeys(range(first, last + 1), statement))
        if statement.role == "setting" and statement.name:
            self.settings.append(statement)
        elif statement.role == "signature" and "=" in code:
            self.defaults.append(statement)


def _role(owner: ast.stmt, last: int) -> Role:
    if isinstance(owner, Function):
        return "signature" if last < regions.span(owner.body[0])[0] else "body"
    declares = isinstance(owner, ast.ClassDef | ast.Import | ast.ImportFrom) or is_text(owner)
    return "declaration" if declares else "setting"
