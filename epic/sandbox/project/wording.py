"""Failures as a prompt needs them: short, and the same on every run."""

import re
import textwrap
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path, PurePosixPath

from epic.core.suites import Failure, Frame
from epic.sandbox.details import tidy
from epic.sandbox.project.protected import named_as_test
from epic.sandbox.project.results import Result
from epic.sandbox.project.workspace import Workspace
from epic.source.regions import statement_at
from epic.source.textfile import TextFile

_CHANCE = re.compile(r"(?<=/tmp)[a-z0-9_]{8}\b| id='\d+'|\x1b\[[\d;]*m|\n\s*Use -v+ to .*")
_LONGEST_STATEMENT = 400


class Wording:
    def __init__(self, workspace: Workspace, scratch: Path, *, keeps_locals: bool) -> None:
        self._keeps_locals = keeps_locals
        self._pristine, self._work, self._scratch = workspace.pristine, str(workspace.work), str(scratch)
        self._mirror = str(workspace.mirror)
        self._statement = lru_cache(maxsize=1024)(self._read_statement)

    def text(self, message: str) -> str:
        message = message.replace(self._work + "/", "").replace(self._work, ".")
        message = message.replace(self._scratch, "").replace(self._mirror, "")
        return tidy(re.sub(r"\s*\n\s*", "\n", _CHANCE.sub("", message)).strip(), self._work)

    def failures(self, results: Mapping[str, Result]) -> tuple[Failure, ...]:
        return tuple(
            Failure(
                test,
                self.text(result.message),
                self._assertion(test, result),
                result.frames,
                self.text(result.parameters),
                self.text(result.variables) if self._keeps_locals else "",
            )
            for test, result in results.items()
        )

    def _assertion(self, test: str, result: Result) -> str:
        own = (f for f in result.frames if f.path in test or named_as_test(PurePosixPath(f.path)))
        return self._statement(frame) if (frame := next(own, None)) else ""

    def _read_statement(self, frame: Frame) -> str:
        path = (self._pristine / frame.path).resolve()
        if not path.is_relative_to(self._pristine) or not path.is_file():
            return ""
        text = TextFile.of(path.read_bytes()).text
        first, last = statement_at(text, frame.line) if path.suffix == ".py" else (frame.line, frame.line)
        return textwrap.dedent("\n".join(text.split("\n")[first - 1 : last])).strip()[:_LONGEST_STATEMENT]
