"""The job of `epic repair` for failing tests: one search for each bug."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from epic.core.calls import Request
from epic.core.notices import counted
from epic.datasets.bugs.made import by_origin
from epic.models.account import SHORTEST_REPLY
from epic.repair import pull_request
from epic.repair.attempts import Patch
from epic.repair.issues.job import IssueJob
from epic.repair.patch_job import PatchJob
from epic.repair.plan import RepairPlan, read_plan
from epic.repair.recorded_bug import RecordedBug
from epic.repair.rehearsal import Rehearsal
from epic.repair.results import BugResult, repair_bug
from epic.repair.search import RepairSearch
from epic.repair.settings import IssueSettings, RepairSettings, asks_for_report
from epic.repair.validators import PROJECT
from epic.runs.ending import Ended, Files
from epic.runs.job import Job, Record, TaskScore
from epic.runs.pool import ResourcePool
from epic.runs.run import Run
from epic.runs.watcher import Watcher
from epic.source.diffs import make_diff
from epic.source.textfile import TextFile
from epic.store.run import RunStore

MOST_DIFFS = 10
_NO_NEW_PATCH = ("repeated", "invalid", "truncated", "request", "declined", "explained")


class RepairJob(PatchJob[RepairPlan]):
    SETTINGS = (RepairSettings, IssueSettings)

    @classmethod
    def choose(cls, values: Mapping[str, Any]) -> type[Job[Any]]:
        return IssueJob if asks_for_report(values) else cls

    @classmethod
    def read(cls, source: str, settings: RepairSettings, pool: ResourcePool, out: Path | None = None) -> Self:
        return cls(read_plan(source, settings, pool), pool, out)

    @classmethod
    def recorded(cls, store: RunStore, pool: ResourcePool, **changes: Any) -> Self:
        return cls(RepairPlan.recorded(store, **changes), pool)

    def reopen(self, store: RunStore) -> None:
        self.plan.check(self.pool)

    def first_request(self, item: str) -> tuple[str, Request]:
        plan, client = self.plan, Rehearsal(self.model, 1)
        with plan.validator(self.pool) as validator:
            bug = RecordedBug(None, validator, item)
            search = RepairSearch(bug.case(), plan.settings, plan.templates, client, bug.check, codebase=bug)
            [request] = client.run(partial(plan.settings.plugins()["strategy"], search))
        room = max(SHORTEST_REPLY, plan.settings.allowance - client.count(request))
        return str(search.site), replace(request, max_tokens=min(request.max_tokens, room))

    def run(self, item: str, run: Run, watcher: Watcher) -> Record:
        with nullcontext() if run.store.read_only else self.plan.validator(self.pool) as validator:
            return repair_bug(item, self.plan, run, validator, watcher).record()

    def remark(self, result: Record) -> str:
        return BugResult.load(result).remark()

    def figures(self, results: Sequence[Record]) -> dict[str, Any]:
        ranks = [result["correct_rank"] for result in results]
        return super().figures(results) | {
            "location": self.plan.location,
            "correct": None if self.plan.project else len(ranks) - ranks.count(None),
            "correct_first": None if self.plan.project else ranks.count(1),
            "patches": sum(len(result["patches"]) for result in results),
            "tokens_to_first": sum(result["tokens_to_first"] or 0 for result in results) or None,
            **by_origin(self.plan.checkout.origins if self.plan.checkout else {}, results),
        }

    def files(self, run: Run) -> Files:
        """The patches, also of a search that was stopped. For a benchmark, patch.diff has each bug's best."""
        store, files = run.store, dict(super().files(run))
        records = (self.result(store, item) or store.get("so far", item) for item in self.items())
        so_far = [BugResult.load(record) for record in records if record]

        def diff(result: BugResult, patch: Patch) -> bytes:
            return b"".join(make_diff(path, *pair) for path, pair in _contents(store, result, patch).items())

        if best := b"".join(diff(result, result.patches[0]) for result in so_far if result.patches):
            files["patch.diff"] = best
        for result in so_far if self.plan.project else ():
            for rank, patch in enumerate(result.patches[1:MOST_DIFFS], 2):
                files[f"patch-{rank}.diff"] = diff(result, patch)
            if result.closest:
                files["closest.diff"] = diff(result, result.closest)
            files["summary.md"] = [self._for_a_pull_request(run, best)]
        return files

    def _for_a_pull_request(self, run: Run, diff: bytes) -> str:
        settings, code, case = (
            self.plan.settings,
            pull_request.code,
            RecordedBug(run.store, None, PROJECT).case(),
        )
        failing = f"{counted(case.failing, 'failing test')}, first {code(case.failure.test)}"
        evidence = [f"{code(settings.command)} had {failing}."]
        evidence += ["With the patch they pass, and so do the tests that passed before."] if diff else []
        return pull_request.describe(diff, evidence, settings.model, run.gateway.totals())

    def apply(self, ended: Ended, store: RunStore) -> Ended:
        [result] = map(BugResult.load, self.results(store))
        files = _contents(store, result, result.patches[0]) if result.patches else {}
        self.write_into_project(files, store.folder)
        return replace(ended, summary=ended.summary | {"applied": ", ".join(files) or None})

    def scores(self, result: Record) -> list[TaskScore]:
        distinct = sum(count for fate, count in result["samples"].items() if fate not in _NO_NEW_PATCH)
        counts = {"plausible_patches": len(result["patches"]), "distinct_patches": distinct}
        if not self.plan.project:
            counts["correct"] = int(result["correct_rank"] is not None)
        return [replace(score, counts=counts) for score in super().scores(result)]

    def study_notes(self) -> list[str]:
        return ["A bug counts as solved if a patch passes its tests."]


def _contents(store: RunStore, result: BugResult, patch: Patch) -> dict[str, tuple[bytes, bytes]]:
    """The old and new contents of each file that the patch changes."""
    old = {part.path: RecordedBug(store, None, result.task_id).contents(part.path) for part in patch.parts}
    texts = patch.texts(lambda path: TextFile.of(old[path]).text)
    return {path: (old[path], TextFile.of(old[path]).encode(text)) for path, text in texts.items()}
