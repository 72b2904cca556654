"""Tests patches for the bugs that `epic bugs` made, all on one copy of their healthy project."""

from collections.abc import Iterable
from pathlib import Path

from epic.core.bug import Bug
from epic.core.errors import InputError
from epic.core.notices import log
from epic.core.suites import PatchVerdict
from epic.datasets.bugs.made import Checkout
from epic.repair.search import Case
from epic.repair.settings import RepairSettings
from epic.repair.sites import made_sites
from epic.repair.validators import CORES, in_mode, open_runner
from epic.source.textfile import TextFile


class MadeBugValidator:
    def __init__(self, checkout: Checkout, bugs: Iterable[Bug], settings: RepairSettings) -> None:
        checkout.texts("Put it back, or give the run's command again.")
        self._bugs, self._settings = {bug.id: bug for bug in bugs}, settings
        self._cases: dict[str, Case] = {}
        self._runner = open_runner(Path(checkout.folder), settings)
        try:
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
            sources = {bug.path: self._files[bug.path].encode(bug.program)}
            sites = in_mode(made_sites(bug), self._settings)
            self._cases[bug_id] = Case(bug_id, sources, sites, bug.failure, failing=len(bug.failing))
        return self._cases[bug_id]

    def check(self, bug_id: str, path: str, contents: bytes) -> PatchVerdict:
        bug = self._bugs[bug_id]
        files = {path: contents} if path == bug.path else {**self.case(bug_id).sources, path: contents}
        with CORES:
            return self._runner.check_fault(bug.failing, files)

    def close(self) -> None:
        self._runner.close()

    def _require_tests(self) -> None:
        log.info("Running the tests on a copy of the project.")
        with CORES:
            passing = set(self._runner.healthy().passing)
        for bug in self._bugs.values():
            if lost := [test for test in bug.failing if test not in passing]:
                raise InputError(
                    f"The bug {bug.id} needs the test {lost[0]}, which `{self._settings.test}` does not run "
                    "or is flaky. Check the command, or make the bugs again with `epic bugs`."
                )
