"""Rank the places where a fault may be."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from epic.core.errors import InputError
from epic.core.suites import Baseline
from epic.repair.evidence import Clue, gather
from epic.repair.outlines import LocatedStatement
from epic.sandbox.project.protected import is_protected
from epic.source.locations import Location
from epic.source.regions import Region, enclosing
from epic.source.textfile import TextFile

_Key = tuple[str, Region]
_CALLEE_SHARE = 0.3
_MOST_ROWS, _MOST_BY_WORDS = 100, 30


@dataclass(frozen=True, slots=True)
class Suspect:
    path: str
    name: str
    first: int
    last: int
    score: float
    """Its share of all suspicion, which is not a probability."""
    lines: tuple[int, ...]
    """Where its suspicious statements start, best first."""

    @property
    def place(self) -> Location:
        return Location(self.path, self.name, self.first, self.last, self.lines)


def locate(root: Path, baseline: Baseline, fault: Mapping[str, bytes] = {}) -> list[Suspect]:
    """Functions and module-level statements, best first: never tests or their configuration.

    `fault` has the contents that put a bug into a healthy project.
    """
    failing = len({failure.test for failure in baseline.failures})
    groups: dict[_Key, list[tuple[float, LocatedStatement]]] = {}
    for clue in gather(root, baseline, fault):
        statement = clue.statement
        groups.setdefault((statement.path, statement.region), []).append((_weight(clue, failing), statement))
    # Several suspicious statements count for more than one, but mere length should not win.
    scores = {key: math.hypot(*sorted(weight for weight, _ in group)) for key, group in groups.items()}
    scores = _with_callees(groups, scores)
    total = math.fsum(scores.values())
    suspects = [
        Suspect(
            path, region.name, region.first, region.last, scores[path, region] / total, _best_lines(group)
        )
        for (path, region), group in groups.items()
    ]
    return sorted(suspects, key=lambda suspect: (-suspect.score, suspect.path, suspect.first))


def by_words(project: Path, baseline: Baseline, better: Sequence[Suspect]) -> list[Suspect]:
    """More suspects, to rank below the `better` ones, from reading the failures' text as a bug report.

    That finds code which never ran, as where a function is missing, and it needs no coverage.
    """
    from epic.source.index.project import Index  # NumPy is slow to import.
    from epic.source.index.ranking import rank

    text = "\n".join(f"{one.test}\n{one.assertion}\n{one.message}" for one in baseline.failures)
    known, scale = {(one.path, one.first, one.last) for one in better}, better[-1].score if better else 1.0
    return [
        Suspect(one.path, one.name, one.first, one.last, one.score * scale, tuple(one.lines))
        for one in rank(Index.open(project), text, top=_MOST_BY_WORDS).functions
        if not is_protected(one.path, baseline) and (one.path, one.first, one.last) not in known
    ]


def _weight(clue: Clue, failing: int) -> float:
    """Ochiai's two ratios, with more stress on explaining every failure, raised by the other evidence."""
    spectrum = clue.failed / (clue.failed + clue.passed) * (clue.failed / failing) ** 3
    prior, region = 1.0 if clue.statement.role == "body" else 0.2, clue.statement.region
    if clue.statement.is_table:  # Its rows count as a function's statements do.
        prior = math.sqrt(min(region.last - region.first + 1, _MOST_ROWS))
    return prior * spectrum * (1 + 3 * clue.raised) * (1 + clue.named)


def _with_callees(
    groups: Mapping[_Key, list[tuple[float, LocatedStatement]]], scores: Mapping[_Key, float]
) -> dict[_Key, float]:
    """Many passing tests may use a helper or a table, so it borrows suspicion from its users."""
    by_name: dict[str, list[_Key]] = {}
    for key, group in groups.items():
        by_name.setdefault(group[0][1].name, []).append(key)
    raised = dict(scores)
    for key, group in groups.items():
        for name in {
            word for _, statement in group if statement.role != "signature" for word in statement.words
        }:
            for callee in by_name.get(name, ()):
                share = _CALLEE_SHARE * scores[key] / len(by_name[name])
                raised[callee] = max(raised[callee], share)
    return raised


def _best_lines(group: list[tuple[float, LocatedStatement]]) -> tuple[int, ...]:
    """Of statements that always run together, the one with most in it has most room for a mistake."""
    ranked = sorted(group, key=lambda pair: (-pair[0], -len(pair[1].words), pair[1].line))
    return tuple(statement.line for _, statement in ranked)


def parse_at(root: Path, place: str) -> Suspect:
    """The place that `--at` names, as FILE:LINE or FILE:FIRST-LAST."""
    match = re.fullmatch(r"(.+):\s*(\d{1,9})(?:\s*-\s*(\d{1,9}))?\s*", place)
    if not match:
        raise InputError(f'--at takes FILE:LINE or FILE:FIRST-LAST, such as src/app.py:10-12, not "{place}".')
    name, first, last = match[1], int(match[2]), int(match[3] or match[2])
    try:
        path = (root / name).resolve().relative_to(root.resolve()).as_posix()
        file = TextFile.of((root / path).read_bytes())
    except (ValueError, RuntimeError):
        raise InputError(f"--at: {name} is outside the project. Give a path relative to it.") from None
    except OSError as error:
        raise InputError(
            f"--at: cannot read {name}: {error.strerror}. Give a path relative to the project."
        ) from error
    if not 1 <= first <= last <= len(file.lines):
        raise InputError(f"--at {place}: give lines from 1 to {len(file.lines)}, the lower one first.")
    region = enclosing(path, file.text, first, last)
    return Suspect(path, region.name, region.first, region.last, 1.0, tuple(range(first, last + 1)))
