"""Records all that a search learns of its bug.

Tests may be flaky and projects change, and a resumed search must see what the first one saw.
"""

import base64
import hashlib
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from epic.core.errors import HarnessError, TaskError
from epic.core.records import rebuilt
from epic.core.seeds import digest
from epic.core.suites import PatchVerdict, load_failure
from epic.repair.attempts import load_verdict
from epic.repair.codebase import SourceFile
from epic.repair.locating import Suspect
from epic.repair.search import Case
from epic.repair.sites import Site
from epic.repair.validators import PatchValidator
from epic.source.locations import Location
from epic.store.run import RunStore

Record = dict[str, Any]


@dataclass(frozen=True)
class RecordedBug:
    """A `Codebase` too. With no validator, every answer must be on record; with no store, none is kept."""

    store: RunStore | None
    validator: PatchValidator | None
    id: str

    def case(self) -> Case:
        def examine(validator: PatchValidator) -> Record:
            case = validator.case(self.id)
            return asdict(case) | {"sources": {path: _text(data) for path, data in case.sources.items()}}

        record = self._memo("case", self.id, examine)
        return rebuilt(
            Case,
            record,
            sources={path: base64.b64decode(data) for path, data in record["sources"].items()},
            sites=[Site(**site) for site in record["sites"]],
            failure=load_failure(record["failure"]),
            given=[Location(**place) for place in record.get("given", ())],
            suspects=[Suspect(**suspect) for suspect in record.get("suspects", ())],
        )

    def check(self, files: Mapping[str, bytes]) -> PatchVerdict:
        def check(validator: PatchValidator) -> Record:
            verdict = validator.check(self.id, files)
            return asdict(replace(verdict, failures=verdict.failures[:1]))

        parts = (part for path in sorted(files) for part in (path, hashlib.sha256(files[path]).hexdigest()))
        return load_verdict(self._memo("verdict", digest(self.id, *parts), check))

    def read(self, path: str) -> SourceFile | None:
        def read(validator: PatchValidator) -> Record:
            found = codebase.read(path) if (codebase := validator.codebase(self.id)) else None
            return {"contents": _text(found.contents), "protected": found.protected} if found else {}

        record = self._memo("source", source_key(self.id, path), read)
        return SourceFile(base64.b64decode(record["contents"]), record["protected"]) if record else None

    def find(self, name: str) -> list[Location]:
        def find(validator: PatchValidator) -> Record:
            found = codebase.find(name) if (codebase := validator.codebase(self.id)) else []
            return {"places": list(map(asdict, found))}

        return [Location(**place) for place in self._memo("lookup", digest(self.id, name), find)["places"]]

    def contents(self, path: str) -> bytes:
        """Of a file that the search has read."""
        return self.case().sources.get(path) or (found.contents if (found := self.read(path)) else b"")

    def _memo(self, kind: str, key: str, ask: Callable[[PatchValidator], Record]) -> Record:
        def answer() -> Record:
            assert self.validator  # A replay's store is read-only, and refuses to add a record.
            try:
                return ask(self.validator)
            except HarnessError:
                raise
            except TaskError as error:
                return {"error": str(error)}

        record = self.store.memo(kind, key, answer) if self.store else answer()
        if "error" in record:
            raise TaskError(record["error"])
        return record


def source_key(bug_id: str, path: str) -> str:
    return digest(bug_id, path)


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()
