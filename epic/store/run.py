"""Everything that a run records, in one SQLite file in its folder."""

import copy
import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar, cast

from epic.core.errors import InputError
from epic.core.ledger import Ledger
from epic.core.prompt import Prompt
from epic.store import restart
from epic.store.codec import dump_json, dump_value, load_prompt
from epic.store.database import Database, Row, write_error
from epic.store.folder import sole_writer, write_atomically
from epic.store.ledger import RunLedger
from epic.store.schema import RUN
from epic.store.versions import SEARCH_VERSION

T = TypeVar("T")
FILE_NAME = "run.sqlite"
_ADD_RECORD = "INSERT INTO records (kind, key, value) VALUES (?, ?, ?) ON CONFLICT (kind, key) DO"


@dataclass(frozen=True, slots=True)
class IndividualRecord:
    """A scored prompt with its lineage, as a run stores it. The first objective is its fitness."""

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
    """A run's records, calls and individuals. Get one from `start` or `open`. Threads may share it.

    A record is a JSON value under a `kind` and a `key`, such as kind "result" and a task's id.
    """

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
        """Create the run in `folder`, or reopen it to write.

        Args:
            folder: The run's folder, which is created if need be.
            identity: All that affects the run's results.

        Raises:
            InputError: The folder holds a run of this search version with another identity. Another
                version computes identities differently, so the caller has to compare such a run.
        """
        path = Path(folder)
        try:
            path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise write_error(path, error) from error
        return cls(path, json.loads(dump_json(dict(identity))), read_only=False)

    @classmethod
    def open(cls, folder: str | os.PathLike[str], *, read_only: bool = False) -> Self:
        """Open the run in `folder`, or raise InputError if there is none.

        With `read_only` it takes no lock and changes nothing on disk, so another process may be writing.
        """
        path = Path(folder)
        if not os.path.isfile(path / FILE_NAME):  # noqa: PTH113 (Path.is_file raises if access is denied)
            raise InputError(f"{path} is not a run: found no {FILE_NAME} in it. Name a folder made by --out.")
        return cls(path, None, read_only=read_only)

    def within(self, name: str) -> Self:
        """Return a view of the part called `name`, such as one cell of a study.

        A part has its own records, calls and individuals. A reply that any part has answers the requests of
        all.
        """
        part = copy.copy(self)
        part._prefix = f"{self._prefix}{name}/"
        part._resources = ExitStack()
        part.ledger = RunLedger(self._db, part._prefix)
        return part

    @property
    def read_only(self) -> bool:
        return self._db.read_only

    @property
    def search_versions(self) -> list[int]:
        """The versions of the search that have worked on the run, oldest first."""
        return cast(list[int], RunLedger(self._db).fact("search versions"))

    @property
    def one_version(self) -> bool:
        """Whether today's search did all of the run's work, so that a replay can check it."""
        return self.search_versions == [SEARCH_VERSION]

    @property
    def outdated(self) -> bool:
        """Whether another version worked on the run last, so that today's must restart to go on."""
        return self.search_versions[-1] != SEARCH_VERSION

    def shown_settings(self) -> dict[str, Any]:
        """The settings that the latest work was done with. Today's release may not accept all of them."""
        return self.get("run", "original settings") or self.get("run", "settings") or {}

    def parts(self) -> list[str]:
        """The names for which `within` has records or calls."""
        sql = (
            "SELECT json_group_array(DISTINCT substr(name, 1, instr(name, '/') - 1)) FROM"
            " (SELECT kind AS name FROM records UNION SELECT scope FROM calls) WHERE instr(name, '/')"
        )
        return cast(list[str], json.loads(cast(Row, self._db.one(sql))[0]))

    @contextmanager
    def restarting(self, identity: Mapping[str, Any]) -> Iterator[None]:
        """Hand an outdated run over to today's search, in one transaction with the block.

        The block calls `set_aside` for the unfinished work. `identity` is the run's identity from now on.
        """
        with self._db.transaction():
            yield
            restart.hand_over(self._db, self.search_versions)
            self.identity = self.ledger.establish("identity", dict(identity))

    def set_aside(self, items: Collection[str] | None = None) -> None:
        """Rename another version's work, so that today's search starts afresh under the usual names.

        Nothing is deleted. The replies still answer equal requests, and the charges still count.

        Args:
            items: The unfinished items. None sets aside everything in this part of the run, its plan too.
        """
        version = self.search_versions[-1]
        with self._db.transaction():
            if items is None:
                restart.set_part_aside(self._db, version, self._prefix)
            else:
                restart.set_items_aside(self._db, version, self._prefix, items)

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
        """Return a record's value, or None if there is no such record."""
        row = self._find(kind, key)
        return None if row is None else self._db.decode(json.loads, *row)

    def opening(self, key: str) -> Any:
        """Return the record of kind "run" with this key, which a job writes before its first call.

        Raises InputError if the run stopped before that.
        """
        record = self.get("run", key)
        if record is None:
            raise self._never_began()
        return record

    def keys(self, kind: str) -> list[str]:
        """Return the keys of this kind's records, in the order in which they were first added."""
        sql = "SELECT id, key FROM records WHERE kind = ? AND id > ? ORDER BY id"
        return [key for _, key in self._db.stream(sql, self._prefix + kind)]

    def items(self, kind: str) -> Iterator[tuple[str, Any]]:
        """Yield the key and value of this kind's records, in the order in which they were first added."""
        sql = "SELECT id, key, value FROM records WHERE kind = ? AND id > ? ORDER BY id"
        for _, key, value in self._db.stream(sql, self._prefix + kind):
            yield key, self._db.decode(json.loads, value)

    def memo(self, kind: str, key: str, compute: Callable[[], T]) -> T:
        """Return a record's value. If there is none, call `compute` and record its result first.

        The value is always returned as it reads back, so tuples become lists, and if two threads compute it
        both get the first one's. A run thus sees exactly what its replay will. A read-only store raises
        InputError instead of computing.
        """
        row = self._find(kind, key)
        if row is not None:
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
        """Add the individuals of the search called `scope`, skipping the numbers that it already has.

        So a replay may add the recorded ones again, even to a read-only store.
        """
        scope = self._prefix + scope
        if self.read_only:
            known = "SELECT 1 FROM individuals WHERE scope = ? AND number = ?"
            rows = [row for row in rows if not self._db.one(known, scope, row.number)]
        values = [(scope, *_dump_individual(row)) for row in rows]
        if values:
            self._db.write_many("INSERT OR IGNORE INTO individuals VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)

    def individuals(self, scope: str) -> list[IndividualRecord]:
        """Return the individuals of the search called `scope`, in the order of their numbers."""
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
        """Close the database and release the folder's lock."""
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
        if wanted is not None:
            with self._db.transaction():
                self.ledger.establish("search versions", [SEARCH_VERSION])
                self.ledger.establish("identity", wanted)
        recorded: dict[str, Any] | None = self.ledger.fact("identity")
        if recorded is None:
            raise self._never_began()
        if wanted is not None and self.one_version and recorded != wanted:
            names = sorted(recorded.keys() | wanted.keys())
            pairs = {name: (recorded.get(name, ...), wanted.get(name, ...)) for name in names}
            raise another_run(self.folder, {name: pair for name, pair in pairs.items() if pair[0] != pair[1]})
        return recorded


def another_run(folder: Path, differences: Mapping[str, tuple[Any, Any]]) -> InputError:
    """The error for a command that does not match the run in its folder.

    `differences` has the recorded value and the command's value of each name, with `...` for one not set.
    """
    lines = (f"  {name}: was {_brief(was)}, now {_brief(now)}\n" for name, (was, now) in differences.items())
    return InputError(
        f"{folder} holds a run with other settings or data:\n{''.join(lines)}"
        "Choose another folder with --out, or continue that run with `epic resume`."
    )


def _brief(value: object) -> str:
    text = "not set" if value is ... else json.dumps(value, ensure_ascii=False)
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
