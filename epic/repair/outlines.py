"""A source file as the ranking sees it: which statement, and which function, each line belongs to."""

import ast
import re
from dataclasses import dataclass
from typing import Literal

from epic.source import regions
from epic.source.functions import is_text
from epic.source.languages import is_python
from epic.source.regions import MODULE, Region
from epic.source.syntax import Function, mask, parse


@dataclass(frozen=True, slots=True)
class Statement:
    path: str
    line: int
    """Its first line."""
    region: Region
    role: Literal["body", "signature", "setting", "declaration"]
    """A body runs when its function is called. The rest run on import: a setting is a statement outside any
    function, and a declaration is an import, a docstring or the header of a class."""
    code: str
    """With strings and comments blanked."""

    @property
    def names(self) -> list[str]:
        return re.findall(r"[^\W\d]\w*", self.code)


class Outline:
    def __init__(self, path: str, text: str) -> None:
        self._path, self._text = path, text
        self._tree = parse(text) if is_python(path) else None
        self._by_line: dict[int, Statement] = {}
        self._length = text.count("\n") + 1
        self.settings: dict[str, list[Statement]] = {}
        """The statements outside any function, by the name that they assign."""
        if self._tree:
            self._read(self._tree)

    def at(self, line: int) -> Statement | None:
        if self._tree or not 1 <= line <= self._length:
            return self._by_line.get(line)
        # Another language, or Python that does not parse.
        return Statement(self._path, line, regions.enclosing(self._path, self._text, line, line), "body", "")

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
            if first in owners:
                self._add(first, last, mask("\n".join(lines[first - 1 : last])), *owners[first])

    def _add(self, first: int, last: int, code: str, region: Region, owner: ast.stmt) -> None:
        statement = Statement(self._path, first, region, _role(owner, last), code)
        self._by_line.update(dict.fromkeys(range(first, last + 1), statement))
        if statement.role == "setting" and (target := re.match(r"\s*(\w+)[^=(]*=(?!=)", code)):
            self.settings.setdefault(target[1], []).append(statement)


def _role(owner: ast.stmt, last: int) -> Literal["body", "signature", "setting", "declaration"]:
    if isinstance(owner, Function):
        return "signature" if last < regions.span(owner.body[0])[0] else "body"
    declares = isinstance(owner, ast.ClassDef | ast.Import | ast.ImportFrom) or is_text(owner)
    return "declaration" if declares else "setting"
