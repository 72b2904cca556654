"""Rank a project's files and functions by how likely each is to be what a bug report is about."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

import numpy as np

from epic.source.index.project import Index, Scores
from epic.source.index.report import Report
from epic.source.index.signals import Signals, Table
from epic.source.index.terms import terms_in

# Fitted by `experiments/benchmarks/report_weights.py`, on projects that the benchmark does not use.
FILE_WEIGHTS = {
    "text": 1.5,
    "text of part": 1.5,
    "text in file name": 0.5,
    "text in path": 1.1,
    "title": 2.2,
    "title of part": 1.3,
    "title in file name": 0.0,
    "title in path": 0.5,
    "prose": 0.9,
    "prose of part": 0.8,
    "prose in file name": 0.0,
    "prose in path": 0.4,
    "similar tests": 0.2,
    "phrases": 1.8,
    "names": 1.1,
    "names in title": 1.0,
    "traceback": 0.8,
    "path": 1.0,
    "size": 0.3,
    "aside": -1.3,
}
PART_WEIGHTS = {
    "text of part": 2.0,
    "title of part": 1.6,
    "prose of part": 1.0,
    "phrases": 2.7,
    "names": 0.5,
    "names in title": 0.6,
    "pointed at": 1.5,
    "size": 1.6,
    "block": -2.0,
}

_PRIORS = ("size", "aside", "block")
_MOST_LINES = 10

K = TypeVar("K")
_Key = tuple[str, str, int, int]
"""A path, a name, and the first and last lines."""


@dataclass(frozen=True, slots=True)
class RankedPlace:
    """A function, or a block of lines outside any, which is named `<module>` or after its class."""

    path: str
    name: str
    first: int
    last: int
    score: float
    """Its share of all suspicion, which is not a probability."""
    lines: tuple[int, ...]
    """Those that the evidence points at, best first."""


class Suspected(Protocol):
    """A place in another ranking, such as the one by coverage."""

    @property
    def path(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def first(self) -> int: ...
    @property
    def last(self) -> int: ...
    @property
    def score(self) -> float: ...
    @property
    def lines(self) -> tuple[int, ...]: ...


@dataclass(frozen=True, slots=True)
class Ranking:
    """Best first, and never a test. Empty if nothing in the report matches the code."""

    files: tuple[str, ...]
    functions: tuple[RankedPlace, ...]


def rank(index: Index, report: str, *, top: int = 50, covered: Sequence[Suspected] = ()) -> Ranking:
    """At most `top` files and functions. `covered` is a ranking from failing tests, to combine with."""
    mentions = Report.of(report)
    signals = Signals(index, mentions)
    files, parts = _shares(index, signals)
    by_file = {index.paths[n]: float(files[n]) for n in np.flatnonzero(files)}
    # Alone, only the best parts matter. Coverage may lift any.
    scores: dict[_Key, float] = {}
    lines: dict[_Key, list[int]] = {}
    for number in np.argsort(-parts, kind="stable")[: np.count_nonzero(parts)][: None if covered else top]:
        _, name, first, last = index.parts[number]
        key = index.path_of(number), name, first, last
        scores[key], lines[key] = float(parts[number]), signals.lines.get(number, [])
    if covered:
        run_files: dict[str, float] = {}
        run_places: dict[_Key, float] = {}
        for suspect, key in zip(covered, _keys(index, covered), strict=True):
            run_files[suspect.path] = run_files.get(suspect.path, 0) + suspect.score
            run_places[key] = run_places.get(key, 0) + suspect.score
            lines[key] = [*lines.get(key, ()), *suspect.lines]
        by_file, scores = _blend(by_file, run_files), _blend(scores, run_places)
    places = [RankedPlace(*key, scores[key], tuple(lines.get(key, ()))) for key in _best(scores, top)]
    return Ranking(tuple(_best(by_file, top)), tuple(_with_lines(index, mentions, places)))


def _shares(index: Index, signals: Signals) -> tuple[Scores, Scores]:
    """Each file's share of the suspicion, and each part's: a file divides its share among its parts."""
    matched = sum(scores for key, scores in signals.files.items() if key not in _PRIORS)
    files = np.exp(_weighted(signals.files, FILE_WEIGHTS)) * (np.asarray(matched) > 0)
    parts = np.exp(_weighted(signals.parts, PART_WEIGHTS)) * signals.candidates
    totals = np.bincount(index.file_of, parts, len(files))
    files *= totals > 0
    files /= files.sum() or 1
    return files, parts * (files / np.maximum(totals, 1e-300))[index.file_of]


def _weighted(table: Table, weights: Mapping[str, float]) -> Scores:
    return np.asarray(sum(weight * table[key] for key, weight in weights.items()))


def _keys(index: Index, covered: Sequence[Suspected]) -> Iterator[_Key]:
    """The two rankings cut the code outside functions differently. The index's cut is kept."""
    for suspect in covered:
        entry = index.entries.get(suspect.path)
        line = suspect.lines[0] if suspect.lines else suspect.first
        around = [
            part[1:]
            for part in (entry.parts if entry else ())
            if part.kind != "class" and part.name == suspect.name and part.first <= line <= part.last
        ]
        yield suspect.path, *(around[-1] if around else (suspect.name, suspect.first, suspect.last))


def _blend(one: Mapping[K, float], other: Mapping[K, float]) -> dict[K, float]:
    """Agreement counts most, but either ranking alone keeps a place in view."""
    pairs = {key: (one.get(key, 0), other.get(key, 0)) for key in {**one, **other}}
    blended = {key: math.sqrt(a * b) + (a + b) / 10 for key, (a, b) in pairs.items()}
    total = math.fsum(blended.values()) or 1
    return {key: score / total for key, score in blended.items()}


def _best(scores: Mapping[K, float], top: int) -> list[K]:
    return sorted(scores, key=lambda key: -scores[key])[:top]


def _with_lines(index: Index, report: Report, places: list[RankedPlace]) -> Iterator[RankedPlace]:
    """After the lines already pointed at come those that share most terms with the report."""
    worth = dict.fromkeys(terms_in(report.text), 1) | dict.fromkeys(terms_in(report.title), 2)
    texts = {path: index.lines(path) for path in {place.path for place in places}}
    for place in places:
        own = enumerate(texts[place.path][place.first - 1 : place.last], place.first)
        shared = {n: sum(worth.get(term, 0) for term in set(terms_in(line))) for n, line in own}
        alike = [n for n in _best(shared, _MOST_LINES) if shared[n]]
        yield replace(place, lines=tuple(dict.fromkeys([*place.lines, *alike]))[:_MOST_LINES])
