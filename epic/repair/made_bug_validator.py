"""Tests patches for the bugs that `epic bugs` made, all on one copy of their healthy project."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from epic.core.bug import Bug
from epic.core.errors import InputError, TaskError
from epic.core.notices import log
from epic.core.suites import Baseline, PatchVerdict
from epic.datasets.bugs.made import Checkout
from epic.repair.codebase import Codebase, FolderCodebase
from epic.repair.locating import Suspect, locate
from epic.repair.search import Case
from epic.repair.settings import EXPLORE, RepairSettings
from epic.repair.sites import made_sites
from epic.repair.validators import CORES, in_mode, open_runner, project_case
from epic.source.diffs import kept_lines
from epic.source.edits import split_lines
from epic.source.regions import enclosing
from epic.source.textfile import TextFile


class MadeBugValidator:
    def __init__(self, checkout: Checkout, bugs: Iterable[Bug], settings: RepairSettings) -> None:
        checkout.require_unchanged()
        self._bugs, self._settings = {bug.id: bug for bug in bugs}, settings
        self._cases: dict[str, Case] = {}
        self._runner = open_runner(Path(checkout.folder), settings)
        try:
            log.info("Running the tests on a copy of the project.")
            with CORES:
                self._healthy = self._runner.healthy()
            self._require_tests()
            paths = {bug.path for bug in self._bugs.values()}
            self._files = {path: TextFile.of((self._runner.root / path).read_bytes()) for path in paths}
        except BaseException:
            self._runner.close()
            raise

    def case(self, bug_id: str) -> Case:
        if bug_id not in self._cases:
            bug = self._bugs[bug_id]
            assert bug.failure
            if self._settings.strategy == EXPLORE:
                self._cases[bug_id] = self._as_found(bug)
            else:
                sites = in_mode(made_sites(bug), self._settings)
                self._cases[bug_id] = Case(
                    bug_id, self._fault(bug), sites, bug.failure, failing=len(bug.failing)
                )
        return self._cases[bug_id]

    def check(self, bug_id: str, files: Mapping[str, bytes]) -> PatchVerdict:
        bug = self._bugs[bug_id]
        with CORES:
            return self._runner.check_fault(bug.failing, {**self._fault(bug), **files})

    def codebase(self, bug_id: str) -> Codebase:
        return FolderCodebase(self._runner.root, self._healthy, self._fault(self._bugs[bug_id]))

    def close(self) -> None:
        self._runner.close()

    def _fault(self, bug: Bug) -> dict[str, bytes]:
        return {bug.path: self._files[bug.path].encode(bug.program)}

    def _as_found(self, bug: Bug) -> Case:
        """The bug as a repair of the project would meet it. Only the failing tests need to run again."""
        root, fault = self._runner.root, self._fault(bug)
        with CORES:
            failed = self._runner.trace_fault(fault, bug.failing)
        if not failed.failures:
            raise TaskError("No test fails with this bug any more. Remove it, or make the bugs again.")
        kept = kept_lines(self._files[bug.path].lines, split_lines(bug.program))
        now = {old + 1: new + 1 for new, old in kept.items()}
        changed = sorted(set(range(1, len(split_lines(bug.program)) + 1)) - set(now.values()))

        @cache
        def moved(lines: frozenset[int]) -> frozenset[int]:
            """A test that ran the true lines would run the faulty ones."""
            return frozenset(now[n] for n in lines if n in now).union(changed if lines - now.keys() else ())

        passing = tuple(test for test in self._healthy.passing if test not in bug.failing)
        healthy = self._healthy.coverage or {}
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

    def _require_tests(self) -> None:
        passing = set(self._healthy.passing)
        for bug in self._bugs.values():
            if lost := [test for test in bug.failing if test not in passing]:
                raise InputError(
                    f"The bug {bug.id} needs the test {lost[0]}, which `{self._settings.test}` does not run "
                    "or is flaky. Check the command, or make the bugs again with `epic bugs`."
                )
