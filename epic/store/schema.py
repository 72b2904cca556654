"""The layouts of the two databases. Never change a released migration: append another."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass

from epic.store import run_format_2

Step = str | Callable[[sqlite3.Connection], None]
"""An SQL statement, or a function that changes the database without committing."""


@dataclass(frozen=True, slots=True)
class Schema:
    """One kind of database, and the migrations that build it. Its version is their number."""

    name: str
    application_id: int
    """SQLite's application id, which tells this kind of file from any other database."""
    migrations: tuple[tuple[Step, ...], ...]
    """The steps that lead from each version to the next, starting from an empty file."""
    remedy: str
    """What to do about a file that cannot be read."""

    @property
    def version(self) -> int:
        return len(self.migrations)


_RUN_1 = (
    """CREATE TABLE records (
        id INTEGER PRIMARY KEY, kind TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL,
        UNIQUE (kind, key))""",
    "CREATE INDEX records_in_order ON records (kind, id)",
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID",
    """CREATE TABLE individuals (
        scope TEXT NOT NULL, number INTEGER NOT NULL, generation INTEGER NOT NULL, parents TEXT NOT NULL,
        operator TEXT NOT NULL, prompt TEXT NOT NULL, objectives TEXT NOT NULL, evidence TEXT NOT NULL,
        PRIMARY KEY (scope, number))""",
    """CREATE TABLE calls (
        id INTEGER PRIMARY KEY, scope TEXT NOT NULL, position INTEGER NOT NULL, purpose TEXT NOT NULL,
        key TEXT NOT NULL, request TEXT NOT NULL, reply TEXT, bill TEXT, error TEXT,
        UNIQUE (scope, position))""",
    "CREATE INDEX calls_by_key ON calls (key)",
    """CREATE TABLE charges (
        id INTEGER PRIMARY KEY, scope TEXT NOT NULL, position INTEGER NOT NULL, cost TEXT NOT NULL,
        state TEXT NOT NULL)""",
)

_CACHE_1 = ("CREATE TABLE replies (key TEXT PRIMARY KEY, reply TEXT NOT NULL)",)
# Format 1 could hold an empty reply, which would then be served for ever.
_CACHE_2 = (
    """DELETE FROM replies WHERE CASE WHEN json_valid(reply) THEN NOT EXISTS (
        SELECT 1 FROM json_each(reply, '$.samples')
        WHERE trim(json_extract(value, '$.text'), char(9, 10, 13, 32)) != '') END""",
)

RUN = Schema(
    "run",
    int.from_bytes(b"EPRN"),
    (_RUN_1, (run_format_2.migrate,)),
    "Restore it from a copy, or start again in another folder: cached replies are not paid for twice.",
)
CACHE = Schema("reply cache", int.from_bytes(b"EPCA"), (_CACHE_1, _CACHE_2), "Delete it to start a new one.")
