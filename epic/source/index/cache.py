"""A project's entries between runs: one SQLite file under EPIC_HOME, a row for each source file.

Each row is checked against its file before use, so processes may write in any order. A cache that cannot be
read or written costs only time.
"""

import hashlib
import json
import os
import sqlite3
import sys
import zlib
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path

from epic.core.errors import InputError
from epic.core.home import home
from epic.core.notices import warn_once
from epic.source.index.entries import Entry, Part

VERSION = 1
_BUSY_SECONDS = 10
_TABLE = "CREATE TABLE IF NOT EXISTS files (path TEXT PRIMARY KEY, stamp, digest, parts, terms, phrases, crc)"


def load(project: Path) -> dict[str, Entry]:
    try:
        file = _file(project)
    except InputError:
        return {}
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=rw", _BUSY_SECONDS, uri=True)) as database:
            rows = database.execute("SELECT * FROM files").fetchall()
        return {
            path: Entry(stamp, digest, list(map(Part._make, json.loads(parts))), terms, phrases)
            for path, stamp, digest, parts, terms, phrases, crc in rows
            if crc == _checksum(parts, terms, phrases)
        }
    except (sqlite3.Error, TypeError) as error:
        if not isinstance(error, sqlite3.OperationalError):  # Damaged, not merely absent or busy.
            with suppress(OSError):
                file.unlink()
        return {}


def save(project: Path, old: Mapping[str, Entry], new: Mapping[str, Entry]) -> None:
    gone = [(path,) for path in old if path not in new]
    changed = [_row(path, entry) for path, entry in new.items() if entry != old.get(path)]
    if not gone and not changed:
        return
    try:
        with closing(sqlite3.connect(_file(project), _BUSY_SECONDS)) as database, database:
            database.execute("BEGIN IMMEDIATE")
            database.execute(_TABLE)
            database.executemany("DELETE FROM files WHERE path = ?", gone)
            database.executemany("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?)", changed)
    except (sqlite3.Error, InputError) as error:
        warn_once(f"The index could not be saved under EPIC_HOME, so the next search is slower: {error}")


def _file(project: Path) -> Path:
    """Python's version counts, since it decides which files parse."""
    key = hashlib.sha256(os.fsencode(project)).hexdigest()[:24]
    return home("index").resolve() / f"{key}-v{VERSION}-py3.{sys.version_info.minor}.sqlite"


def _row(path: str, entry: Entry) -> tuple[object, ...]:
    content = json.dumps(entry.parts).encode(), entry.terms, entry.phrases
    return path, entry.stamp, entry.digest, *content, _checksum(*content)


def _checksum(parts: bytes, terms: bytes, phrases: bytes) -> int:
    return zlib.crc32(phrases, zlib.crc32(terms, zlib.crc32(parts)))
