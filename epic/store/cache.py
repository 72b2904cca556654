"""Replies that every run and process on this machine shares."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from epic.core.calls import Reply
from epic.core.errors import EpicError, InputError
from epic.core.home import home
from epic.core.notices import warn_once
from epic.store.codec import dump_value, load_reply
from epic.store.database import Database
from epic.store.schema import CACHE


class ReplyCache:
    """Replies by `call_key`, in the file at `path`, or in the one under EPiC's home.

    A cache only saves money. So after any fault it warns once, and from then on acts as if it were empty.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self._db: Database | None = None
        self._usable = True
        with self._tolerant():
            file = home() / "replies.sqlite" if path is None else Path(path)
            file.parent.mkdir(parents=True, exist_ok=True)
            self._db = Database(file, CACHE)

    def get(self, key: str) -> Reply | None:
        """Return the reply for this key, or None."""
        with self._tolerant():
            if self._db and self._usable:
                return _read(self._db, key)
        return None

    def put(self, key: str, reply: Reply) -> Reply:
        """Store the reply, unless another process stored one first. Return the one that is kept."""
        with self._tolerant():
            if self._db and self._usable:
                added = self._db.write("INSERT OR IGNORE INTO replies VALUES (?, ?)", key, dump_value(reply))
                return reply if added.rowcount else _read(self._db, key) or reply
        return reply

    def close(self) -> None:
        self._usable = False
        if self._db:
            self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @contextmanager
    def _tolerant(self) -> Iterator[None]:
        try:
            yield
        except (EpicError, OSError) as error:
            self._usable = False
            warn_once(f"Going on without the reply cache. {error}")


def _read(db: Database, key: str) -> Reply | None:
    row = db.one("SELECT reply FROM replies WHERE key = ?", key)
    if row is None:
        return None
    try:
        return db.decode(load_reply, *row)
    except InputError:
        warn_once(f"Dropped a damaged reply from {db.path}. The model will be asked again.")
        db.write("DELETE FROM replies WHERE key = ? AND reply = ?", key, *row)
        return None
