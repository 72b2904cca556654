"""One copy of a healthy project, on which the bugs that `epic bugs` made in it are tested."""

from collections.abc import Iterable, Mapping

from epic.core.bug import Bug
from epic.core.errors import InputError
from epic.core.notices import log
from epic.core.seeds import digest
from epic.core.suites import PatchVerdict
from epic.repair.validators import CORES
from epic.sandbox.project.runner import ProjectRunner
from epic.source.textfile import TextFile


class HealthyProject:
    def __init__(self, runner: ProjectRunner, bugs: Iterable[Bug]) -> None:
        """Run the tests. Raises InputError unless they pass, and include those that the bugs fail."""
        self.runner = runner
        self._verdicts: dict[str, PatchVerdict] = {}
        log.info("Running the tests on a copy of the project.")
        with CORES:
            self.baseline = runner.healthy()
        passing = set(self.baseline.passing)
        for bug in bugs:
            lost = [test for test in bug.failing if test not in passing]
            if lost:
                raise InputError(
                    f"The bug {bug.id} needs the test {lost[0]}, which the test command does not run "
                    "or is flaky. Check --test, or make the bugs again with `epic bugs`."
                )

    def file(self, path: str) -> TextFile:
        return TextFile.of((self.runner.root / path).read_bytes())

    def fault(self, bug: Bug) -> dict[str, bytes]:
        """Return the contents that put the bug into the project."""
        return {bug.path: self.file(bug.path).encode(bug.program)}

    def check(self, bug: Bug, patch: Mapping[str, bytes]) -> PatchVerdict:
        """Judge a patch by the tests that the bug fails, and then by the whole suite."""
        files = {**self.fault(bug), **patch}
        key = digest(bug.failing, {path: data.hex() for path, data in files.items()})
        with CORES:
            if key not in self._verdicts:  # Templates and cells often write the same patch.
                self._verdicts[key] = self.runner.check_fault(bug.failing, files)
        return self._verdicts[key]
