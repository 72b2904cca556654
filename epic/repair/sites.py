"""The places where a search tries patches, and their order."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from epic.core.bug import Bug
from epic.repair.locating import Suspect
from epic.source import regions
from epic.source.edits import split_lines
from epic.source.languages import is_python
from epic.source.regions import Region

Mode = Literal["line", "hunk", "function"]
LINES_A_SUSPECT = 3


@dataclass(frozen=True, slots=True)
class Site:
    """Lines `first` to `last` are rewritten, within a function that runs from `top` to `bottom`."""

    path: str
    name: str
    mode: Mode
    first: int
    last: int
    """One less than `first` where lines are missing."""
    top: int
    bottom: int

    def __str__(self) -> str:
        lines = f"{self.first}-{self.last}" if self.last > self.first else self.first
        return f"{self.path}:{lines} ({self.name}, {self.mode} mode)"


def given_sites(path: str, text: str, region: Region, first: int, last: int) -> list[Site]:
    """Two rounds of infill for each one on the whole function."""
    infill = _infill(path, region, first, last)
    return [infill, infill, _whole(path, text, region)]


def suspected_sites(suspects: Sequence[Suspect], texts: Mapping[str, str]) -> Iterator[Site]:
    """For each suspect in turn: its likeliest statements, and then all of it."""
    statements = {path: regions.statements_by_line(text) for path, text in texts.items()}
    for suspect in suspects:
        path, text = suspect.path, texts[suspect.path]
        region = Region(suspect.name, suspect.first, suspect.last)
        spans = dict.fromkeys(statements[path].get(line, (line, line)) for line in suspect.lines)
        yield from (_infill(path, region, *span) for span in list(spans)[:LINES_A_SUSPECT])
        yield _whole(path, text, region)


def bug_sites(bug: Bug) -> list[Site]:
    """With no location, the tested function comes first and then its helpers."""
    outermost = [region for region in regions.functions(bug.path, bug.program) if "." not in region.name]
    if bug.location is None:
        outermost.sort(key=lambda region: region.name != bug.suite.entry_point)
        return [_whole(bug.path, bug.program, region) for region in outermost]
    first, last = bug.location
    around = (r for r in outermost if r.first <= min(first, last) and last <= r.last)
    whole = Region(regions.MODULE, 1, len(split_lines(bug.program)))
    return given_sites(bug.path, bug.program, next(around, whole), first, last)


def made_sites(bug: Bug) -> list[Site]:
    """In a project's file. With no location the function is still given, or all that share its name."""
    named = [region for region in regions.functions(bug.path, bug.program) if region.name == bug.function]
    whole = Region(regions.MODULE, 1, len(split_lines(bug.program)))
    if bug.location is None:
        named.sort(key=lambda region: region.first - region.last)
        return [_whole(bug.path, bug.program, region) for region in named or [whole]]
    first, last = bug.location
    around = (r for r in named if r.first <= first and last <= r.last)
    region = next(around, None) or regions.enclosing(bug.path, bug.program, min(first, last), last)
    return given_sites(bug.path, bug.program, region, first, last)


def _infill(path: str, region: Region, first: int, last: int) -> Site:
    mode: Mode = "line" if first == last else "hunk"
    return Site(path, region.name, mode, first, last, min(first, region.first), max(last, region.last))


def _whole(path: str, text: str, region: Region) -> Site:
    site = _infill(path, region, region.first, region.last)
    if region not in regions.functions(path, text):
        return site
    first, lines = region.first, split_lines(text)
    while is_python(path) and first < region.last and not re.match(r"\s*(async\s+)?def\b", lines[first - 1]):
        first += 1  # Decorators stay as they are.
    return replace(site, mode="function", first=first)
