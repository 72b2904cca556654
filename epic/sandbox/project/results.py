"""What one run of the tests showed, and how it is read from the agent's events."""

import json
import math
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from epic.core.suites import Frame

TIMEOUT = "Timeout: the test did not finish. It may loop for ever."
DIED = "The process ended in the middle of this test."
WHOLE = "(test command)"
"""Stands for all the tests, where they cannot be told apart or none could be loaded."""

Lines = dict[str, frozenset[int]]


@dataclass(slots=True)
class Result:
    outcome: str
    """passed, skipped, failed, timeout or died."""
    message: str = ""
    frames: tuple[Frame, ...] = ()
    seconds: float = 0.0
    group: bool = False
    """It is a file or class that broke outside any test."""
    missing: str | None = None
    """The module that could not be found."""
    parameters: str = ""
    variables: str = ""

    @property
    def bad(self) -> bool:
        return self.outcome not in ("passed", "skipped")


@dataclass(slots=True)
class SuiteRun:
    results: dict[str, Result] = field(default_factory=dict)
    lines: dict[str, Lines] = field(default_factory=dict)
    imported: Lines = field(default_factory=dict)
    """The lines run outside any test."""
    long: set[str] = field(default_factory=set)
    """The tests that ran past the limit on tracing."""
    modules: dict[str, str] = field(default_factory=dict)
    recorded: bool = False
    """The agent saw pytest or unittest start."""
    status: int | None = None
    output: str = ""
    count: int | None = None
    """How many tests ran, by the command's own output, where that is all there is."""
    hung: bool = False
    """It was killed outside any test."""
    cut: bool = False
    """It was killed, or ended, in a test."""
    longest_wait: float = 0.0
    killed_by: int = 0
    """The signal that ended it, unless EPiC sent that."""
    least_room: float = math.inf
    """The fewest bytes that were free on the disk."""
    accesses: dict[str, list[tuple[str, str]]] = field(default_factory=dict)
    """In a watched run, the kind and target of what each test reached for. "" is outside any test."""

    def failed(self, ignoring: Iterable[str] = ()) -> dict[str, Result]:
        ignored = set(ignoring)
        return {name: result for name, result in self.results.items() if result.bad and name not in ignored}

    def passed(self) -> list[str]:
        return [name for name, result in self.results.items() if result.outcome == "passed"]

    def add(self, name: str, result: Result) -> None:
        """Of two results with one name, a failure counts."""
        if name not in self.results or not self.results[name].bad:
            self.results[name] = result


class Events:
    """Reads a file of events while it grows."""

    def __init__(self, path: Path, run: SuiteRun) -> None:
        self.test: str | None = None
        """The one that is running."""
        self.limit = 0.0
        self._path, self._run = path, run
        self._position = 0
        self._shared: dict[frozenset[int], frozenset[int]] = {}

    def read(self) -> bool:
        """Whether there was anything new."""
        before = self._position
        try:
            with self._path.open("rb") as file:
                file.seek(before)
                while (line := file.readline(2**26)).endswith(b"\n"):
                    self._position += len(line)
                    self._take(json.loads(line))
        except (OSError, ValueError, KeyError, TypeError):
            pass  # The tests can reach this file. What is lost from it cannot count as passed.
        return self._position > before

    def cut(self, outcome: str) -> None:
        """The process is gone, and was in a test."""
        assert self.test is not None
        self._run.cut = True
        self._run.add(self.test, Result(outcome, TIMEOUT if outcome == "timeout" else DIED))

    def _take(self, event: dict[str, Any]) -> None:
        kind, run = event["event"], self._run
        if kind == "start":
            self.test, self.limit = event["test"], event["limit"]
        owner = (event["test"] or WHOLE) if kind == "result" else self.test
        if event.get("lines"):
            self._merge(run.imported if owner is None else run.lines.setdefault(owner, {}), event["lines"])
        if kind == "result":
            run.add(event["test"] or WHOLE, _result(event))
        elif kind == "end":
            if event.get("long") and self.test:
                run.long.add(self.test)
            self.test = None
        elif kind == "access":
            run.accesses.setdefault(self.test or "", []).append((str(event["kind"]), str(event["target"])))
        elif kind == "finish":
            run.modules |= event["modules"]
        run.recorded = True

    def _merge(self, known: Lines, new: Mapping[str, list[int]]) -> None:
        for path, numbers in new.items():
            lines = known.get(path, frozenset()).union(numbers)
            known[sys.intern(path)] = self._shared.setdefault(lines, lines)


def _result(event: dict[str, Any]) -> Result:
    return Result(
        event["outcome"],
        TIMEOUT if event["outcome"] == "timeout" else event.get("message", ""),
        tuple(Frame(path, line) for path, line in event.get("frames", ())),
        event["seconds"],
        event.get("group", False),
        event.get("missing"),
        event.get("parameters", ""),
        event.get("variables", ""),
    )
