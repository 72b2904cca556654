"""The job of `epic repair` for bug reports: one search for each report."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from epic.core.calls import Request
from epic.datasets.bugs.swebench import prediction
from epic.repair import pull_request
from epic.repair.issues.plan import IssuePlan
from epic.repair.issues.results import (
    NO_PATCH,
    OFFERED,
    SET_UP,
    IssueResult,
    best_patch,
    open_environment,
    repair_issue,
)
from epic.repair.issues.search import IssueSearch
from epic.repair.issues.sources import read_plan
from epic.repair.issues.validators import validator_of
from epic.repair.patch_job import PatchJob
from epic.repair.rehearsal import Rehearsal
from epic.repair.settings import IssueSettings
from epic.runs.ending import Ended, Files
from epic.runs.job import Record, TaskScore
from epic.runs.pool import ResourcePool
from epic.runs.run import Run
from epic.runs.watcher import Watcher
from epic.source.diffs import make_diff
from epic.store.run import RunStore


class IssueJob(PatchJob[IssuePlan]):
    SETTINGS = (IssueSettings,)

    @classmethod
    def read(cls, source: str, settings: IssueSettings, pool: ResourcePool, out: Path | None = None) -> Self:
        return cls(read_plan(source, settings, pool), pool, out)

    @classmethod
    def recorded(cls, store: RunStore, pool: ResourcePool, **changes: Any) -> Self:
        return cls(IssuePlan.recorded(store, **changes), pool)

    def reopen(self, store: RunStore) -> None:
        validator_of(self.plan, self.pool).check()

    def first_request(self, item: str) -> tuple[str, Request]:
        plan, client = self.plan, Rehearsal(self.model, 1)
        issue = plan.issues[plan.ids.index(item)]
        with open_environment(issue, None, validator_of(plan, self.pool)) as environment:
            search = IssueSearch(
                issue, plan.settings, plan.templates, client, environment, script=plan.script
            )
            [request] = client.run(partial(plan.settings.plugins()["strategy"], search))
        return client.stages[0], request

    def first_requests(self) -> list[Request]:
        """The first report's stands for all, since setting one up may take minutes."""
        return [self.first_request(self.plan.ids[0])[1]] * len(self.plan.ids)

    def run(self, item: str, run: Run, watcher: Watcher) -> Record:
        validator = None if run.store.read_only else validator_of(self.plan, self.pool)
        return repair_issue(item, self.plan, run, validator, watcher).record()

    def remark(self, result: Record) -> str:
        return IssueResult(**result).remark()

    def settles(self, result: Record) -> bool:
        return bool(result["stop_reason"] != SET_UP)

    def figures(self, results: Sequence[Record]) -> dict[str, Any]:
        counts = [_counts(result) for result in results]
        return super().figures(results) | {
            **{name: sum(one[name] for one in counts) for name in ("reproduced", "patched", "validated")},
            "ungraded": None if self.plan.project else sum(result["resolved"] is None for result in results),
        }

    def files(self, run: Run) -> Files:
        files, results = dict(super().files(run)), [IssueResult(**one) for one in self.results(run.store)]

        def diff(result: IssueResult) -> bytes:
            patch = best_patch(run.store, result.task_id)
            return b"".join(make_diff(path, *pair) for path, pair in patch.items())

        if self.plan.instances:
            model = self.plan.settings.model
            files["predictions.jsonl"] = (
                prediction(result.task_id, model, diff(result).decode(errors="replace")) for result in results
            )
        for result in results if self.plan.project else ():
            if result.status != NO_PATCH:
                files["patch.diff" if result.status in OFFERED else "closest.diff"] = diff(result)
            offered = diff(result) if result.status in OFFERED else None
            evidence = [f"The report was {'' if result.script else 'not '}reproduced by a script."]
            evidence += [f"The patch is {result.status}."] if offered else []
            model, totals = self.plan.settings.model, run.gateway.totals()
            files["summary.md"] = [pull_request.describe(offered, evidence, model, totals)]
            if result.script:
                files["reproduce.py"] = result.script.encode(errors="replace")
        return files

    def apply(self, ended: Ended, store: RunStore) -> Ended:
        """Write the best patch into the project, if it is validated."""
        [result] = self.results(store)
        patch = best_patch(store, result["task_id"]) if result["solved"] else {}
        self.write_into_project(patch, store.folder)
        return replace(ended, summary=ended.summary | {"applied": list(patch) or None})

    def scores(self, result: Record) -> list[TaskScore]:
        return [replace(score, counts=_counts(result)) for score in super().scores(result)]

    def study_notes(self) -> list[str]:
        measure = "is validated by its script" if self.plan.project else "passes the hidden tests"
        return [f"A report counts as solved if its patch {measure}."]


def _counts(result: Record) -> dict[str, int]:
    return {
        "reproduced": int(result["script"] is not None),
        "patched": int(result["status"] != NO_PATCH),
        "validated": int(result["status"] == "validated"),
    }
