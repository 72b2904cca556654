"""Moves another search version's unfinished work out of the way, so that today's search can start again.

Nothing is deleted. The work's scopes and record kinds get a prefix, which frees their usual names.
"""

from collections.abc import Collection

from epic.core.ledger import DISCARDED, SET_ASIDE, set_aside_mark
from epic.store.codec import dump_json
from epic.store.database import Database
from epic.store.versions import SEARCH_VERSION

_INPUT_KINDS = ("run", "problem", "bug", "issue", "healthy file")
"""The kinds of record that hold what a run read, and not what a search did."""
_WHOLE_RUN_KEYS = ("versions", "seconds", "adaptations", "original defaults")
"""The records of kind "run" that outlast a restart of all the items."""
_SCOPED_TABLES = ("calls", "charges", "individuals")


def set_part_aside(database: Database, version: int, prefix: str) -> None:
    """Mark as `version`'s all the work and records whose names start with `prefix`."""
    for table in _SCOPED_TABLES:
        _mark(database, version, table, "scope", "substr(scope, 1, length(?2)) = ?2", prefix)
    in_part = f"substr(kind, 1, length(?2)) = ?2 AND NOT (kind = 'run' AND key IN {_WHOLE_RUN_KEYS})"
    _mark(database, version, "records", "kind", in_part, prefix)


def set_items_aside(database: Database, version: int, prefix: str, items: Collection[str]) -> None:
    """Mark as `version`'s the work on these items, in the part of the run that `prefix` names.

    Records that are keyed by a checksum, such as verdicts, stay in use: they are true of any search.
    """
    scopes = dump_json([prefix + item + ending for item in items for ending in ("", f" {DISCARDED}")])
    for table in _SCOPED_TABLES:
        _mark(database, version, table, "scope", "scope IN (SELECT value FROM json_each(?2))", scopes)
    of_an_item = (
        f"substr(kind, 1, length(?2)) = ?2 AND substr(kind, length(?2) + 1) NOT IN {_INPUT_KINDS}"
        " AND key IN (SELECT value FROM json_each(?3))"
    )
    _mark(database, version, "records", "kind", of_an_item, prefix, dump_json(list(items)))


def hand_over(database: Database, versions: list[int]) -> None:
    """Add today's version to the run's `versions`, and set aside the last one's identity and settings."""
    _mark(database, versions[-1], "facts", "name", "name = 'identity'")
    _mark(database, versions[-1], "records", "kind", "kind = 'run' AND key = 'original settings'")
    # Today's version may count a prompt's tokens differently, or need other traits of a model.
    database.write("DELETE FROM facts WHERE '/' || name GLOB '*/model' OR '/' || name GLOB '*/count *'")
    sql = "UPDATE facts SET value = ? WHERE name = 'search versions'"
    database.write(sql, dump_json([*versions, SEARCH_VERSION]))


def _mark(database: Database, version: int, table: str, column: str, condition: str, *values: str) -> None:
    """Prefix the column in each unmarked row that meets the condition, whose parameters count from ?2."""
    unmarked = f"instr({column}, '{SET_ASIDE}') != 1"
    sql = f"UPDATE {table} SET {column} = ?1 || {column} WHERE {condition} AND {unmarked}"
    database.write(sql, set_aside_mark(version), *values)
