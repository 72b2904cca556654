"""Migrates a run from format 1 to format 2. All that EPiC knows of format 1 is in this file.

Two releases wrote format 1. The second added settings and fields, and its readers supplied them where the
first had left them out. Format 2 has them written out, and records the version of the search.
"""

import json
import sqlite3
from collections.abc import Callable, Iterator
from typing import Any

from epic.core.ledger import set_aside_mark
from epic.core.redaction import Redacted
from epic.store.codec import dump_json

Record = dict[str, Any]

_IMPLIED = {"solve": {}, "repair": {}, "tune": {"method": "halving", "strategy": "cigar"}}
"""What the first release did, for the settings that it lacked."""
_TUNING_SEARCH: dict[str, list[Any]] = {
    "method": ["racing", "halving"],
    "selection": ["items", "weighted"],
    "population_size": [8],
    "generations": [30, 5],
    "mutation_probability": [0.4],
    "mutator": [None],
    "crossover": ["sections"],
    "fitness": ["blend"],
    "margin": [None],
    "without": [[]],
}
_DEFAULTS: dict[str, dict[str, list[Any]]] = {
    "solve": {"method": ["forms", "epic"]},
    "repair": {"strategy": ["explore", "cigar"]},
    "tune": {**_TUNING_SEARCH, "strategy": ["explore", "cigar"]},
}
"""The defaults of format 1's releases, for the settings whose defaults have changed."""
_NO_LONGER_IN_REPORT_REPAIRS = ("at", "location", "mode", "rounds")


def migrate(database: sqlite3.Connection) -> None:
    """Bring the records of a format 1 run up to date, within the caller's transaction."""
    row = database.execute("SELECT value FROM facts WHERE name = 'identity'").fetchone()
    if row is None:  # The file is new.
        return
    identity = json.loads(row[0])
    database.execute("UPDATE facts SET value = ? WHERE name = 'identity'", [dump_json(_public(identity))])
    database.execute("INSERT INTO facts VALUES ('search versions', '[1]')")
    job = identity.get("study of", identity.get("job"))
    if job in _DEFAULTS:
        _migrate_settings(database, job, identity)
    if job == "solve":
        _migrate_tasks(database)
    else:
        _migrate_bugs(database)
    for kind, key, value in _records(database, "run"):
        if key == "plan":
            _put(database, kind, key, _plan(value))
        elif key == "outcome":
            _put(database, kind, key, _tuning_outcome(value))
    if job == "tune":  # A study keeps each cell's tuning as a result.
        _update(database, "result", lambda outcome: outcome and _tuning_outcome(outcome))


def current_result(line: Record) -> Record:
    """Return a line of any release's tasks.jsonl in today's shape, for a folder that has no database."""
    return {"messages": [], "found_by": "unknown"} | line if "completion" in line else _repair_result(line)


def current_summary(summary: Record) -> Record:
    """Return any release's summary.json in today's shape."""
    return _tuning_outcome(summary) if "winner" in summary else summary


def _migrate_settings(database: sqlite3.Connection, job: str, identity: Record) -> None:
    """Keep the settings as they were for display, and write those with which the run can go on."""
    defaults = dict(_DEFAULTS[job])
    for kind, key, value in _records(database, "run"):
        if key == "study":
            for setting in value["settings"]:
                setting["values"] = _public(_written_out(setting["values"], job))
            _put(database, kind, key, value)
        if key != "settings":
            continue
        settings = _written_out(value, job)
        if kind == "run":
            _put(database, "run", "original settings", _public(settings))
        if job == "tune":
            if settings["method"] == "halving":
                defaults["calls"] = [None, 2]
            settings = _tuning_settings(settings, _tunes(database, kind, identity), alone=kind == "run")
        settings.pop("legacy_repair", None)
        _put(database, kind, key, settings)
    _put(database, "run", "original defaults", defaults)


def _written_out(settings: Record, job: str) -> Record:
    implied = {"scale_allowance": False, **_IMPLIED[job]}
    settings = settings | {name: value for name, value in implied.items() if name not in settings}
    if "votes" in settings:
        return {name: value for name, value in settings.items() if name not in _NO_LONGER_IN_REPORT_REPAIRS}
    if "at" in settings and not isinstance(settings["at"], list):
        settings["at"] = [settings["at"]] if settings["at"] else []
    return settings


