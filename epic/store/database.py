"""One SQLite connection that threads share, with migrations and errors that a user can act on."""

import errno
import os
import shutil
import sqlite3
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from epic.core.errors import EpicError, InputError, Paused
from epic.store.schema import Schema

T = TypeVar("T")
Row = tuple[Any, ...]

BUSY_SECONDS = 20.0
PAGE_ROWS = 200
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def disk_full(path: Path, cause: object) -> Paused:
    """Return the pause for a write to `path` that found no room."""
    return Paused("disk", f"Cannot write {path}: {cause}. Free some disk space, then use `epic resume`.")


def write_error(path: Path, error: OSError) -> EpicError:
    """Return the error to raise for a failed write: a pause if the disk is full, or else an InputError."""
    if error.errno in _NO_ROOM:
        return disk_full(path, error.strerror)
    return InputError(f"Cannot write {path}: {error.strerror}. Choose a folder that you can write to.")


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _has_no_room(folder: Path) -> bool:
    try:
        disk = os.statvfs(folder)
    except OSError:
        return False
    return disk.f_bavail == 0 or (disk.f_files > 0 and disk.f_favail == 0)


class Database:
    """An SQLite file of the given schema. Opening it creates or migrates it.

    With `read_only`, a file that needs either is copied first, so that the original never changes. SQLite's
    errors come out as InputError or Paused. With `in_memory`, no file is read or written.
    """

    def __init__(
        self, path: Path, schema: Schema, *, read_only: bool = False, in_memory: bool = False
    ) -> None:
        self.path = path
        self.read_only = read_only
        self._schema = schema
        self._lock = threading.RLock()
        with ExitStack() as self._resources, self._guard():
            if read_only:
                self._open_to_read()
            elif in_memory:
                self._connect(path, "memory")
                self._migrate()
            else:
                self._open_to_write(path)
            self._resources = self._resources.pop_all()

    def one(self, sql: str, *values: object) -> Row | None:
        """Return the first row of a query with these parameters, or None."""
        with self._guard():
            rows: list[Row] = self._connection.execute(sql, values).fetchall()
        return rows[0] if rows else None

    def stream(self, sql: str, *values: object) -> Iterator[Row]:
        """Yield a query's rows a page at a time, so that a slow reader holds no lock and little memory.

        The query must select an integer key first, order by it, and end its conditions with `KEY > ?`.
        `values` are its other parameters.
        """
        last = -(2**63)
        while True:
            with self._guard():
                rows = self._connection.execute(f"{sql} LIMIT {PAGE_ROWS}", (*values, last)).fetchall()
            yield from rows
            if len(rows) < PAGE_ROWS:
                return
            last = rows[-1][0]

    def write(self, sql: str, *values: object) -> sqlite3.Cursor:
        """Run one statement with these parameters. It commits at once, unless a transaction is open."""
        self.require_writable()
        with self._guard():
            return self._connection.execute(sql, values)

    def write_many(self, sql: str, rows: Sequence[Row]) -> None:
        """Run a statement once for each row of parameters, in one transaction."""
        with self.transaction():
            self._connection.executemany(sql, rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit all the writes of the block, or none. Within another transaction, it is part of that one."""
        self.require_writable()
        with self._guard(), ExitStack() as commit:
            if not self._connection.in_transaction:
                commit.enter_context(self._connection)
                self._connection.execute("BEGIN IMMEDIATE")
            yield

    def require_writable(self) -> None:
        """Raise InputError if the database was opened only for reading."""
        if self.read_only:
            raise InputError(f"{self.path} is open only for reading. Use `epic resume` to add to it.")

    def decode(self, read: Callable[..., T], *stored: object) -> T:
        """Return `read(*stored)`, or raise InputError if the stored text is damaged.

        SQLite checks the structure of its pages, but not the text in them.
        """
        try:
            return read(*stored)
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise self._unreadable("holds a damaged record") from error

    def sync(self) -> None:
        """Flush the write-ahead log to disk, so that the writes so far survive a power cut.

        It does not take the connection's lock, so on a slow disk threads flush together instead of in turn.
        """
        try:
            with suppress(FileNotFoundError), Path(f"{self.path}-wal").open("rb", buffering=0) as log:
                os.fsync(log.fileno())
        except OSError as error:
            raise disk_full(self.path, error.strerror) from error

    def fold_log(self) -> None:
        """Merge the write-ahead log into the database, so that it is a single file.

        If a reader or a full disk prevents that, the log stays and nothing is lost.
        """
        with self._lock, suppress(sqlite3.Error):
            self._connection.execute("PRAGMA busy_timeout = 200")
            self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            self._connection.execute("PRAGMA journal_mode = DELETE")

    def close(self) -> None:
        with self._lock:
            self._resources.close()

    def _connect(self, path: Path, mode: str) -> None:
        self._connection = sqlite3.connect(
            f"{path.absolute().as_uri()}?mode={mode}",
            uri=True,
            timeout=BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        self._resources.callback(self._connection.close)
        self._connection.execute("PRAGMA trusted_schema = OFF")

    def _open_to_write(self, path: Path) -> None:
        self._connect(path, "rwc")
        outdated = self._version() < self._schema.version
        self._start_log()
        if outdated:
            self._migrate()

    def _open_to_read(self) -> None:
        try:
            self._connect(self.path, "ro")
            if self._version() == self._schema.version:
                return
        except sqlite3.OperationalError as error:
            if _code(error) not in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_IOERR):
                raise
        # Migrating, and recovering a killed writer's log, both write to the file. So do them in a copy.
        self._resources.close()
        try:
            scratch = Path(self._resources.enter_context(tempfile.TemporaryDirectory(prefix="epic-")))
            for suffix in ("", "-wal", "-journal"):
                part = Path(f"{self.path}{suffix}")
                if part.exists():
                    shutil.copyfile(part, scratch / part.name)
        except OSError as error:
            raise InputError(
                f"Cannot read {self.path}: {error.strerror}. Check its permissions, and the room in TMPDIR."
            ) from error
        self._open_to_write(scratch / self.path.name)

    def _start_log(self) -> None:
        # SQLite does not always wait for other processes when it changes the journal mode.
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                self._connection.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
        self._connection.execute("PRAGMA synchronous = NORMAL")

    def _version(self) -> int:
        [(owner, version, tables)] = self._connection.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchall()
        if owner != self._schema.application_id and (owner or version or tables):
            raise InputError(f"{self.path} is not an EPiC {self._schema.name}. Move it, or use another path.")
        if version > self._schema.version:
            raise InputError(
                f"{self.path} was written by a newer release of EPiC (format {version}; this release reads "
                f"up to {self._schema.version}). Upgrade epic-prompts."
            )
        return int(version)

    def _migrate(self) -> None:
        with self._connection as connection:
            connection.execute("BEGIN IMMEDIATE")
            # Read the version again: another process may have migrated while we waited for the lock.
            for migration in self._schema.migrations[self._version() :]:
                for step in migration:
                    if isinstance(step, str):
                        connection.execute(step)
                    else:
                        self.decode(step, connection)
            connection.execute(f"PRAGMA application_id = {self._schema.application_id}")
            connection.execute(f"PRAGMA user_version = {self._schema.version}")

    @contextmanager
    def _guard(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
                raise  # These are bugs in the caller's SQL, and say nothing about the file.
            except sqlite3.DatabaseError as error:
                raise self._explain(error) from error
            except UnicodeEncodeError as error:
                raise InputError(f"The name {error.object!a} is not valid Unicode. Change it.") from error

    def _explain(self, error: sqlite3.DatabaseError) -> EpicError:
        code = _code(error)
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            return disk_full(self.path, error)
        if code == sqlite3.SQLITE_CANTOPEN and _has_no_room(self.path.parent):
            return disk_full(self.path, "the disk is full")
        if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM):
            return InputError(f"Cannot open {self.path}: {error}. Check its permissions, and its folder's.")
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            return Paused("disk", f"Another program has locked {self.path}. Close it, then try again.")
        return self._unreadable(f"is damaged ({error})")

    def _unreadable(self, fault: str) -> InputError:
        return InputError(f"{self.path} {fault}. {self._schema.remedy}")
