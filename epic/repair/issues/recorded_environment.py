"""A search's access to its project. Each answer is recorded, so a replay needs no project or sandbox."""

import base64
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from epic.core.seeds import digest
from epic.core.suites import load_failure
from epic.repair.issues.environment import RepoEnvironment
from epic.repair.recording import as_text, recorded
from epic.repair.sources import Sources, Texts
from epic.sandbox.project.regressions import Comparison
from epic.sandbox.project.scripts import ScriptRun
from epic.source.locations import Location
from epic.store.run import RunStore


@dataclass(frozen=True, slots=True)
class Overview:
    files: int
    """Those that a patch may change."""
    tests: int
    """Those that pass with the bug, and that the search may run."""


class RecordedEnvironment(Sources):
    def __init__(
        self, issue_id: str, store: RunStore | None, environment: Callable[[], RepoEnvironment]
    ) -> None:
        """`environment` is called only for what is not on record."""
        self._id, self._store, self._environment = issue_id, store, environment
        super().__init__(self._contents, self._mentions)

    def overview(self) -> Overview:
        return Overview(*self._recorded("overview", (), lambda w: w.overview()))

    def rank(self, text: str, called: Sequence[tuple[str, int]] = ()) -> tuple[list[str], list[Location]]:
        def compute(environment: RepoEnvironment) -> Any:
            files, places = environment.rank(text, called)
            return files, list(map(asdict, places))

        files, places = self._recorded("ranking", (text, called), compute)
        return files, [Location(**place) for place in places]

    def search(self, kind: str, text: str) -> list[Location]:
        found = self._recorded("matches", (kind, text), lambda w: list(map(asdict, w.search(kind, text))))
        return [Location(**place) for place in found]

    def public_names(self) -> list[tuple[str, list[str]]]:
        return list(self._recorded("names", (), lambda w: list(w.public_names().items())))

    def run_script(self, script: str, files: Texts) -> ScriptRun:
        patch = self.encoded(files)
        return ScriptRun(**self._recorded("script", (script, files), lambda w: asdict(w.run(script, patch))))

    def run_tests(self, files: Texts) -> Comparison:
        patch = self.encoded(files)
        found = self._recorded("tests", files, lambda w: asdict(w.test(patch)))
        return Comparison(
            found["broken"], found["mended"], found["failure"] and load_failure(found["failure"])
        )

    def explore(self, job: Mapping[str, Any]) -> dict[str, Any]:
        """CrossHair's findings for one function in two versions."""
        return dict(self._recorded("differences", job, lambda w: w.explore(job)))

    def _contents(self, path: str) -> bytes | None:
        def compute(environment: RepoEnvironment) -> str | None:
            data = environment.contents(path)
            return None if data is None else as_text(data)

        record = self._recorded("source", path, compute)
        return None if record is None else base64.b64decode(record)

    def _mentions(self, pattern: str, besides: Sequence[str]) -> bool:
        return bool(self._recorded("mention", (pattern, besides), lambda w: w.mentions(pattern, besides)))

    def _recorded(self, kind: str, question: object, compute: Callable[[RepoEnvironment], Any]) -> Any:
        key = digest(self._id, question)
        return recorded(self._store, kind, key, lambda: {"value": compute(self._environment())})["value"]
