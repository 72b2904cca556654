"""PatchPilot's search tools: a class, a function or a string, spelled exactly or nearly.

They take a model's words as they come, and return nothing rather than raise. Exact matches hide near ones,
and the project's code comes before its tests.
"""

import re
from bisect import bisect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from rapidfuzz import fuzz, process

from epic.source.index.bm25 import bm25, query
from epic.source.index.files import is_aside, is_test
from epic.source.index.project import Index

_NEAR = 80
_LONGEST = 400
_SHORT = 64
"""RapidFuzz is quick enough with a string of this length to try it on every file."""
_FILES_TRIED = 20
_NAME = re.compile(r"(?:(?:async|def|class|function)\s+)*([\w$.]*)")


@dataclass(frozen=True, slots=True)
class Match:
    path: str
    name: str
    """Dotted. For a string, the function or block that holds it."""
    first: int
    last: int
    similarity: float
    """1 if exact."""
    lines: tuple[int, ...] = ()
    """Those that a string covers."""


def search_class(index: Index, name: str, *, limit: int = 10) -> list[Match]:
    return _definitions(index, "class", name)[:limit]


def search_function(index: Index, name: str, *, limit: int = 10) -> list[Match]:
    """`total`, `Cart.total` or `shop.cart.Cart.total`. An owner that has no such function is ignored."""
    return _definitions(index, "function", name)[:limit]


def search_string(index: Index, text: str, *, limit: int = 10) -> list[Match]:
    """Code or a message, whatever its spacing and line breaks. One match for each function or block."""
    wanted = " ".join(text.split())
    if not wanted:
        return []
    flat = {path: _Flat(index.lines(path)) for path in index.paths}
    found = [
        _located(index, path, file.lines_of(at.start(), at.end()), 1.0)
        for path, file in flat.items()
        for at in re.finditer(re.escape(wanted), file.text)
    ]
    if not found:
        wanted = wanted[:_LONGEST]
        paths = index.paths if len(wanted) <= _SHORT else _likely_files(index, wanted)
        found = [match for path in paths for match in _near(index, path, flat[path], wanted)]
    distinct: dict[tuple[str, int], Match] = {}
    for match in _ordered(found):
        distinct.setdefault((match.path, match.first), match)
    return list(distinct.values())[:limit]


def source(index: Index, match: Match) -> str:
    return "\n".join(index.lines(match.path)[match.first - 1 : match.last])


def _definitions(index: Index, kind: str, asked: str) -> list[Match]:
    written = _NAME.match(asked.strip(" \t\n`'\"").replace("::", ".")[:_LONGEST])
    *owners, name = (written[1] if written else "").strip(".").split(".")
    names = [key for key, parts in index.defined.items() if any(index.parts[n].kind == kind for n in parts)]
    alike = {name: 1.0} if name in names else _spelled_like(name, names)
    matches = [
        Match(index.path_of(n), *index.parts[n][1:], similarity)
        for key, similarity in alike.items()
        for n in index.defined[key]
        if index.parts[n].kind == kind
    ]
    owned = {
        match: len(set(owners) & set(re.split(r"[./]", f"{match.path}.{match.name}"))) for match in matches
    }
    most = max(owned.values(), default=0)
    return _ordered(match for match in matches if owned[match] == most)


def _spelled_like(name: str, names: list[str]) -> dict[str, float]:
    def plain(text: str) -> str:
        return text.lower().replace("_", "")

    found = process.extract(name, names, scorer=fuzz.ratio, processor=plain, score_cutoff=_NEAR, limit=None)
    return {key: min(score / 100, 0.99) for key, score, _ in found} if name else {}


def _ordered(matches: Iterable[Match | None]) -> list[Match]:
    return sorted(
        filter(None, matches),
        key=lambda m: (is_test(m.path), -m.similarity, is_aside(m.path), m.path, m.first),
    )


class _Flat:
    """A file on one line, with single spaces."""

    def __init__(self, lines: tuple[str, ...]) -> None:
        self._lines = lines
        self._ends: list[int] = []
        self.text = " ".join(" ".join(lines).split())

    def lines_of(self, start: int, end: int) -> range:
        if not self._ends:
            self._ends = list(accumulate(sum(len(word) + 1 for word in line.split()) for line in self._lines))
        return range(bisect(self._ends, start + 1) + 1, bisect(self._ends, end - 1) + 2)


def _likely_files(index: Index, text: str) -> list[str]:
    codes, weights = query(text)
    scores = bm25(index.with_terms(codes), weights, index.lengths)
    best = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
    return list(dict.fromkeys(index.path_of(n) for n in best))[:_FILES_TRIED]


def _near(index: Index, path: str, file: _Flat, wanted: str) -> Iterator[Match | None]:
    # Padding keeps a tiny file from matching as a piece of the string.
    at = fuzz.partial_ratio_alignment(wanted, file.text.ljust(len(wanted) + 1), score_cutoff=_NEAR)
    if at and file.text:
        lines = file.lines_of(at.dest_start, min(at.dest_end, len(file.text)))
        yield _located(index, path, lines, min(at.score / 100, 0.99))


def _located(index: Index, path: str, lines: range, similarity: float) -> Match | None:
    around = [p for p in index.entries[path].parts if p.kind != "class" and p.first <= lines.start <= p.last]
    if not around:
        return None
    part = min(around, key=lambda part: part.last - part.first)
    return Match(path, part.name, part.first, part.last, similarity, tuple(lines))
