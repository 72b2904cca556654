"""Where patches are tested: on a private copy of a project, or in the sandbox for single functions."""

import hashlib
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice, zip_longest
from pathlib import Path
from typing import Protocol

from epic.core.bug import Bug
from epic.core.errors import InputError, TaskError
from epic.core.notices import log
from epic.core.seeds import digest
from epic.core.suites import Baseline, Failure, PatchVerdict
from epic.repair import locating
from epic.repair.codebase import Codebase, FolderCodebase
from epic.repair.locating import Suspect
from epic.repair.search import Case
from epic.repair.settings import EXPLORE, ProjectSettings, RepairSettings
from epic.repair.sites import Site, bug_sites, given_sites, suspected_sites
from epic.sandbox.functions import Sandbox, usable_cores
from epic.sandbox.project.protected import is_protected
from epic.sandbox.project.runner import ProjectRunner
from epic.sandbox.project.self_check import require_confined
from epic.source.regions import Region
from epic.source.textfile import TextFile
from epic.store.run import FILE_NAME

PROJECT = "project"
"""The id of a project's one bug. Seeds come from it, so the folder's name cannot change a result."""
_MOST_SUSPECTS = 80
CORES = threading.Semaphore(usable_cores())
"""Held while a project's tests run. More suites at once than cores would run into their time limits."""


class NothingToRepair(InputError):
    """The project's tests pass."""


class PatchValidator(Protocol):
    def case(self, bug_id: str) -> Case:
        """The bug as a search sees it. This may run the tests on the buggy code."""

    def check(self, bug_id: str, files: Mapping[str, bytes]) -> PatchVerdict: ...

    def codebase(self, bug_id: str) -> Codebase | None:
        """The project with the bug. None for a lone program."""


class FunctionValidator:
    def __init__(self, bugs: Iterable[Bug], settings: RepairSettings, sandbox: Sandbox) -> None:
        self._bugs, self._settings = {bug.id: bug for bug in bugs}, settings
        self._sandbox = sandbox
        self._baselines: dict[str, tuple[int, Failure, bool]] = {}

    def case(self, bug_id: str) -> Case:
        bug = self._bugs[bug_id]
        sites = in_mode(bug_sites(bug), self._settings)
        return Case(bug.id, {bug.path: bug.program.encode()}, sites, self._baseline(bug)[1])

    def codebase(self, bug_id: str) -> None:
        return None

    def check(self, bug_id: str, files: Mapping[str, bytes]) -> PatchVerdict:
        bug = self._bugs[bug_id]
        if (found := self._first_failure(bug, files[bug.path].decode())) is None:
            return PatchVerdict("plausible", fixed=1)
        (index, failure, hung), (original, *_) = found, self._baseline(bug)
        if index < original:
            return PatchVerdict("regression", (failure,))
        return PatchVerdict("timeout" if hung else "failing", (failure,), int(index > original))

    def _baseline(self, bug: Bug) -> tuple[int, Failure, bool]:
        if bug.id not in self._baselines:
            if (found := self._first_failure(bug, bug.program)) is None:
                raise TaskError("The buggy program passes its tests, so there is nothing to repair.")
            self._baselines[bug.id] = found
        return self._baselines[bug.id]

    def _first_failure(self, bug: Bug, program: str) -> tuple[int, Failure, bool] | None:
        """Tests keep their order, as some share state. Stopping early lets an endless loop cost one limit."""
        suite = replace(bug.suite, seconds=self._settings.test_timeout or bug.suite.seconds)
        for index, outcome in enumerate(self._sandbox.run(program, suite, stop_at_failure=True).outcomes):
            if outcome.status != "passed":
                failure = Failure(f"test {index + 1}", outcome.detail, bug.assertions[index])
                return index, failure, outcome.status == "timeout"
        return None


