"""Many faults, and many patches for each, tried against one baseline run of a healthy project."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from epic.core.suites import Baseline, Failure, PatchVerdict
from epic.sandbox.project import changes
from epic.sandbox.project.baseline import BaselineRun
from epic.sandbox.project.executor import Executor, RunPlan
from epic.sandbox.project.judge import Patch, PatchJudge
from epic.sandbox.project.results import TIMEOUT, Result, SuiteRun
from epic.sandbox.project.wording import Wording

_LEAST_SECONDS, _WHOLE_SECONDS, _SLACK = 0.5, 10.0, 10
_FAILURES_SHOWN = 3
_NEVER = 10**9
Status = Literal["failing", "regression", "broken", "timeout", "fewer tests"]


class FaultTrials:
    def __init__(
        self, executor: Executor, wording: Wording, baseline_run: BaselineRun, timeout: float | None
    ) -> None:
        self._executor, self._wording, self._baseline = executor, wording, baseline_run.baseline
        whole = _timed(baseline_run.whole, baseline_run.run, timeout or _WHOLE_SECONDS)
        self._judge = PatchJudge(executor, wording, replace(baseline_run, whole=whole))
        self._plan = replace(
            _timed(baseline_run.partial, baseline_run.run, timeout or _LEAST_SECONDS), tight=True
        )
        self._tracing = replace(whole, trace=True)
        self._sound: dict[tuple[str, ...], bool] = {}

    def failures(self, files: Patch, tests: Sequence[str]) -> tuple[Failure, ...]:
        """Those of the tests that a fault makes fail.

        None do if it hangs, if it stops the suite from loading, or if they could not judge its patches:
        by themselves they must fail again in the same way, and pass without the fault.
        """
        first = self._run(tests, files)
        failures = self._wording.failures(first.failed())
        if not failures or _mishap(first):
            return ()
        failing = tuple(failure.test for failure in failures)
        again = self._wording.failures(self._run(failing, files).failed())
        same = again[:1] == failures[:1] and tuple(failure.test for failure in again) == failing
        return failures if same and self._pass_unpatched(failing) else ()

    def traced(self, files: Patch, tests: Sequence[str], most_events: int) -> Baseline:
        """These tests alone with a fault: how they fail, and the lines that they run."""
        run = self._executor.run(replace(self._tracing, only=tests, most_events=most_events), files)
        coverage = {
            test: {
                path: run.lines.get(test, {}).get(path, frozenset()) | run.imported.get(path, frozenset())
                for path in {*run.imported, *run.lines.get(test, {})}
            }
            for test in run.failed()
        }
        return Baseline((), self._wording.failures(run.failed()), coverage=coverage)

    def check(self, failing: Sequence[str], files: Patch) -> PatchVerdict:
        """Judge a patch for the fault that made these tests fail. One that fixes none meets no other test."""
        if refusal := self._judge.refusal(self._baseline, files):
            return refusal
        own = self._run(failing, files)
        fixed = len(set(failing).intersection(own.passed()))
        if not fixed or _mishap(own):
            return self._rejection(own, "failing", fixed)
        covering = changes.covering(self._baseline, self._executor.workspace.pristine, files)
        others = self._run(sorted(set(covering).difference(failing)), files, stop_after=1)
        if others.failed() and self._pass_unpatched(tuple(others.results)):
            return self._rejection(others, "regression", fixed)
        if fixed < len(failing):
            return self._rejection(own, "failing", fixed)
        verdict = self._judge.check_whole(self._baseline, files)
        unfixed = [failure for failure in verdict.failures if failure.test in failing]
        if verdict.status == "regression" and len(unfixed) == len(verdict.failures):
            verdict = replace(verdict, status="failing")
        return replace(verdict, fixed=fixed - len(unfixed))

    def _run(self, tests: Sequence[str], files: Patch, stop_after: int = _NEVER) -> SuiteRun:
        """It ends at the first timeout."""
        if not tests:
            return SuiteRun()
        run = self._executor.run(replace(self._plan, only=tests, stop_after=stop_after), files)
        for name, result in list(run.results.items()):
            # Whether a loop runs out of time or of memory first is chance, and so is what follows.
            if result.outcome == "timeout" or result.message.startswith("MemoryError"):
                before = list(run.results)[: list(run.results).index(name)]
                run.results = {test: run.results[test] for test in before} | {
                    name: Result("timeout", TIMEOUT)
                }
                break
        return run

    def _pass_unpatched(self, tests: tuple[str, ...]) -> bool:
        """A test may need others to run before it, or more memory than a partial run has."""
        if tests not in self._sound:
            self._sound[tests] = set(tests) <= set(self._run(tests, {}).passed())
        return self._sound[tests]

    def _rejection(self, run: SuiteRun, status: Status, fixed: int) -> PatchVerdict:
        failed = dict(list(run.failed().items())[:_FAILURES_SHOWN])
        status = _mishap(run) or (status if failed else "fewer tests")
        return PatchVerdict(status, self._wording.failures(failed), fixed)


def _timed(plan: RunPlan, healthy: SuiteRun, least: float) -> RunPlan:
    """Each test has passed here, so its time is known, and a loop need not be given long."""
    needs = {name: _SLACK * result.seconds for name, result in healthy.results.items()}
    slow = {name: seconds for name, seconds in needs.items() if seconds > least}
    return replace(plan, limit=least, limits=slow, seeded=True)


def _mishap(run: SuiteRun) -> Status | None:
    """What kept the tests from ending as tests do."""
    failed = run.failed().values()
    if run.hung or any(result.outcome == "timeout" for result in failed):
        return "timeout"
    if not run.results or any(result.group for result in failed):
        return "broken"
    return "fewer tests" if any(result.outcome == "died" for result in failed) else None
