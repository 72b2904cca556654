"""What a suite's run says about each statement of the project."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from epic.core.suites import Baseline, Failure
from epic.repair.outlines import FileOutline, LocatedStatement
from epic.sandbox.project.protected import is_protected
from epic.source.textfile import TextFile


@dataclass(frozen=True, slots=True)
class Clue:
    """About a statement that some failing test depends on."""

    statement: LocatedStatement
    failed: int
    passed: int
    """How many tests of each kind depend on it."""
    raised: float
    """How near it is to where errors were raised: 1 if all were raised in it, 0 if it is in no traceback."""
    named: float
    """The share of failures whose test or assertion names its function."""


def gather(root: Path, baseline: Baseline, fault: Mapping[str, bytes]) -> list[Clue]:
    return list(_Evidence(root, baseline, fault).clues()) if baseline.failures else []


class _Evidence:
    """A set of tests is an integer with a bit for each, which keeps thousands of tests cheap."""

    def __init__(self, root: Path, baseline: Baseline, fault: Mapping[str, bytes]) -> None:
        self._root, self._baseline, self._fault = root, baseline, fault
        tests = dict.fromkeys([*(failure.test for failure in baseline.failures), *baseline.passing])
        self._bits = {test: 1 << index for index, test in enumerate(tests)}
        self._failing = sum({self._bits[failure.test] for failure in baseline.failures})
        self._tests: defaultdict[LocatedStatement, int] = defaultdict(int)
        self._raised: defaultdict[LocatedStatement, float] = defaultdict(float)
        self._outline = cache(self._read)

    def clues(self) -> Iterator[Clue]:
        self._add_coverage()
        for failure in self._baseline.failures:
            self._add_traceback(failure)
        self._credit_settings()
        mentions = [_words(f"{f.test.partition('[')[0]} {f.assertion}") for f in self._baseline.failures]

        @cache
        def named(name: str) -> float:
            words = _words(name.removesuffix(".__init__").rpartition(".")[2])
            return sum(words in mention for mention in mentions) / len(mentions)

        for statement, tests in self._tests.items():
            if failed := (tests & self._failing).bit_count():
                raised = self._raised[statement] / len(mentions)
                yield Clue(
                    statement, failed, tests.bit_count() - failed, raised, named(statement.region.name)
                )

    def _add_coverage(self) -> None:
        runs: defaultdict[tuple[str, frozenset[int]], int] = defaultdict(int)
        for test, files in (self._baseline.coverage or {}).items():
            for run in files.items():
                runs[run] |= self._bits.get(test, 0)
        by_line: defaultdict[tuple[str, int], int] = defaultdict(int)
        for (path, lines), tests in runs.items():
            for line in lines:
                by_line[path, line] |= tests
        for place, tests in by_line.items():
            statement = self._at(*place)
            # A definition that runs is not a function that is called.
            if statement and statement.role in ("body", "setting"):
                self._tests[statement] |= tests

    def _add_traceback(self, failure: Failure) -> None:
        innermost_first = (self._at(frame.path, frame.line) for frame in reversed(failure.frames))
        for depth, statement in enumerate(dict.fromkeys(filter(None, innermost_first))):
            self._tests[statement] |= self._bits[failure.test]
            self._raised[statement] += 1 / (1 + depth)

    def _credit_settings(self) -> None:
        """Constants and defaults are computed on import. Their tests are those of the code using them."""
        readers: defaultdict[str, int] = defaultdict(int)
        callers: defaultdict[tuple[str, object], int] = defaultdict(int)
        for statement, tests in self._tests.items():
            if statement.role == "body":
                callers[statement.path, statement.region] |= tests
                for name in statement.words:
                    readers[name] |= tests
        paths = {statement.path for statement in self._tests}
        for outline in filter(None, map(self._outline, paths)):
            for setting in reversed(outline.settings):  # One may be built from those above it.
                tests = readers.get(setting.name, 0)
                # What a single test reads may have been kept for all the others, as by a cache.
                kept = tests.bit_count() == 1 and not tests & self._failing
                if tests and not kept and setting not in self._raised:
                    self._tests[setting] = tests
                    for name in setting.words:
                        readers[name] |= tests
            for signature in outline.defaults:
                self._tests[signature] |= callers[signature.path, signature.region]

    def _at(self, path: str, line: int) -> LocatedStatement | None:
        outline = self._outline(path)
        return outline.at(line) if outline else None

    def _read(self, path: str) -> FileOutline | None:
        if is_protected(path, self._baseline):
            return None
        try:
            return FileOutline(
                path, TextFile.of(self._fault.get(path) or (self._root / path).read_bytes()).text
            )
        except OSError:  # Such as a file that the tests generate.
            return None


def _words(text: str) -> str:
    """Spelled so that `parse_date` is found in `testParseDate`, and not in `reparse_dates`."""
    return " " + " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\WA-Z_]+", text)).lower() + " "
