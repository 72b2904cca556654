"""Tests patches for the bugs that `epic bugs` made, all on one copy of their healthy project."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from epic.core.bug import Bug
from epic.core.errors import TaskError
from epic.core.suites import Baseline, PatchVerdict
from epic.datasets.bugs.made import Checkout
from epic.repair.codebase import Codebase, FolderCodebase
from epic.repair.healthy_project import HealthyProject
from epic.repair.locating import Suspect, locate
from epic.repair.search import Case
from epic.repair.settings import EXPLORE, RepairSettings
from epic.repair.sites import made_sites
from epic.repair.validators import CORES, in_mode, open_runner, project_case
from epic.source.diffs import kept_lines
from epic.source.edits import split_lines
from epic.source.regions import enclosing


class MadeBugValidator:
    def __init__(self, checkout: Checkout, bugs: Iterable[Bug], settings: RepairSettings) -> None:
        checkout.require_unchanged()
        self._bugs, self._settings = {bug.id: bug for bug in bugs}, settings
        self._origins = checkout.origins
        self._cases: dict[str, Case] = {}
        self._runner = open_runner(Path(checkout.folder), settings)
        try:
            self._project = HealthyProject(self._runner, self._bugs.values())
        except BaseException:
            self._runner.close()
            raise

    def case(self, bug_id: str) -> Case:
        if bug_id not in self._cases:
            bug = self._bugs[bug_id]
            assert bug.failure
            if self._settings.strategy == EXPLORE:
                self._cases[bug_id] = replace(self._as_found(bug), report=self._report(bug))
            else:
                sites = in_mode(made_sites(bug), self._settings)
                self._cases[bug_id] = Case(
                    bug_id, self._project.fault(bug), sites, bug.failure, failing=len(bug.failing)
                )
        return self._cases[bug_id]

    def check(self, bug_id: str, files: Mapping[str, bytes]) -> PatchVerdict:
        return self._project.check(self._bugs[bug_id], files)

    def codebase(self, bug_id: str) -> Codebase:
        return FolderCodebase(
            self._runner.root, self._project.baseline, self._project.fault(self._bugs[bug_id])
        )

    def close(self) -> None:
        self._runner.close()

    def _report(self, bug: Bug) -> str:
        """The message of the commit that fixed the bug, if the user asked for it."""
        return bug.report if self._settings.commit_messages and self._origins.get(bug.id) == "commit" else ""

    def _as_found(self, bug: Bug) -> Case:
        """The bug as a repair of the project would meet it. Only the failing tests need to run again."""
        root, fault = self._runner.root, self._project.fault(bug)
        with CORES:
            failed = self._runner.trace_fault(fault, bug.failing)
        if not failed.failures:
            raise TaskError("No test fails with this bug any more. Remove it, or make the bugs again.")
        kept = kept_lines(self._project.file(bug.path).lines, split_lines(bug.program))
        now = {old + 1: new + 1 for new, old in kept.items()}
        changed = sorted(set(range(1, len(split_lines(bug.program)) + 1)) - set(now.values()))

        @cache
        def moved(lines: frozenset[int]) -> frozenset[int]:
            """A test that ran the true lines would run the faulty ones."""
            return frozenset(now[n] for n in lines if n in now).union(changed if lines - now.keys() else ())

        passing = tuple(test for test in self._project.baseline.passing if test not in bug.failing)
        healthy = self._project.baseline.coverage or {}
        coverage = {
            t: {**healthy[t], bug.path: moved(healthy[t].get(bug.path, frozenset()))}
            for t in passing
            if t in healthy
        }
        baseline = Baseline(passing, failed.failures, coverage={**coverage, **(failed.coverage or {})})
        given = []
        if bug.location:
            first, last = max(1, min(bug.location)), max(1, bug.location[1])
            region = enclosing(bug.path, bug.program, first, last)
            given = [
                Suspect(bug.path, region.name, region.first, region.last, 1.0, tuple(range(first, last + 1)))
            ]
        if not (suspects := locate(root, baseline, fault)) and not given:
            raise TaskError("The failing tests do not show where the fault is.")
        return project_case(
            bug.id,
            given,
            suspects,
            failed.failures,
            self._settings,
            lambda path: fault.get(path) or (root / path).read_bytes(),
        )
