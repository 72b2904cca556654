"""A location in a project's code."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from epic.source.diffs import changes
from epic.source.edits import split_lines


@dataclass(frozen=True, slots=True)
class Location:
    """A function, or a block of lines outside any."""

    path: str
    name: str
    first: int
    last: int
    lines: Sequence[int] = field(default=(), compare=False)
    """The suspected ones, best first."""

    def __str__(self) -> str:
        return f"{self.path}:{self.first}-{self.last} {self.name}"

    def moved(self, old: str, new: str) -> Self:
        """Where it lies once its file is edited."""
        found, size = changes(split_lines(old), split_lines(new)), len(split_lines(new))

        def after(line: int, reach: int = 0) -> int:
            shift = sum(len(added) - len(removed) for removed, added in found if removed.stop < line + reach)
            return max(1, min(size, line + shift))

        first = after(self.first)
        lines = [after(line) for line in self.lines]
        return replace(self, first=first, last=max(first, after(self.last, 1)), lines=lines)


def edited(path: str, old: str, new: str) -> list[Location]:
    """The lines of `new` that differ from `old`, each run with a line on either side."""
    lines = split_lines(new)
    found = changes(split_lines(old), lines)
    return [Location(path, "", max(1, added.start), min(len(lines), added.stop + 1)) for _, added in found]
