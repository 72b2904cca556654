"""Follows the plan of one run, and appends what happens to a file of JSON lines."""

from __future__ import annotations

import atexit
import json
import os
import random
import signal
import sys
import threading
import time
import traceback
from pathlib import Path
from types import FrameType
from typing import Any

from . import errors, hard_limits, places
from .tracer import Tracer

PLUGIN = f"{__package__}.pytest_hooks"
_TIGHT_WAIT = 10.0
_AGAIN_SECONDS = 0.2
# Tests replace these, to freeze time or fake the file system.
_cpu_time, _open, _write, _close, _exit, _pid = (
    time.process_time,
    os.open,
    os.write,
    os.close,
    os._exit,
    os.getpid,
)
_encode = json.JSONEncoder().encode


class Timeout(BaseException):
    """Not an Exception, so that the code under test is unlikely to swallow it."""


def _emit(path: str, event: str, **fields: Any) -> None:
    descriptor = _open(path, os.O_WRONLY | os.O_APPEND)
    try:
        _write(descriptor, (_encode({"event": event, **fields}) + "\n").encode())
    finally:
        _close(descriptor)


def stable(name: str) -> str:
    """A parameter may put the copy's path, which differs from run to run, in a test's name."""
    return name.replace(places.COPY, ".")


class Recorder:
    def __init__(self, plan: dict[str, Any]) -> None:
        self.claimed = False
        self.only: list[str] | None = plan["only"]
        self.tracer = Tracer(plan["most_events"]) if plan["trace"] else None
        self._plan = plan
        self._pid = _pid()
        self._test: str | None = None
        self._settled = self._reporting_timeout = False
        self._began = 0.0
        self._failures = 0
        self._hung: set[str] = set()
        self._noted: set[tuple[str | None, str, str]] = set()

    def emit(self, event: str, **fields: Any) -> None:
        if _pid() == self._pid:  # Not in a child that a test forked.
            _emit(self._plan["events"], event, **fields)

    def claim(self) -> None:
        """Become the run that is recorded. Those that its tests start are their own affair."""
        self.claimed = True
        os.environ.pop("EPIC_PLAN", None)
        others = [
            name for name in os.environ.pop("PYTEST_PLUGINS", "").split(",") if name not in ("", PLUGIN)
        ]
        if others:
            os.environ["PYTEST_PLUGINS"] = ",".join(others)
        if self.tracer:
            os.environ["EPIC_TRACE"] = self._plan["events"]
        self.emit("begin")
        if self._plan["watch"]:
            from .accesses import AccessWatcher

            AccessWatcher(self.note_access)

    def note_access(self, kind: str, target: str) -> None:
        if self._plan["watch"] and (self._test, kind, target) not in self._noted:
            self._noted.add((self._test, kind, target))
            self.emit("access", kind=kind, target=target)

    def select(self, tests: list[tuple[str, Any]]) -> list[Any]:
        """Those that the plan asks for, by their own name or that of their file or class."""
        only, omit = set(self.only or ()), set(self._plan["omit"])
        groups = tuple(
            name + mark for name in only - {name for name, _ in tests} for mark in ("::", ".", "/")
        )
        return [
            test
            for name, test in tests
            if name not in omit and (self.only is None or name in only or name.startswith(groups))
        ]

    def start(self, test: str) -> None:
        self.note_imports()
        self._test, self._settled = test, False
        limit = self._plan["limits"].get(test, self._plan["limit"])
        if test.partition("[")[0] in self._hung:
            limit = min(limit, self._plan["limit"] / 10)  # Where one case of a test hangs, most tend to.
        if self._plan["seeded"]:
            random.seed(test)
        self.emit("start", test=test, limit=limit)
        self._began = _cpu_time()
        self._set_clocks(limit)

    def fail(self, error: BaseException, parameters: dict[str, Any] | None = None) -> None:
        """The running test's first failure is its result."""
        if self._test is not None and not self._settled:
            self._settled = True
            if self._plan["watch"]:
                self.note_access("error", errors.causes(error))
            details = {**errors.describe(error), "parameters": errors.parameters(parameters or {})}
            self._report(self._test, "failed", {**details, "variables": errors.variables(error)})

    def end(self, outcome: str, message: str = "") -> None:
        self._set_clocks(0)
        if self._test is not None and not self._settled:
            self._report(self._test, outcome, {"message": message})
        self.emit("end", long=bool(self.tracer and self.tracer.paused), lines=self._lines())
        self._test = None

    def fail_to_load(self, name: str, details: dict[str, Any]) -> None:
        """A file, class or whole suite broke outside any test."""
        self._began = _cpu_time()
        self._report(name, "failed", {**details, "group": True, "lines": self._lines()})

    def note_imports(self) -> None:
        lines = self._lines()
        if lines:
            self.emit("lines", lines=lines)

    def finish(self) -> None:
        self.note_imports()
        self.emit("finish", modules=places.loaded_modules() if self._plan["modules"] else {})
        if self.only is not None:
            _exit(0)  # A partial run has no use for reports or the interpreter's slow shutdown.

    def _lines(self) -> dict[str, list[int]]:
        return self.tracer.take() if self.tracer else {}

    def _report(self, test: str, outcome: str, details: dict[str, Any]) -> None:
        self.emit("result", test=test, outcome=outcome, seconds=_cpu_time() - self._began, **details)
        if outcome in ("failed", "timeout") and test not in self._plan["ignore"]:
            self._failures += 1
            most = self._plan["stop_after"]
            if most and (self._failures >= most or outcome == "timeout"):
                _exit(1)

    def _set_clocks(self, limit: float) -> None:
        """Processor time counts first, so that a busy machine does not fail a test."""
        if threading.current_thread() is threading.main_thread():
            wait = _TIGHT_WAIT if self._plan["tight"] and limit else 0
            if self._plan["tight"]:
                hard_limits.tighten(limit)
            for clock, number, seconds in (
                (signal.ITIMER_PROF, signal.SIGPROF, limit),
                (signal.ITIMER_REAL, signal.SIGALRM, 3 * limit + wait),
            ):
                if limit:
                    signal.signal(number, self._on_timeout)
                signal.setitimer(clock, seconds, _AGAIN_SECONDS if limit else 0)

    def _on_timeout(self, number: int, frame: FrameType | None) -> None:
        # On a busy machine both clocks run out at once, and the second must not cut the first's report short.
        if self._test is None or self._reporting_timeout:
            return
        stack = [(places.relative(f.f_code.co_filename), line) for f, line in traceback.walk_stack(frame)]
        ours = [place for place in stack if place[0]]
        if not self._settled:
            self._reporting_timeout = True
            try:
                self._settled = True
                self._hung.add(self._test.partition("[")[0])
                # Only the test's own frame: where in the loop the clock ran out is chance.
                self._report(self._test, "timeout", {"frames": ours[-1:], "lines": self._lines()})
            finally:
                self._reporting_timeout = False
        if ours:
            raise Timeout


current: Recorder | None = None


def prepare() -> None:
    global current
    recorder = current = Recorder(json.loads(Path(os.environ["EPIC_PLAN"]).read_bytes()))
    usual = sys.excepthook

    def on_crash(kind: type[BaseException], error: BaseException, trace: Any) -> None:
        # unittest lets most errors in a test file's imports end the process.
        if any(frame.f_code.co_name == "loadTestsFromName" for frame, _ in traceback.walk_tb(trace)):
            recorder.fail_to_load("", errors.describe(error))
        usual(kind, error, trace)

    sys.excepthook = on_crash


def trace_subprocess() -> None:
    """A Python process that a test starts adds its lines to that test's."""
    tracer, path = Tracer(), os.environ["EPIC_TRACE"]
    atexit.register(lambda: _emit(path, "lines", lines=tracer.take()))
