"""Opens each report's environment when it is first needed, and closes them all."""

import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from epic.core.bug import Bug
from epic.core.errors import HarnessError, InputError
from epic.core.notices import log
from epic.core.seeds import digest
from epic.core.suites import Baseline, PatchVerdict
from epic.core.temporary import temporary_folder
from epic.datasets.bugs import swebench
from epic.datasets.bugs.made import Checkout
from epic.repair.healthy_project import HealthyProject
from epic.repair.issues.environment import NO_TESTS, Files, RepoEnvironment, without
from epic.repair.issues.plan import IssuePlan
from epic.repair.issues.values import Issue
from epic.repair.settings import IssueSettings, ProjectSettings
from epic.repair.validators import CORES, open_runner, project_checksum
from epic.runs.pool import ResourcePool
from epic.sandbox.client import interrupted
from epic.sandbox.project.runner import ProjectRunner
from epic.source.index.files import is_test
from epic.source.index.project import Index
from epic.source.textfile import TextFile
from epic.store.run import FILE_NAME


def with_test(settings: IssueSettings, usual: str = "pytest -q") -> IssueSettings:
    return settings.model_copy(update={"test": settings.test or usual})


def instance_of(issue: Issue) -> swebench.Instance:
    return swebench.Instance(issue.id, issue.project, issue.commit, issue.report)


class SetUpFailed(HarnessError):
    """One SWE-bench instance cannot run here. Instances need different environments, so others may."""


def project_copy(root: Path, settings: IssueSettings, pool: ResourcePool) -> ProjectRunner:
    return pool.shared(digest(str(root), _sharing(settings)), partial(open_runner, root, settings))


def validator_of(plan: IssuePlan, pool: ResourcePool) -> "IssueValidator":
    """The plan's validator, which searches that run their tests alike share."""
    return pool.shared(digest(plan.checksum, _sharing(plan.settings)), partial(IssueValidator, plan, pool))


def _sharing(settings: IssueSettings) -> dict[str, object]:
    return settings.model_dump(include={*ProjectSettings.OPTIONS, "validation", "script"})


class IssueValidator:
    def __init__(self, plan: IssuePlan, pool: ResourcePool) -> None:
        self._plan, self._settings, self._pool = plan, plan.settings, pool
        self._bugs = {solved.bug.id: solved.bug for solved in plan.bugs}
        self._runners: list[ProjectRunner] = []
        self._shared: RepoEnvironment | None = None
        self._healthy_project: HealthyProject | None = None
        self._closed = False
        self._opening = threading.Lock()
        self.room = CORES

    def check(self) -> None:
        """Raise InputError for whatever would spoil every search."""
        if self._plan.clones is None:
            self._project()
        for issue in self._plan.issues if self._plan.clones else ():
            swebench.find_clone(instance_of(issue), Path(str(self._plan.clones)))

    @contextmanager
    def environment(self, issue: Issue) -> Iterator[Callable[[], RepoEnvironment]]:
        with ExitStack() as stack:
            yield cache(lambda: self._open(issue, stack))

    def judge(self, bug_id: str, patch: Files) -> PatchVerdict:
        """By the tests that a made bug fails, and then the whole suite."""
        return self._made().check(self._bugs[bug_id], patch)

    @contextmanager
    def runner(self, root: Path, settings: IssueSettings) -> Iterator[ProjectRunner]:
        """One that ends when the validator closes."""
        with closing(self._new_runner(root, settings)) as runner:
            yield runner
        self._runners.remove(runner)

    def close(self) -> None:
        self._closed = True
        for runner in list(self._runners):
            runner.close()

    def _new_runner(self, root: Path, settings: IssueSettings) -> ProjectRunner:
        self._runners.append(runner := open_runner(root, settings))
        if self._closed:
            runner.close()
            raise interrupted()
        return runner

    def _open(self, issue: Issue, stack: ExitStack) -> RepoEnvironment:
        if self._plan.clones is None:
            shared = self._project()
            bug = self._bugs.get(issue.id)
            return _with_bug(bug, self._made().fault(bug), shared, stack) if bug else shared
        try:
            with self.room:
                root = stack.enter_context(swebench.exported(instance_of(issue), Path(self._plan.clones)))
                runner = stack.enter_context(self.runner(root, self._settings))
                return self._environment(runner, self._baseline(runner), None)
        except InputError as error:
            raise SetUpFailed(str(error)) from None

    def _project(self) -> RepoEnvironment:
        with self._opening:
            if self._shared is None:
                self._shared = self._healthy(self._plan.checkout) if self._plan.checkout else self._own()
            return self._shared

    def _own(self) -> RepoEnvironment:
        root = self._plan.folder
        if not root.is_dir():
            raise InputError(f"{root} is gone. Give the run's command again, with the project's path.")
        runner = project_copy(root, self._settings, self._pool)
        if project_checksum(runner) != self._plan.checksum:
            raise InputError(f"{root} has changed since the run began. Undo that, or start a new repair.")
        own = self._environment(runner, self._baseline(runner), root)
        if not own.overview()[0]:
            raise InputError(f"{root} has no source files, other than tests. Give the project's top folder.")
        return own

    def _healthy(self, checkout: Checkout) -> RepoEnvironment:
        checkout.require_unchanged()
        runner = self._new_runner(self._plan.folder, with_test(self._settings, checkout.test))
        self._healthy_project = HealthyProject(runner, self._bugs.values())
        return self._environment(runner, self._healthy_project.baseline, self._plan.folder)

    def _made(self) -> HealthyProject:
        self._project()
        assert self._healthy_project
        return self._healthy_project

    def _baseline(self, runner: ProjectRunner) -> Baseline:
        """A report needs no tests, so only a command that the user chose has to work."""
        if not self._settings.validation:
            return NO_TESTS
        log.info("Running the tests on a copy of the project.")
        try:
            return runner.baseline()
        except InputError as error:
            if self._settings.test:
                raise
            log.warning("No tests will check the patches. %s", str(error).partition("\n")[0])
            return NO_TESTS

    def _environment(self, runner: ProjectRunner, baseline: Baseline, like: Path | None) -> RepoEnvironment:
        runs = [name.removesuffix(FILE_NAME) for name in runner.files if name.endswith(f"/{FILE_NAME}")]
        index = without(Index.of_copy(runner.root, like), runs)
        if self._settings.script:  # The user's own may lie in the project, and is no suspect.
            named = (path for path in index.paths if Path(path).name == Path(self._settings.script).name)
            texts = {path: TextFile.of((runner.root / path).read_bytes()).text for path in named}
            index = without(
                index, [p for p, text in texts.items() if text.split() == str(self._plan.script).split()]
            )
        return RepoEnvironment(runner, baseline, index, self.room, self._settings.test_timeout)


def _with_bug(bug: Bug, fault: Files, healthy: RepoEnvironment, stack: ExitStack) -> RepoEnvironment:
    """Its index holds neither the true fix nor any test."""
    root = stack.enter_context(temporary_folder())
    for path in {bug.path, *(path for path in healthy.index.paths if not is_test(path))}:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(healthy.runner.root / path, root / path)
    (root / bug.path).write_bytes(fault[bug.path])
    return replace(healthy, index=Index.of_copy(root, healthy.index), fault=fault, hidden=bug.failing)
