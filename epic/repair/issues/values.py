"""What the stages hand to each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from epic.sandbox.project.regressions import Comparison
from epic.sandbox.project.scripts import ScriptRun
from epic.source.diffs import changes
from epic.source.edits import split_lines

Texts = Mapping[str, str]
"""A patch: the new text of each file that it changes."""


@dataclass(frozen=True, slots=True)
class Issue:
    """All that a search is told of its bug."""

    id: str
    report: str
    project: str
    commit: str = ""


@dataclass(frozen=True, slots=True)
class Place:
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


@dataclass(frozen=True, slots=True)
class Reproduction:
    script: str
    run: ScriptRun
    behaviour: str
    """The expected and the wrong behaviour, in words."""
    by_status: bool
    """It fails with the bug, and a patch that makes it pass is taken to fix that."""


@dataclass
class Candidate:
    """A distinct patch, and what is known of it so far."""

    number: int
    files: Texts
    """Empty for a diff that does not apply."""
    diff: str
    origin: str
    votes: int = 1
    """How many samples had its syntax trees."""
    rating: int = 0
    """The model's opinion. It counts only where nothing that ran tells patches apart."""
    tests: Comparison | None = None
    fixes: bool | None = None
    """Whether the script shows the expected behaviour. None if that is not known."""
    output: str = ""
    further: bool = False
    """The script still shows a fault, but another one."""

    @property
    def status(self) -> str:
        if not self.files:
            return "invalid"
        if self.tests and self.tests.broken:
            return "regression"
        return {True: "validated", False: "failing", None: "unvalidated"}[self.fixes]

    @property
    def progress(self) -> tuple[int, ...]:
        """All zeros for a patch that changes nothing that can be seen."""
        tests = self.tests or Comparison()
        return bool(self.fixes), -len(tests.broken), len(tests.mended), self.further

    @property
    def merit(self) -> tuple[int, ...]:
        return *self.progress, self.rating, self.votes, -len(self.diff), -self.number
