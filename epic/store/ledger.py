"""The ledger, in a run's database."""

import json
from collections.abc import Iterator
from typing import Any, cast

from epic.core.calls import Reply
from epic.core.ledger import Call, Charge, Cost
from epic.store.codec import dump_json, dump_value, load_cost, load_reply, load_request
from epic.store.database import Database, Row

_CALL = "scope, position, purpose, key, request, reply, bill, error"


def _load_call(row: Row) -> Call:
    scope, position, purpose, key, request, reply, bill, error = row
    return Call(
        scope,
        position,
        purpose,
        key,
        load_request(request),
        None if reply is None else load_reply(reply),
        None if bill is None else load_cost(bill),
        "" if error is None else json.loads(error),
    )


class RunLedger:
    """See `epic.core.ledger.Ledger` for what each method promises."""

    def __init__(self, database: Database, prefix: str = "") -> None:
        """With a `prefix`, the ledger holds only the scopes and facts whose names start with it."""
        self._db = database
        self._prefix = prefix
        # Without a prefix, leave `scope` out of the query. SQLite would use its index, and then have to sort.
        self._mine = "scope >= ? AND scope < ? AND" if prefix else ""
        self._bounds = (prefix, f"{prefix[:-1]}{chr(ord(prefix[-1]) + 1)}") if prefix else ()

    def call(self, scope: str, position: int) -> Call | None:
        sql = f"SELECT {_CALL} FROM calls WHERE scope = ? AND position = ?"
        row = self._db.one(sql, self._prefix + scope, position)
        return None if row is None else self._db.decode(_load_call, (scope, *row[1:]))

    def reply(self, key: str) -> Reply | None:
        sql = "SELECT reply FROM calls WHERE key = ? AND reply IS NOT NULL AND error IS NULL LIMIT 1"
        row = self._db.one(sql, key)
        return None if row is None else self._db.decode(load_reply, *row)

    def calls(self) -> Iterator[Call]:
        sql = f"SELECT id, {_CALL} FROM calls WHERE {self._mine} id > ? ORDER BY id"
        for _, scope, *rest in self._db.stream(sql, *self._bounds):
            yield self._db.decode(_load_call, (scope.removeprefix(self._prefix), *rest))

    def charges(self) -> Iterator[Charge]:
        sql = f"SELECT id, scope, position, cost, state FROM charges WHERE {self._mine} id > ? ORDER BY id"
        for _, scope, position, cost, state in self._db.stream(sql, *self._bounds):
            yield Charge(scope.removeprefix(self._prefix), position, self._db.decode(load_cost, cost), state)

    def record(self, call: Call) -> None:
        self._db.write(
            f"INSERT INTO calls ({_CALL}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            self._prefix + call.scope,
            call.position,
            call.purpose,
            call.key,
            dump_value(call.request),
            None if call.reply is None else dump_value(call.reply),
            None if call.bill is None else dump_value(call.bill),
            dump_json(call.error) if call.error else None,
        )

    def reserve(self, scope: str, position: int, bound: Cost) -> int:
        sql = "INSERT INTO charges (scope, position, cost, state) VALUES (?, ?, ?, 'open')"
        return cast(int, self._db.write(sql, self._prefix + scope, position, dump_value(bound)).lastrowid)

    def settle(self, charge: int, cost: Cost, call: Call) -> None:
        with self._db.transaction():
            self._db.write(
                "UPDATE charges SET cost = ?, state = 'settled' WHERE id = ?", dump_value(cost), charge
            )
            self.record(call)

    def abandon(self, charge: int, *, billed: bool) -> None:
        if billed:
            self._db.write("UPDATE charges SET state = 'lost' WHERE id = ? AND state = 'open'", charge)
        else:
            self._db.write("DELETE FROM charges WHERE id = ?", charge)

    def sync(self) -> None:
        self._db.sync()

    def fact(self, name: str) -> Any | None:
        row = self._db.one("SELECT value FROM facts WHERE name = ?", self._prefix + name)
        return None if row is None else self._db.decode(json.loads, *row)

    def establish(self, name: str, value: Any) -> Any:
        text = dump_json(value)
        added = self._db.write(
            "INSERT OR IGNORE INTO facts VALUES (?, ?)", self._prefix + name, text
        ).rowcount
        return json.loads(text) if added else self.fact(name)
