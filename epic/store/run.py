"""Everything that a run records, in one SQLite file in its folder."""

import copy
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar, cast

from epic.core.errors import InputError
from epic.core.ledger import Ledger
from epic.core.prompt import Prompt
from epic.core.redaction import Redacted
from epic.store.codec import dump_json, dump_value, load_prompt
from epic.store.database import Database, Row, write_error
from epic.store.folder import sole_writer, write_atomically
from epic.store.ledger import RunLedger
from epic.store.schema import RUN

T = TypeVar("T")
FILE_NAME = "run.sqlite"
_ADD_RECORD = "INSERT INTO records (kind, key, value) VALUES (?, ?, ?) ON CONFLICT (kind, key) DO"


@dataclass(frozen=True, slots=True)
class IndividualRecord:
    number: int
    generation: int
    parents: tuple[int, ...]
    operator: str
    prompt: Prompt
    objectives: tuple[float, ...]
    evidence: Mapping[str, Any]

    @property
    def fitness(self) -> float:
        return self.objectives[0]


class RunStore:
    """Get one from `start` or `open`. Safe to use from many threads."""

    def __init__(self, folder: Path, identity: Mapping[str, Any] | None, *, read_only: bool) -> None:
        self.folder = folder
        self._prefix = ""
        with ExitStack() as resources:
            if not read_only:
                resources.enter_context(sole_writer(folder))
            self._db = Database(folder / FILE_NAME, RUN, read_only=read_only)
            resources.callback(self._db.close)
            if not read_only:
                resources.callback(self._db.fold_log)
            self.ledger: Ledger = RunLedger(self._db)
            self.identity = self._identify(identity)
            self._resources = resources.pop_all()

    @classmethod
    def start(cls, folder: str | os.PathLike[str], identity: Mapping[str, Any]) -> Self:
        """Create the run, or reopen it if `identity`, all that affects its results, is the same."""
        path = Path(folder)
        try:
            path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise write_error(path, error) from error
        return cls(path, json.loads(dump_json(dict(identity))), read_only=False)

    @classmethod
    def open(cls, folder: str | os.PathLike[str], *, read_only: bool = False) -> Self:
        path = Path(folder)
        if not os.path.isfile(path / FILE_NAME):  # noqa: PTH113 (Path.is_file raises if access is denied)
            raise InputError(f"{path} is not a run: found no {FILE_NAME} in it. Name a folder made by --out.")
        return cls(path, None, read_only=read_only)

    def within(self, name: str) -> Self:
        """A part of the run with its own records, calls and individuals. Known replies are common to all."""
        part = copy.copy(self)
        part._prefix = f"{self._prefix}{name}/"
        part._resources = ExitStack()
        part.ledger = RunLedger(self._db, part._prefix)
        return part

    @property
    def read_only(self) -> bool:
        return self._db.read_only

    def put(self, kind: str, key: str, value: Any) -> None:
        """Add or replace a record."""
        sql = f"{_ADD_RECORD} UPDATE SET value = excluded.value"
        self._db.write(sql, self._prefix + kind, key, dump_json(value))

    def put_many(self, kind: str, pairs: Iterable[tuple[str, Any]]) -> None:
        """Add or replace all of the records, or none."""
        with self._db.transaction():
            for key, value in pairs:
                self.put(kind, key, value)

    def get(self, kind: str, key: str) -> Any | None:
        row = self._find(kind, key)
        return None if row is None else self._db.decode(json.loads, *row)

    def opening(self, key: str) -> Any:
        """A record that a job writes before its first call."""
        if (record := self.get("run", key)) is None:
            raise self._never_began()
        return record

    def keys(self, kind: str) -> list[str]:
        sql = "SELECT id, key FROM records WHERE kind = ? AND id > ? ORDER BY id"
        return [key for _, key in self._db.stream(sql, self._prefix + kind)]

    def items(self, kind: str) -> Iterator[tuple[str, Any]]:
        """In order of first insertion."""
        sql = "SELECT id, key, value FROM records WHERE kind = ? AND id > ? ORDER BY id"
        for _, key, value in self._db.stream(sql, self._prefix + kind):
            yield key, self._db.decode(json.loads, value)

    def memo(self, kind: str, key: str, compute: Callable[[], T]) -> T:
        """The recorded value, computed if need be.

        It is always the value as read back (tuples become lists), and of two racing threads the first's,
        so that a run sees just what its replay will.
        """
        if (row := self._find(kind, key)) is not None:
            return cast(T, self._db.decode(json.loads, *row))
        if self.read_only:
            raise InputError(
                f"The run in {self.folder} has no record of {kind} {_brief(key)}. "
                "If it is unfinished, use `epic resume`; if not, use the release of EPiC that made it."
            )
        text = dump_json(compute())
        added = self._db.write(f"{_ADD_RECORD} NOTHING", self._prefix + kind, key, text).rowcount
        return cast(T, json.loads(text) if added else self.get(kind, key))

    def add_individuals(self, scope: str, rows: Iterable[IndividualRecord]) -> None:
        """Add those whose numbers are new. A replay may repeat recorded ones on a read-only store."""
        scope = self._prefix + scope
        if self.read_only:
            known = "SELECT 1 FROM individuals WHERE scope = ? AND number = ?"
            rows = [row for row in rows if not self._db.one(known, scope, row.number)]
        if values := [(scope, *_dump_individual(row)) for row in rows]:
            self._db.write_many("INSERT OR IGNORE INTO individuals VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)

    def individuals(self, scope: str) -> list[IndividualRecord]:
        """In order of number."""
        rows = self._db.stream(
            "SELECT number, generation, parents, operator, prompt, objectives, evidence"
            " FROM individuals WHERE scope = ? AND number > ? ORDER BY number",
            self._prefix + scope,
        )
        return [self._db.decode(_load_individual, row) for row in rows]

    def write_file(self, name: str, contents: Iterable[str] | bytes) -> None:
        """Replace a file in the run's folder, all at once."""
        self._db.require_writable()
        if Path(name).name != name or name.startswith(FILE_NAME):
            raise ValueError(f"{name!r} cannot name a file in a run's folder")
        write_atomically(self.folder / name, contents)

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _never_began(self) -> InputError:
        return InputError(f"The run in {self.folder} stopped before it began. Give its command again.")

    def _find(self, kind: str, key: str) -> Row | None:
        return self._db.one("SELECT value FROM records WHERE kind = ? AND key = ?", self._prefix + kind, key)

    def _identify(self, wanted: Mapping[str, Any] | None) -> dict[str, Any]:
        recorded: dict[str, Any] | None = (
            self.ledger.fact("identity") if wanted is None else self.ledger.establish("identity", wanted)
        )
        if recorded is None:
            raise self._never_began()
        if wanted is not None and (differences := list(_differences(recorded, wanted))):
            raise InputError(
                f"{self.folder} holds a run with other settings or data:\n{''.join(differences)}"
                "Choose another folder with --out, or continue that run with `epic resume`."
            )
        return recorded


def _differences(recorded: Mapping[str, Any], wanted: Mapping[str, Any]) -> Iterator[str]:
    if recorded.get("test"):  # The first release stored a command's secrets.
        recorded = {**recorded, "test": Redacted(recorded["test"])}
    for name in sorted(recorded.keys() | wanted.keys()):
        if name not in recorded or name not in wanted or recorded[name] != wanted[name]:
            was, now = (_brief(side[name]) if name in side else "not set" for side in (recorded, wanted))
            yield f"  {name}: was {was}, now {now}\n"


def _brief(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else f"{text[:50]}...{text[-27:]}"


def _dump_individual(row: IndividualRecord) -> Row:
    return (
        row.number,
        row.generation,
        dump_json(row.parents),
        row.operator,
        dump_value(row.prompt),
        dump_json([float(objective) for objective in row.objectives]),
        dump_json(dict(row.evidence)),
    )


def _load_individual(row: Row) -> IndividualRecord:
    number, generation, parents, operator, prompt, objectives, evidence = row
    return IndividualRecord(
        number,
        generation,
        tuple(json.loads(parents)),
        operator,
        load_prompt(prompt),
        tuple(json.loads(objectives)),
        json.loads(evidence),
    )
