"""The code that prompts show."""

import ast
from collections.abc import Sequence
from itertools import groupby

from epic.repair.issues.localizing import is_long
from epic.repair.issues.reproducing import fenced
from epic.repair.issues.search import IssueSearch
from epic.repair.sources import Texts
from epic.source import regions, syntax
from epic.source.edits import split_lines
from epic.source.languages import is_python
from epic.source.locations import Location, edited

_SUSPECTED, _IMPORT_LINES = 3, 25


def excerpts(search: IssueSearch, places: Sequence[Location], files: Texts) -> str:
    """What `files` has changed elsewhere, the places as they now are, and then their files' imports."""
    parts, context = [], search.settings.context_lines
    seen: dict[str, set[int]] = {}
    for place in places:
        text = search.text(place.path, files)
        now = place.moved(search.text(place.path, {}), text)
        numbers = set(range(now.first, now.last + 1))
        if is_long(search, place):
            around = (range(at - context, at + context + 1) for at in now.lines[:_SUSPECTED] or [now.first])
            numbers &= {now.first}.union(*around)
        parts.append(_excerpt(place.path, text, numbers - seen.setdefault(place.path, set())))
        seen[place.path] |= numbers
    for path, text in files.items():
        runs = (range(p.first, p.last + 1) for p in edited(path, search.text(path, {}), text))
        numbers = set[int]().union(*runs)
        parts.insert(0, _excerpt(path, text, numbers - seen.setdefault(path, set())))
        seen[path] |= numbers
    for path, numbers in seen.items():
        text = search.text(path, files)
        parts.append(_excerpt(path, text, _imports(path, text) - numbers))
    return "\n".join(filter(None, parts))


def _imports(path: str, text: str) -> set[int]:
    tree = syntax.parse(text) if is_python(path) else None
    spans = (
        regions.span(s) for s in (tree.body if tree else ()) if isinstance(s, ast.Import | ast.ImportFrom)
    )
    return set([line for first, last in spans for line in range(first, last + 1)][:_IMPORT_LINES])


def _excerpt(path: str, text: str, numbers: set[int]) -> str:
    lines = split_lines(text)
    shown = {*numbers, *(n + 1 for n in numbers if n + 2 in numbers)}  # A gap of one line saves nothing.
    ordered = enumerate(sorted(number for number in shown if number <= len(lines)))
    runs = ([lines[n - 1] for _, n in run] for _, run in groupby(ordered, lambda pair: pair[1] - pair[0]))
    code = "\n...\n".join(map("\n".join, runs))
    return f"{path}\n{fenced(code, 'python' if is_python(path) else '')}" if code else ""
