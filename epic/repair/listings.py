"""Shows places in a project's code to a model: in parts of a useful size, each under its headers."""

import ast
import re
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from epic.repair.views import fenced
from epic.source import regions
from epic.source.edits import split_lines
from epic.source.functions import docstring
from epic.source.languages import is_python, language_of
from epic.source.locations import Location
from epic.source.syntax import Function, indentation, parse

_DOCSTRING_LINES = 5


class Listing(NamedTuple):
    text: str
    unseen: Mapping[str, Sequence[range]]
    """For each file, the stretches of lines that a mark stands for."""


class _Layout(NamedTuple):
    lines: list[str]
    headers: list[tuple[range, list[int]]]
    """The lines of each definition or table, and those that show which one it is."""
    folded: set[int]
    """The middle of long docstrings."""
    starts: set[int]
    """Where a statement begins."""


def size(place: Location, text: str) -> int:
    """In characters, as it is shown."""
    layout = _layout(place.path, text)
    numbers = range(place.first, min(place.last, len(layout.lines)) + 1)
    return sum(len(layout.lines[n - 1].strip()) + 2 for n in numbers if n not in layout.folded)


def parts(place: Location, text: str, characters: int, words: Container[str] = ()) -> list[Location]:
    """The place in runs of about this size. Those with its best lines, or the most `words`, come first."""
    layout, total = _layout(place.path, text), size(place, text)
    each = total / max(1, -(-total // characters))
    found, first, used = [], place.first, 0
    for number in range(place.first, place.last + 1):
        # A table is one statement, so it has to be cut between any two rows.
        if used >= each and (number in layout.starts or used >= 1.2 * each):
            found.append(replace(place, first=first, last=number - 1))
            first, used = number, 0
        used += size(replace(place, first=number, last=number), text)
    found.append(replace(place, first=first))
    rank = {line: index for index, line in enumerate(place.lines if len(place.lines) > 1 else ())}

    def merit(part: Location) -> tuple[int, int]:
        numbers = range(part.first, part.last + 1)
        own = set(re.findall(r"\w+", "\n".join(layout.lines[part.first - 1 : part.last]).lower()))
        return min(rank.get(n, len(rank)) for n in numbers), -sum(word in words for word in own)

    return sorted(found, key=merit) if len(found) > 1 else found


def listing(
    places: Sequence[Location], text_of: Callable[[str], str], without: Container[tuple[str, int]] = ()
) -> Listing:
    """A block for each file, in the order of its first place. `without` has lines to leave out."""
    blocks, unseen = [], {}
    for path in dict.fromkeys(place.path for place in places):
        layout = _layout(path, text_of(path))
        shown = {n for place in places if place.path == path for n in range(place.first, place.last + 1)}
        shown |= {n for span, header in layout.headers if not shown.isdisjoint(span) for n in header}
        shown = {n for n in shown - layout.folded if n <= len(layout.lines) and (path, n) not in without}
        rows, unseen[path] = _rows(path, layout.lines, shown)
        blocks.append(f"{path}\n{fenced(rows, language_of(path))}")
    return Listing("\n".join(blocks), unseen)


def _rows(path: str, lines: Sequence[str], shown: set[int]) -> tuple[str, list[range]]:
    rows, gaps = list[str](), []
    for visible, group in groupby(
        range(min(shown, default=1), max(shown, default=0) + 1), shown.__contains__
    ):
        numbers = list(group)
        run = lines[numbers[0] - 1 : numbers[-1]]
        if visible or not (written := [line for line in run if line.strip()]):
            rows += run
        else:
            rows.append(indentation(written[0]) + ("# ..." if is_python(path) else "// ..."))
            gaps.append(range(numbers[0], numbers[-1] + 1))
    return "\n".join(rows), gaps


@lru_cache(maxsize=64)
def _layout(path: str, text: str) -> _Layout:
    lines, tree = split_lines(text), parse(text) if is_python(path) else None
    if not tree:
        ends = [(range(r.first, r.last + 1), [r.first, r.last]) for r in regions.functions(path, text)]
        return _Layout(lines, ends, set(), set(range(1, len(lines) + 1)))
    nodes = [node for _, node in regions.definitions(tree)]
    texts = [found for node in nodes if (found := docstring(node))]
    spans = [span for found in texts if (span := regions.span(found))[1] - span[0] >= _DOCSTRING_LINES]
    folded = {n for first, last in spans for n in range(first + 2, last)}
    return _Layout(
        lines, list(_headers(tree, nodes)), folded, {first for first, _ in regions.statements(text)}
    )


def _headers(tree: ast.Module, nodes: Sequence[Function | ast.ClassDef]) -> Iterator[tuple[range, list[int]]]:
    for node in nodes:
        (first, last), body = regions.span(node), regions.span(node.body[0])[0]
        signature = range(node.lineno, body if isinstance(node, Function) else node.lineno + 1)
        yield range(first, last + 1), list(signature)
    for statement in tree.body:
        if isinstance(statement, ast.Assign | ast.AnnAssign):
            first, last = regions.span(statement)
            yield range(first, last + 1), [first, last]