class ProjectValidator:
    def __init__(self, root: Path, settings: RepairSettings) -> None:
        self._settings, self._project = settings, root
        self._runner = open_runner(root, settings)

    @cached_property
    def checksum(self) -> str:
        return project_checksum(self._runner)

    def case(self, bug_id: str = PROJECT) -> Case:
        return self._case

    def codebase(self, bug_id: str) -> Codebase:
        return FolderCodebase(self._runner.root, self._baseline)

    def check(self, bug_id: str, files: Mapping[str, bytes]) -> PatchVerdict:
        baseline = self._baseline
        with CORES:
            return self._runner.check(baseline, files)

    def close(self) -> None:
        self._runner.close()

    @cached_property
    def _baseline(self) -> Baseline:
        log.info("Running the tests on a copy of the project.")
        baseline = self._runner.baseline(to_repair=True)
        if baseline.flaky:
            log.warning("Flaky tests, which will not count: %s", ", ".join(baseline.flaky))
        if not baseline.failures:
            steady = " that are not flaky" if baseline.flaky else ""
            raise NothingToRepair(
                f"The tests{steady} already pass, so there is nothing to repair. "
                "Add a test that fails because of the bug, or check --test."
            )
        return baseline

    @cached_property
    def _case(self) -> Case:
        root, baseline = self._runner.root, self._baseline
        given = [locating.parse_at(root, place) for place in self._settings.at]
        if tests := [place.path for place in given if is_protected(place.path, baseline)]:
            raise InputError(f"--at: {tests[0]} is a test or configures tests. Name the code under test.")
        suspects = locating.locate(root, baseline)
        if self._settings.strategy == EXPLORE or not (given or suspects):
            suspects += locating.by_words(self._project, baseline, suspects)
        if not given and not suspects:
            raise InputError(
                "The failing tests do not show where the fault is. Name it with --at FILE:LINES."
            )
        return project_case(
            PROJECT,
            given,
            suspects,
            baseline.failures,
            self._settings,
            lambda path: (root / path).read_bytes(),
        )


def project_case(
    bug_id: str,
    given: Sequence[Suspect],
    suspects: Sequence[Suspect],
    failures: Sequence[Failure],
    settings: RepairSettings,
    read: Callable[[str], bytes],
) -> Case:
    """Holes are filled at the given places in turn, or else at the suspects."""
    suspects = suspects[:_MOST_SUSPECTS]
    sources = {path: read(path) for path in dict.fromkeys(one.path for one in (*given, *suspects))}
    texts = {path: TextFile.of(data).text for path, data in sources.items()}
    each = (
        in_mode(
            given_sites(
                one.path, texts[one.path], Region(one.name, one.first, one.last), one.lines[0], one.lines[-1]
            ),
            settings,
        )
        for one in given
    )
    sites = [site for turn in zip_longest(*each) for site in turn if site]
    sites = sites or in_mode(list(suspected_sites(suspects[: settings.rounds], texts)), settings)
    places = [one.place for one in given]
    report = settings.describe or ""
    return Case(bug_id, sources, sites, failures[0], not given, len(failures), places, suspects, report)


def project_checksum(runner: ProjectRunner) -> str:
    """A checksum of the project's files. Those in a run's folder are no part of it."""
    runs = tuple(name.removesuffix(FILE_NAME) for name in runner.files if name.endswith(f"/{FILE_NAME}"))
    names = sorted(name for name in runner.files if not name.startswith(runs))
    return digest([(name, _file_digest(runner.root / name)) for name in names])[:16]


def open_runner(root: Path, settings: ProjectSettings, *, trusted: bool = False) -> ProjectRunner:
    """Copy a project, to run its tests. `trusted` promises that no model-written code will run in it."""
    if not trusted:
        require_confined(network=settings.allow_network)
    paths = [Path(path) for path in settings.allow_path]
    return ProjectRunner(
        root,
        settings.command,
        network=settings.allow_network,
        paths=paths,
        variables=settings.allow_env,
        timeout=settings.test_timeout,
        keeps_locals=isinstance(settings, RepairSettings) and settings.keeps_locals,
    )


def in_mode(sites: Sequence[Site], settings: RepairSettings) -> list[Site]:
    """As many as there are rounds. If the mode leaves none, the other mode has to do."""
    unwanted = {"auto": (), "infill": ("function",), "function": ("line", "hunk")}[settings.mode]
    return list(islice([site for site in sites if site.mode not in unwanted] or sites, settings.rounds))


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
