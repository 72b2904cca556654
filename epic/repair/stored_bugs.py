"""A run's record of its bugs. Those of one project share their files' texts."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from epic.core.bug import Bug
from epic.core.suites import load_failure
from epic.core.task import Suite
from epic.datasets.bugs.made import Edit
from epic.datasets.bugs.solved import SolvedBug
from epic.store.run import RunStore


def record_bugs(store: RunStore, bugs: Sequence[SolvedBug]) -> None:
    store.put_many("healthy file", {s.bug.path: s.fix for s in bugs if s.bug.failing}.items())
    store.put_many("bug", ((solved.bug.id, _record(solved)) for solved in bugs))


def recorded_bugs(store: RunStore) -> list[SolvedBug]:
    texts = dict(store.items("healthy file"))
    return [_solved(record, texts) for _, record in store.items("bug")]


def _record(solved: SolvedBug) -> dict[str, Any]:
    if not solved.bug.failing:
        return asdict(solved)
    edit = Edit.between(solved.fix, solved.bug.program)
    return {"bug": asdict(solved.bug) | {"program": None}, "edit": asdict(edit)}


def _solved(record: dict[str, Any], texts: dict[str, str]) -> SolvedBug:
    bug, suite = record["bug"], record["bug"]["suite"]
    typed = {
        "suite": Suite(**suite | {"cases": tuple(suite["cases"])}),
        "assertions": tuple(bug["assertions"]),
        "location": bug["location"] and tuple(bug["location"]),
        "failing": tuple(bug["failing"]),
    }
    if "edit" not in record:
        return SolvedBug(Bug(**bug | typed), record["fix"])
    fix = texts[bug["path"]]
    typed |= {"program": Edit(**record["edit"]).apply(fix), "failure": load_failure(bug["failure"])}
    return SolvedBug(Bug(**bug | typed), fix)
