"""The lines that a started reply rewrites. A small model continues code better than it writes edits."""

import ast
from dataclasses import dataclass
from itertools import takewhile
from typing import Self

from epic.core.calls import Sample
from epic.source import regions, syntax
from epic.source.edits import EditFailed, split_lines
from epic.source.functions import is_text
from epic.source.languages import is_python
from epic.source.locations import Location
from epic.source.trees import tree_digest

_MOST_LINES, _LEAD_LINES = 12, 20
_SPARE_TOKENS = 40


@dataclass(frozen=True, slots=True)
class Span:
    path: str
    lines: list[str]
    """The whole file."""
    place: Location
    first: int
    last: int
    whole: bool
    """It is a function's body, and not one statement."""

    @classmethod
    def within(cls, place: Location, text: str, turn: int) -> Self:
        """A short function's body, or else each suspected statement in turn."""
        tree = syntax.parse(text) if is_python(place.path) else None
        lines, first = split_lines(text), place.first
        for region, node in regions.definitions(tree) if tree else ():
            if (region.first, region.name) == (place.first, place.name):
                code = (s for s in node.body if not (isinstance(s, ast.Expr) and is_text(s)))
                first = regions.span(next(code, node.body[0]))[0]
        if place.first < first and place.last - first < _MOST_LINES:
            return cls(place.path, lines, place, first, place.last, whole=True)
        suspected = [line for line in place.lines if first <= line <= place.last] or [first]
        line = suspected[turn % len(suspected)]
        start, end = regions.statement_at(text, line)
        return cls(
            place.path, lines, place, *((start, end) if end - start < _MOST_LINES else (line, line)), False
        )

    @property
    def start(self) -> str:
        """It lacks its last line break, which a tokenizer joins with the indentation that follows."""
        lead = self.lines[max(self.place.first, self.first - _LEAD_LINES) - 1 : self.first - 1]
        return "\n".join(["```python" if is_python(self.path) else "```", *lead])

    @property
    def most_tokens(self) -> int:
        return sum(len(line.strip()) for line in self.lines[self.first - 1 : self.last]) // 2 + _SPARE_TOKENS

    def filled(self, sample: Sample) -> str:
        """The file with a reply's body, or with its first statement. Raises EditFailed if it has none."""
        _, *written = sample.text.removeprefix(self.start).split("\n")
        margin = syntax.indentation(self.lines[self.first - 1])
        own = list(takewhile(lambda line: not line.strip() or line.startswith(margin), written))
        if sample.truncated and own == written:
            own = [] if self.whole else own[:-1]
        ends = [number for number, line in enumerate(own, 1) if line.strip()[:1] not in ("", "#")]
        for end in ends[-1:] if self.whole else ends:
            text = "\n".join([*self.lines[: self.first - 1], *own[:end], *self.lines[self.last :], ""])
            if tree_digest(self.path, text):
                return text
        raise EditFailed("It is cut off, or does not parse.")
