"""A run as a report sees it: finished, paused, killed or still going. Nothing here writes."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from epic.core.errors import InputError
from epic.models.budget import Budget, Meter
from epic.models.halt import Halt
from epic.runs.ending import SUMMARY_FORMAT
from epic.store.run import FILE_NAME, IndividualRecord, RunStore
from epic.store.run_format_2 import current_result, current_summary

Record = dict[str, Any]
NO_ENDING = "killed or still running"


class Spend(NamedTuple):
    """One answered call, as a search counts it."""

    purpose: str
    tokens: int
    output_tokens: int


@dataclass
class RunView:
    folder: Path
    label: str
    index: int
    """Its place on the page, which gives its colour."""
    store: RunStore | None
    """None in a folder from `epic replay --out`, which has the result files alone."""

    def __post_init__(self) -> None:
        self._individuals: dict[str, list[IndividualRecord]] = {}

    @cached_property
    def identity(self) -> Record:
        """All that affects the results."""
        known = self.store.identity if self.store else {"job": self._written.get("job")}
        # A study's identity leaves out its settings, which may grow. `base` has those that do not vary.
        if self.store and known.get("job") != "sweep":
            return known
        from epic.runs.settings import RunSettings

        settings = self.summary.get("base" if known.get("job") == "sweep" else "settings") or {}
        return known | {
            k: v for k, v in settings.items() if k not in known and k not in RunSettings.ADJUSTABLE
        }

    @property
    def job(self) -> str:
        return str((self.store.identity if self.store else self._written).get("job"))

    @cached_property
    def results(self) -> dict[str, Record]:
        """Of the tasks that have finished."""
        if self.store:
            return dict(self.store.items("result"))
        try:
            rows = map(json.loads, (self.folder / "tasks.jsonl").read_bytes().splitlines())
            return {row["task_id"]: current_result(row) for row in rows}
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{self.folder} has no {FILE_NAME}, and no tasks.jsonl that can be read."
            ) from error

    @cached_property
    def spending(self) -> dict[str, list[Spend]]:
        """Each search's calls, in order."""
        searches = defaultdict(list)
        for call in self.store.ledger.calls() if self.store else ():
            if (reply := call.reply) and not call.set_aside:
                searches[call.scope].append(Spend(call.purpose, reply.tokens, reply.usage.output_tokens))
        return dict(searches)

    @cached_property
    def summary(self) -> Record:
        """summary.json, unless the run has moved on since: then what the database can tell."""
        if not self.store:
            return self._written
        calls, finished = sum(map(len, self.spending.values())), len(self.results)
        if self._written.get("calls") == calls and finished in (0, self._written.get("finished")):
            return self._written
        return {
            **asdict(Meter(Budget(), self.store.ledger, Halt()).totals()),
            **{name: self.record("run", name) for name in ("seconds", "adaptations", "versions")},
            "dataset": (self.record("run", "plan") or {}).get("name"),
            "errors": sum(bool(result.get("error")) for result in self.results.values()),
            "stop_reason": NO_ENDING,
        }

    def record(self, kind: str, key: str) -> Any:
        return self.store.get(kind, key) if self.store else None

    def keys(self, kind: str) -> list[str]:
        return self.store.keys(kind) if self.store else []

    def individuals(self, scope: str) -> list[IndividualRecord]:
        if scope not in self._individuals:
            self._individuals[scope] = self.store.individuals(scope) if self.store else []
        return self._individuals[scope]

    @cached_property
    def _written(self) -> Record:
        try:
            summary = json.loads((self.folder / "summary.json").read_bytes())
        except (OSError, ValueError):
            return {}
        if not isinstance(summary, dict):
            return {}
        if summary.get("format", SUMMARY_FORMAT) != SUMMARY_FORMAT:
            raise InputError(f"{self.folder} was written by a newer release. Upgrade EPiC to read it.")
        return current_summary(summary)


@contextmanager
def open_runs(folders: Sequence[Path]) -> Iterator[list[RunView]]:
    """A folder that is named twice counts once."""
    distinct = {folder.resolve(): folder for folder in folders}
    with ExitStack() as stores:
        runs = []
        for index, (folder, label) in enumerate(zip(distinct.values(), _labels(list(distinct)), strict=True)):
            names = (FILE_NAME, "summary.json")
            files_alone = [os.path.isfile(folder / name) for name in names] == [False, True]  # noqa: PTH113
            store = None if files_alone else stores.enter_context(RunStore.open(folder, read_only=True))
            runs.append(RunView(folder, label, index, store))
        yield runs


def _labels(folders: Sequence[Path]) -> list[str]:
    """The shortest ends of the paths that tell them apart."""
    depth = 1
    while len(set(labels := ["/".join(folder.parts[-depth:]) for folder in folders])) < len(folders):
        depth += 1
    return labels
