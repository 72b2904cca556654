"""One bug's private copy of its project: its index, its tests and its sandbox."""

import json
import re
import sysconfig
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from epic.core.suites import Baseline
from epic.repair.codebase import FolderCodebase
from epic.sandbox.project.protected import is_protected
from epic.sandbox.project.regressions import Comparison
from epic.sandbox.project.runner import ProjectRunner
from epic.sandbox.project.scripts import ScriptRun
from epic.source.index import ranking, tools
from epic.source.index.files import is_aside, is_test
from epic.source.index.project import Index
from epic.source.locations import Location

Files = Mapping[str, bytes]
NO_TESTS = Baseline((), ())
_SCRIPT_SECONDS, _EXPLORING_SECONDS = 10.0, 120.0
_RANKED, _MATCHES, _MODULES = 60, 3, 12
_TOOLS = {"class": tools.search_class, "function": tools.search_function, "string": tools.search_string}


@dataclass(frozen=True)
class RepoEnvironment:
    runner: ProjectRunner
    baseline: Baseline
    index: Index
    """Of the code with the bug."""
    room: threading.Semaphore
    """More test suites at once than cores would run into their time limits."""
    timeout: float | None = None
    fault: Files = field(default_factory=dict)
    """What puts the bug into the runner's copy, if that is healthy."""
    hidden: Sequence[str] = ()
    """The tests that will judge the result."""

    def overview(self) -> tuple[int, int]:
        files = sum(not is_test(path) and not is_protected(path, NO_TESTS) for path in self.index.paths)
        return files, len(set(self.baseline.passing).difference(self.hidden))

    def rank(self, text: str, called: Sequence[tuple[str, int]]) -> tuple[list[str], list[Location]]:
        ran = [
            (path, part)
            for path, line in called
            if self._may_change(path)
            for part in self.index.entries[path].parts
            if part.kind == "function" and part.first == line
        ]
        covered = [ranking.RankedPlace(path, *part[1:], 1 / len(ran), ()) for path, part in ran]
        found = ranking.rank(self.index, text, top=_RANKED, covered=covered)
        places = [Location(p.path, p.name, p.first, p.last, p.lines) for p in found.functions]
        return list(filter(self._may_change, found.files)), [p for p in places if self._may_change(p.path)]

    def search(self, kind: str, text: str) -> list[Location]:
        found = [match for match in _TOOLS[kind](self.index, text) if self._may_change(match.path)]
        return [Location(m.path, m.name, m.first, m.last, m.lines) for m in found[:_MATCHES]]

    def public_names(self) -> dict[str, list[str]]:
        """The functions and classes of each Python file that users may import, nearest the top first."""
        paths = (path for path in self.index.paths if path.endswith(".py") and not is_aside(path))
        ordered = sorted(
            filter(self._may_change, paths), key=lambda p: (p.count("/"), "__init__" not in p, p)
        )
        return {
            path: [
                part.name for part in self.index.entries[path].parts if re.fullmatch(r"[^\W_]\w*", part.name)
            ]
            for path in ordered[:_MODULES]
        }

    def contents(self, path: str) -> bytes | None:
        return (self.index.root / path).read_bytes() if self._may_change(path) else None

    def mentions(self, pattern: str, besides: Sequence[str]) -> bool:
        """Whether a regular expression matches any source file but these."""
        return FolderCodebase(self.index.root, NO_TESTS).mentions(pattern, besides)

    def run(self, script: str, patch: Files) -> ScriptRun:
        # A script must not be able to run or print the tests that will judge the result.
        tests = (path for path in self.runner.files if self.hidden and is_test(path) and path.endswith(".py"))
        files = {**dict.fromkeys(tests, b""), **self.fault, **patch}
        run = partial(
            self.runner.run_script, script, files, self.timeout or _SCRIPT_SECONDS, history=not self.fault
        )
        with self.room:
            first = run(traced=not patch)
            if patch or first.status is not None:
                return first
            # Patches run untraced, so a script that only tracing makes slow would seem fixed by any.
            return replace(run(traced=False), files=first.files, called=first.called)

    def test(self, patch: Files) -> Comparison:
        with self.room:
            return self.runner.compare(self.fault, {**self.fault, **patch}, self.hidden)

    def explore(self, job: Mapping[str, Any]) -> dict[str, Any]:
        """An interpreter with no CrossHair of its own may borrow EPiC's."""
        packages = sysconfig.get_path("platlib")
        script = f"from _epic_agent.differences import main\nmain({dict(job)!r}, {packages!r})"
        with self.room:
            run = self.runner.run_script(script, self.fault, _EXPLORING_SECONDS, readable=[packages])
        try:
            found = json.loads(run.output.rpartition("\n")[2])
            return {"inputs": list(map(str, found["inputs"])), "problem": str(found["problem"])}
        except (ValueError, KeyError, TypeError):
            problem = "it did not finish" if run.status is None else run.output.rpartition("\n")[2][:300]
            return {"inputs": [], "problem": problem or "it gave no answer"}

    def _may_change(self, path: str) -> bool:
        return path in self.index.entries and not is_test(path) and not is_protected(path, self.baseline)


def without(index: Index, folders: Sequence[str]) -> Index:
    kept = {path: entry for path, entry in index.entries.items() if not path.startswith(tuple(folders))}
    return Index(Path(index.root), kept)