def _tunes(database: sqlite3.Connection, kind: str, identity: Record) -> str | None:
    """What the tuning in this part of the run tunes. A study records that in the part's plan."""
    row = database.execute("SELECT value FROM records WHERE kind = ? AND key = 'plan'", [kind]).fetchone()
    seen = json.loads(row[0]).get("seen", identity) if row else identity
    tunes: str | None = seen.get("tunes")
    return tunes


def _tuning_settings(settings: Record, tunes: str | None, *, alone: bool) -> Record:
    """Leave out what today's search should decide by its own defaults.

    The cells of a study keep their other settings, so that they differ only as their labels say.
    """
    dropped = {"method"} | ({"calls", "strategy"} if tunes == "solve" else set())
    if settings.get("margin") is None:
        dropped.add("margin")
    if alone:
        dropped |= {name for name, defaults in _TUNING_SEARCH.items() if settings.get(name) in defaults}
    return {name: value for name, value in settings.items() if name not in dropped}


def _public(values: Record) -> Record:
    """Format 1 could hold the secrets of a test command."""
    return values | {"test": Redacted(values["test"])} if values.get("test") else values


def _plan(plan: Record) -> Record:
    if "own_tests" in plan:
        return {"skipped": {}} | plan
    if "rows" in plan:
        return {"frame": {}, "example_groups": [], "rubric": ""} | plan
    if "project" in plan and "instances" not in plan:
        return {"checkout": None, "revisions": []} | plan
    return plan


def _tuning_outcome(outcome: Record) -> Record:
    """The halving search had no margin, named no further winners, and kept no account of its operators."""
    unknown: Record = dict.fromkeys(("allowance", "margin", "confidence", "cheapest", "most_accurate"))
    return unknown | {"operators": []} | outcome


def _migrate_tasks(database: sqlite3.Connection) -> None:
    for kind, task, result in _records(database, "result"):
        if result.get("status") == "harness error":  # A fault of the sandbox is no result.
            sql = "UPDATE records SET kind = ? WHERE kind = ? AND key = ?"
            database.execute(sql, [set_aside_mark(1) + kind, kind, task])
        elif result and "found_by" not in result:
            cause = _found_by(database, kind.removesuffix("result") + task, result["individual"])
            _put(database, kind, task, result | {"messages": [], "found_by": cause})


def _found_by(database: sqlite3.Connection, scope: str, number: int | None) -> str:
    """The first release recorded what brought a task's code in the lineage alone."""
    sql = "SELECT operator, evidence FROM individuals WHERE scope = ? AND number = ?"
    row = database.execute(sql, [scope, number]).fetchone()
    if row is None:
        return "unknown"
    if row[0] in ("original", "resample", "elite"):
        return "the first call" if row[0] == "original" else "a new sample"
    operator = "mutation" if row[0] == "first population" else str(row[0])
    return f"a new sample, after {operator}" if json.loads(row[1]).get("temperature") else operator


def _migrate_bugs(database: sqlite3.Connection) -> None:
    _update(database, "bug", lambda record: record | {"bug": {"failing": []} | record["bug"]})
    _update(database, "case", lambda case: case if "error" in case else {"given": [], "suspects": []} | case)
    for kind in ("result", "so far"):
        _update(database, kind, _repair_result)


def _repair_result(result: Record) -> Record:
    if "closest" not in result:
        return result
    closest = result["closest"] and _patch(result["closest"])
    return result | {"patches": [_patch(patch) for patch in result["patches"]], "closest": closest}


def _patch(patch: Record) -> Record:
    return patch | {"more": [_patch(part) for part in patch.get("more", ())]}


def _records(database: sqlite3.Connection, kind: str) -> Iterator[tuple[str, str, Any]]:
    """The full kind, key and value of each record of this kind, in the run and in each of its parts."""
    sql = "SELECT id FROM records WHERE kind = ? OR kind GLOB ? ORDER BY id"
    for (number,) in database.execute(sql, [kind, f"*/{kind}"]).fetchall():
        row = database.execute("SELECT kind, key, value FROM records WHERE id = ?", [number]).fetchone()
        yield row[0], row[1], json.loads(row[2])


def _update(database: sqlite3.Connection, kind: str, change: Callable[[Record], Record]) -> None:
    for full_kind, key, value in _records(database, kind):
        _put(database, full_kind, key, change(value))


def _put(database: sqlite3.Connection, kind: str, key: str, value: Any) -> None:
    database.execute(
        "INSERT INTO records (kind, key, value) VALUES (?, ?, ?)"
        " ON CONFLICT (kind, key) DO UPDATE SET value = excluded.value",
        [kind, key, dump_json(value)],
    )
