"""Runs a script as `python SCRIPT` would, and notes which of the project's code it reaches."""

from __future__ import annotations

import json
import os
import runpy
import signal
import sys
import threading
import traceback
from pathlib import Path
from types import CodeType, FrameType

from .places import relative

TIMED_OUT = 124


class Reach:
    def __init__(self, script: str) -> None:
        self._script = script
        self._files: set[str] = set()
        self._called: set[tuple[str, int]] = set()
        self._settled: set[tuple[str, int, str]] = set()

    def on_call(self, frame: FrameType, event: str, argument: object) -> None:
        code = frame.f_code
        key = code.co_filename, code.co_firstlineno, code.co_name
        if key not in self._settled and self._note(code, frame):
            self._settled.add(key)

    def write(self, path: str) -> None:
        sys.settrace(None)
        Path(path).write_text(json.dumps({"files": sorted(self._files), "called": sorted(self._called)}))

    def _note(self, code: CodeType, frame: FrameType) -> bool:
        """False if a later call could tell more: what runs on import is not what the script calls."""
        path = relative(code.co_filename)
        if not path or path == self._script:
            return True
        self._files.add(path)
        if any("importlib._bootstrap" in f.f_code.co_filename for f, _ in traceback.walk_stack(frame)):
            return False
        self._called.add((path, code.co_firstlineno))
        return True


def main(script: str, seconds: str, notes: str, traced: str) -> None:
    reach = Reach(script)

    def give_up(number: int, frame: FrameType | None) -> None:
        reach.write(notes)
        os._exit(TIMED_OUT)

    for clock, number, factor in (
        (signal.ITIMER_PROF, signal.SIGPROF, 1),
        (signal.ITIMER_REAL, signal.SIGALRM, 3),
    ):
        signal.signal(number, give_up)
        signal.setitimer(clock, factor * float(seconds))
    sys.argv = [script]
    if traced == "True":
        threading.settrace(reach.on_call)
        sys.settrace(reach.on_call)
    try:
        runpy.run_path(str(Path(script).resolve()), run_name="__main__")
    except Exception as error:
        trace = error.__traceback__
        while trace and relative(trace.tb_frame.f_code.co_filename) != script:
            trace = trace.tb_next
        traceback.print_exception(type(error), error, trace)
        sys.exit(1)
    finally:
        reach.write(notes)


if __name__ == "__main__":
    main(*sys.argv[1:])
