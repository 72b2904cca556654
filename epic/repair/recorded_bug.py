"""A search's access to its bug and its tests. Each answer is recorded."""

import base64
import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace

from epic.core.records import rebuilt
from epic.core.seeds import digest
from epic.core.suites import PatchVerdict, load_failure
from epic.repair.attempts import load_verdict
from epic.repair.codebase import SourceFile
from epic.repair.locating import Suspect
from epic.repair.recording import Record, as_text, recorded
from epic.repair.search import Case
from epic.repair.sites import Site
from epic.repair.validators import PatchValidator
from epic.source.locations import Location
from epic.store.run import RunStore


@dataclass(frozen=True)
class RecordedBug:
    """A `Codebase` too. With no validator, every answer must be on record; with no store, none is kept."""

    store: RunStore | None
    validator: PatchValidator | None
    id: str

    def case(self) -> Case:
        def examine(validator: PatchValidator) -> Record:
            case = validator.case(self.id)
            return asdict(case) | {"sources": {path: as_text(data) for path, data in case.sources.items()}}

        record = self._memo("case", self.id, examine)
        return rebuilt(
            Case,
            record,
            sources={path: base64.b64decode(data) for path, data in record["sources"].items()},
            sites=[Site(**site) for site in record["sites"]],
            failure=load_failure(record["failure"]),
            given=[Location(**place) for place in record["given"]],
            suspects=[Suspect(**suspect) for suspect in record["suspects"]],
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
            return {"contents": as_text(found.contents), "protected": found.protected} if found else {}

        record = self._memo("source", source_key(self.id, path), read)
        return SourceFile(base64.b64decode(record["contents"]), record["protected"]) if record else None

    def find(self, name: str) -> list[Location]:
        def find(validator: PatchValidator) -> Record:
            found = codebase.find(name) if (codebase := validator.codebase(self.id)) else []
            return {"places": list(map(asdict, found))}

        return [Location(**place) for place in self._memo("lookup", digest(self.id, name), find)["places"]]

    def mentions(self, pattern: str, besides: Sequence[str]) -> bool:
        def search(validator: PatchValidator) -> Record:
            codebase = validator.codebase(self.id)
            return {"found": codebase is not None and codebase.mentions(pattern, besides)}

        return bool(self._memo("mention", digest(self.id, pattern, besides), search)["found"])

    def contents(self, path: str) -> bytes:
        """Of a file that the search has read."""
        return self.case().sources.get(path) or (found.contents if (found := self.read(path)) else b"")

    def _memo(self, kind: str, key: str, ask: Callable[[PatchValidator], Record]) -> Record:
        def compute() -> Record:
            assert self.validator  # A replay's store is read-only, and refuses to add a record.
            return ask(self.validator)

        return recorded(self.store, kind, key, compute)


def source_key(bug_id: str, path: str) -> str:
    return digest(bug_id, path)
