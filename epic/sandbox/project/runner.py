"""Runs a project's own tests on a private copy, before a patch and with one."""

import contextlib
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self

from epic.core.errors import InputError
from epic.core.redaction import HIDDEN, Redacted
from epic.core.suites import Baseline, Failure, PatchVerdict
from epic.core.temporary import temporary_folder
from epic.sandbox.client import fault, interrupted
from epic.sandbox.project.baseline import BaselineRunner
from epic.sandbox.project.diagnosis import require_health
from epic.sandbox.project.executor import Executor
from epic.sandbox.project.judge import PatchJudge
from epic.sandbox.project.regressions import Comparison, Regressions
from epic.sandbox.project.scripts import ScriptRun, run_script
from epic.sandbox.project.surroundings import Grants
from epic.sandbox.project.trials import FaultTrials
from epic.sandbox.project.wording import Wording
from epic.sandbox.project.workspace import Workspace

_LONGEST_SECONDS = 86_400
_MOST_EVENTS = 200_000
"""By then a test is mostly repeating itself. A line that is missed only gets no fault."""


class ProjectRunner:
    """Calls from several threads take turns.

    `paths` may be read and written, and `variables` are passed on. `timeout` is the seconds of processor
    time that one test may take, or, for a command whose tests cannot be watched, the seconds for all.
    """

    def __init__(
        self,
        root: Path,
        command: str,
        *,
        network: bool = False,
        paths: Sequence[Path] = (),
        variables: Sequence[str] = (),
        timeout: float | None = None,
        keeps_locals: bool = False,
    ) -> None:
        """Failures are stored and variables may be private, so they have them only with `keeps_locals`."""
        _validate(root, command := Redacted(command), paths, timeout)
        self._turn = threading.RLock()
        self._busy = False
        self._judge: PatchJudge | None = None
        self._trials: FaultTrials | None = None
        self._regressions: Regressions | None = None
        self._command, self._timeout = command, timeout
        with _faults(), contextlib.ExitStack() as undo:
            folder = undo.enter_context(temporary_folder())
            # Tests may know a granted link by either name.
            granted = [
                named for path in paths for named in (path.resolve(), path.parent.resolve() / path.name)
            ]
            grants = Grants(network, sorted({path for path in granted if path.name != ".."}), variables)
            workspace = Workspace(root.resolve(), folder, grants.paths)
            self._executor = Executor(workspace, folder, command.revealed, grants)
            self._cleanup = undo.pop_all()
        self.root = workspace.pristine
        """The private copy as it was made. No patch or test changes it."""
        self.files = workspace.files
        self.long_tests = frozenset[str]()
        """Set by `healthy`. They are told by their steps, not the clock, so every machine agrees."""
        self._wording = Wording(workspace, self._executor.scratch.root, keeps_locals=keeps_locals)
        self._baseline_runner = BaselineRunner(self._executor, self._wording, command, timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def baseline(self, *, coverage: bool = True, to_repair: bool = False) -> Baseline:
        """Raises InputError if the suite collects nothing, cannot start, hangs or imports another copy.

        With `to_repair`, also if a test fails for want of something that no patch can give it.
        """
        with self._call():
            baseline_run = self._baseline_runner.measure(coverage)
            if to_repair:
                self._baseline_runner.require_access(baseline_run)
            self._judge = PatchJudge(self._executor, self._wording, baseline_run)
            self._regressions = Regressions(self._executor, self._wording, baseline_run, self._timeout)
            return baseline_run.baseline

    def check(self, baseline: Baseline, files: Mapping[str, bytes]) -> PatchVerdict:
        """Judge new contents, given by relative path. A patch to a protected file is "broken", unrun."""
        with self._call():
            if self._judge is None:  # The baseline comes from an earlier run.
                self._judge = PatchJudge(
                    self._executor, self._wording, self._baseline_runner.measure(coverage=False)
                )
            return self._judge.check(baseline, files)

    def healthy(self) -> Baseline:
        """The baseline that `try_fault` and `check_fault` need. Raises InputError if it is red or flaky."""
        with self._call():
            baseline_runner = BaselineRunner(
                self._executor, self._wording, self._command, self._timeout, healthy=True
            )
            baseline_run = baseline_runner.measure(coverage=True, most_events=_MOST_EVENTS)
            baseline_runner.require_access(baseline_run)
            require_health(baseline_run.baseline, self._command)
            baseline_runner.warm(baseline_run)
            self.long_tests = frozenset(baseline_run.run.long)
            self._trials = FaultTrials(self._executor, self._wording, baseline_run, self._timeout)
            self._regressions = Regressions(self._executor, self._wording, baseline_run, self._timeout)
            return baseline_run.baseline

    def try_fault(self, files: Mapping[str, bytes], tests: Sequence[str]) -> tuple[Failure, ...]:
        """Which of these tests reliably fail with these contents. None, if the fault hangs or cannot load."""
        with self._call():
            assert self._trials
            return self._trials.failures(files, tests)

    def trace_fault(self, files: Mapping[str, bytes], tests: Sequence[str]) -> Baseline:
        """The failures and coverage of these tests alone, with these contents."""
        with self._call():
            assert self._trials
            return self._trials.traced(files, tests, _MOST_EVENTS)

    def check_fault(self, failing: Sequence[str], files: Mapping[str, bytes]) -> PatchVerdict:
        """Judge new contents as a patch for the fault that made these tests fail."""
        with self._call():
            assert self._trials
            return self._trials.check(failing, files)

    def compare(
        self, before: Mapping[str, bytes], after: Mapping[str, bytes], hidden: Sequence[str] = ()
    ) -> Comparison:
        """What changes between two sets of contents, with the `hidden` tests left out. Needs a baseline."""
        with self._call():
            assert self._regressions
            return self._regressions.compare(before, after, hidden)

    def run_script(
        self,
        script: str,
        files: Mapping[str, bytes],
        seconds: float,
        *,
        traced: bool = False,
        readable: Sequence[str] = (),
        history: bool = True,
    ) -> ScriptRun:
        """Run Python code in the copy's top folder, for so many seconds of processor time.

        Without `history` it cannot read git's objects, which hold the true fix of a bug that was made.
        """
        with self._call():
            return run_script(
                self._executor, script, files, seconds, traced=traced, readable=readable, history=history
            )

    def close(self) -> None:
        """Kill whatever runs and delete the copy. Calls that are running raise Paused("interrupted")."""
        self._executor.stopping.set()
        with self._turn:
            if not self._busy:  # Else a signal handler has cut into a call, which will clean up.
                self._executor.close()
                self._cleanup.close()

    @contextlib.contextmanager
    def _call(self) -> Iterator[None]:
        with self._turn, _faults():
            self._busy = True
            try:
                if self._executor.stopping.is_set():
                    raise interrupted()
                yield
            finally:
                self._busy = False
                if self._executor.stopping.is_set():
                    self.close()


@contextlib.contextmanager
def _faults() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise fault(error.errno, str(error)) from error


def _validate(root: Path, command: Redacted, paths: Sequence[Path], timeout: float | None) -> None:
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. Give the folder of the project.")
    if HIDDEN in command.revealed:
        raise InputError(
            f"The test command `{command}` has parts that may be secrets, which EPiC does not store. "
            "Give it again with --test, in full, or repeat the command that began the run."
        )
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} cannot be granted to the tests: it does not exist.")
    if timeout is not None and not 0 < timeout <= _LONGEST_SECONDS:
        raise InputError(f"The tests' timeout must be above 0 and at most a day, not {timeout} seconds.")
