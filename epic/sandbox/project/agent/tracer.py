"""The project's lines that run. coverage.py's fast tracer is built for one Python, and cannot be lent."""

from __future__ import annotations

import contextlib
import sys
import threading
from types import CodeType, FrameType
from typing import Any

from .places import relative

_TOOL = 4  # Not one of those kept for debuggers, coverage and profilers.
_TEST_TOOLS = ("_pytest", "unittest", "_epic_agent")


class Tracer:
    def __init__(self, most_events: int = 0) -> None:
        """Before Python 3.12 every event costs, so tracing may pause after so many, until the next `take`."""
        self._most = self._left = most_events or sys.maxsize
        self._lines: dict[str, set[int]] = {}
        self._by_file: dict[str, Any] = {}
        self._formatting = False
        self._monitoring: Any = getattr(sys, "monitoring", None)
        if self._monitoring:
            with contextlib.suppress(ValueError):
                self._monitoring.use_tool_id(_TOOL, "epic")
            self._monitoring.register_callback(_TOOL, self._monitoring.events.LINE, self._on_line)
            self._monitoring.set_events(_TOOL, self._monitoring.events.LINE)
        self.take()

    @property
    def paused(self) -> bool:
        return self._left < 0

    def take(self) -> dict[str, list[int]]:
        """The lines run since the last call."""
        taken = {
            path: sorted(filter(None, lines.copy())) for path, lines in self._lines.copy().items() if lines
        }
        for path in taken:
            self._lines[path].clear()
        if self._monitoring:
            self._monitoring.restart_events()
        else:
            # Python drops a trace function that raises, as in endless recursion or at a timeout.
            self._left, self._formatting = self._most, False
            threading.settrace(self._on_call)
            sys.settrace(self._on_call)
        return taken

    def _on_line(self, code: CodeType, line: int) -> Any:
        path = relative(code.co_filename)
        if path:
            frame: FrameType | None = sys._getframe(1)
            while frame and not _formats_a_failure(frame):
                frame = frame.f_back
            if frame:
                return None
            self._lines.setdefault(path, set()).add(line)
        return self._monitoring.DISABLE

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        self._left -= 1
        if self._left < 0:
            sys.settrace(None)
        if self._formatting:
            return None
        if frame.f_code.co_name == "__repr__" and _formats_a_failure(frame):
            self._formatting = True
            return self._until_formatted
        filename = frame.f_code.co_filename
        try:
            return self._by_file[filename]
        except KeyError:
            return self._by_file.setdefault(filename, self._line_tracer(relative(filename)))

    def _until_formatted(self, frame: FrameType, event: str, argument: object) -> Any:
        self._formatting = event != "return"
        return self._until_formatted

    def _line_tracer(self, path: str | None) -> Any:
        if not path:
            return None
        add = self._lines.setdefault(path, set()).add

        def trace(frame: FrameType, event: str, argument: object) -> Any:
            add(frame.f_lineno)
            self._left -= 1
            if self._left < 0:
                sys.settrace(None)
            return trace

        return trace


def _formats_a_failure(frame: FrameType) -> bool:
    """Whether it is a `__repr__` that the test tool called for a message, and no test did."""
    caller = frame.f_back if frame.f_code.co_name == "__repr__" else None
    while caller and not relative(caller.f_code.co_filename):
        if str(caller.f_globals.get("__name__")).startswith(_TEST_TOOLS):
            return True
        caller = caller.f_back
    return False
