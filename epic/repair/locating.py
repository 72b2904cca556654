"""Rank the places where a fault may be."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from epic.core.errors import InputError
from epic.core.suites import Baseline
from epic.source.regions import enclosing
from epic.source.textfile import TextFile


@dataclass(frozen=True, slots=True)
class Suspect:
    path: str
    name: str
    first: int
    last: int
    score: float
    lines: tuple[int, ...]
    """Best first."""


def locate(root: Path, baseline: Baseline) -> list[Suspect]:
    from epic.sandbox.project.protected import is_protected

    failing = {failure.test for failure in baseline.failures}
    runs: dict[tuple[str, int], set[str]] = {}
    for test, files in (baseline.coverage or {}).items():
        for path, numbers in files.items():
            for number in numbers:
                runs.setdefault((path, number), set()).add(test)
    scores = {k: len(v & failing) / math.sqrt(len(v) * len(failing)) for k, v in runs.items() if v & failing}
    for failure in baseline.failures:
        for frame in failure.frames:
            scores.setdefault((frame.path, frame.line), 0.1)
    found: dict[tuple[str, str, int, int], list[int]] = {}
    for path, number in sorted(scores, key=lambda place: (-scores[place], place)):
        if not is_protected(path, baseline):
            region = enclosing(path, TextFile.of((root / path).read_bytes()).text, number, number)
            found.setdefault((path, region.name, region.first, region.last), []).append(number)
    return [Suspect(*key, scores[key[0], lines[0]], tuple(lines)) for key, lines in found.items()]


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
