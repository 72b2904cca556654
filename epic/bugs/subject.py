"""The code that can hold a bug: the functions that a healthy project's tests run."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from epic.core.suites import Baseline
from epic.datasets.bugs.made import Edit
from epic.sandbox.project.protected import is_protected
from epic.source import regions
from epic.source.regions import Region
from epic.source.textfile import TextFile
from epic.source.trees import tree_digest


@dataclass(frozen=True, slots=True)
class Mutant:
    """A change to one function, which is a bug if the tests catch it."""

    path: str
    function: Region
    edit: Edit
    origin: str
    source: str
    message: str = ""


class Subject:
    def __init__(self, root: Path, baseline: Baseline) -> None:
        self._root, coverage = root, baseline.coverage or {}
        self._coverage = {test: coverage[test] for test in baseline.passing if test in coverage}
        ran = sorted({path for files in self._coverage.values() for path in files})
        self.files = {
            path: TextFile.of((root / path).read_bytes()) for path in ran if (root / path).is_file()
        }
        """All that the tests run, themselves included."""
        self.functions = {
            path: regions_of(path, file.text)
            for path, file in self.files.items()
            if path.endswith(".py") and not is_protected(path, baseline)
        }

    def contents(self, candidate: Mutant) -> bytes:
        """Keeping a file's line endings takes a diff, which plain files can do without."""
        file = self.files[candidate.path]
        text = candidate.edit.apply(file.text)
        plain = (self._root / candidate.path).read_bytes() == file.text.encode()
        return text.encode() if plain else file.encode(text)

    def covered(self, path: str) -> set[int]:
        return set().union(*{files.get(path, frozenset()) for files in self._coverage.values()})

    def function_at(self, path: str, first: int, last: int) -> Region | None:
        return next((r for r in self.functions[path] if r.first <= first and last <= r.last), None)

    def tests(self, candidate: Mutant) -> list[str]:
        """Those that may notice it. One that never runs an injected fault's line cannot."""
        function = candidate.function
        lines = {candidate.edit.line}
        if candidate.origin != "injected":
            lines = set(range(self.body_start(candidate.path, function), function.last + 1))
        return [
            t for t, files in self._coverage.items() if not lines.isdisjoint(files.get(candidate.path, ()))
        ]

    def body_start(self, path: str, function: Region) -> int:
        """Decorators and the signature run on import, so their coverage tells nothing."""
        lines = self.files[path].lines[function.first - 1 : function.last]
        for first, last in regions.statements("\n".join(lines)):
            if not lines[first - 1].lstrip().startswith("@"):
                return function.first + last
        return function.first

    def tree(self, path: str, function: Region, edit: Edit | None = None) -> str | None:
        """The digest of one function's syntax tree, which is far quicker than its file's. None if invalid."""
        lines = list(self.files[path].lines[function.first - 1 : function.last])
        margin = "if 1:\n" if lines[0][:1].isspace() else ""
        if edit:
            start = edit.line - function.first
            lines[start : start + len(edit.fix)] = edit.buggy
        return tree_digest(path, margin + "\n".join(lines) + "\n")


def regions_of(path: str, text: str) -> list[Region]:
    return list(_outermost(regions.functions(path, text)))


def _outermost(functions: list[Region]) -> Iterator[Region]:
    end = 0
    for function in functions:
        if function.first > end:
            end = function.last
            yield function
