"""Judges a patch with as few tests as will reject it. Only the whole command can accept one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from epic.core.suites import Baseline, Failure, PatchVerdict
from epic.sandbox.project import changes, reports
from epic.sandbox.project.baseline import BaselineRun
from epic.sandbox.project.executor import Executor
from epic.sandbox.project.protected import is_protected
from epic.sandbox.project.results import WHOLE, Result, SuiteRun
from epic.sandbox.project.wording import Wording

_FAILURES_WANTED = 3
_REPEATS = 3
Patch = Mapping[str, bytes]


class PatchJudge:
    def __init__(self, executor: Executor, wording: Wording, baseline_run: BaselineRun) -> None:
        self._executor, self._wording, self._baseline_run = executor, wording, baseline_run
        self._pristine = executor.workspace.pristine
        self._confirmed: set[tuple[str, object]] = set()
        self._passes_alone: dict[str, int] = {}

    def refusal(self, baseline: Baseline, files: Patch) -> PatchVerdict | None:
        for path in files:
            if not self._executor.workspace.can_hold(path) or is_protected(path, baseline):
                return _refusal(f"{path} is a test, test configuration, a link or outside the project.")
        if changes.alters_doctests(baseline, self._pristine, files):
            return _refusal("The patch changes a doctest that the suite runs.")
        return None

    def check(self, baseline: Baseline, files: Patch) -> PatchVerdict:
        if refusal := self.refusal(baseline, files):
            return refusal
        failing = [name for name in self._baseline_run.alike_alone if name not in baseline.flaky]
        first = self._some(failing, files)
        if first.hung or first.failed(baseline.flaky):
            return self._confirm(baseline, files, first)
        covering = changes.covering(baseline, self._pristine, files)
        if len(covering) < len(baseline.passing):
            second = self._some(covering, files)
            if second.failed() and all(self._alone(name) == _REPEATS for name in second.failed()):
                second.results = first.results | second.results
                return self._rejection(baseline, second, set(baseline.flaky))
        return self.check_whole(baseline, files)

    def check_whole(self, baseline: Baseline, files: Patch) -> PatchVerdict:
        return self._judge_whole(baseline, files, self._whole(baseline, files))

    def _some(self, tests: Sequence[str], files: Patch) -> SuiteRun:
        plan = replace(self._baseline_run.partial, only=tests, stop_after=_FAILURES_WANTED)
        return self._executor.run(plan, files) if tests else SuiteRun()

    def _whole(self, baseline: Baseline, files: Patch) -> SuiteRun:
        aside = [*baseline.flaky, *(name for name in self._passes_alone if self._wavers(name))]
        return self._executor.run(
            replace(self._baseline_run.whole, stop_after=_FAILURES_WANTED, ignore=aside), files
        )

    def _confirm(self, baseline: Baseline, files: Patch, partial: SuiteRun) -> PatchVerdict:
        """A test that gets further than before may fail only for want of the tests that precede it.

        So the whole suite must agree once for each such line.
        """
        failed = partial.failed(baseline.flaky)
        places = {(name, result.frames[:1]) for name, result in failed.items() if self._further(name, result)}
        if failed and len(places) == len(failed) and not places & self._confirmed:
            whole = self._whole(baseline, files)
            seen = {(name, result.frames[:1]) for name, result in whole.failed().items()}
            if not places & seen:
                return self._judge_whole(baseline, files, whole)
            self._confirmed |= places & seen
        return self._rejection(baseline, partial, set(baseline.flaky))

    def _further(self, name: str, result: Result) -> bool:
        if result.group or not result.frames:
            return False
        before = self._baseline_run.run.results.get(name, Result("failed")).frames
        return not before or before[0].path != result.frames[0].path or before[0].line < result.frames[0].line

    def _alone(self, test: str) -> int:
        """How often it passes by itself without the patch."""
        if test not in self._baseline_run.run.results:
            return _REPEATS  # A file that the patch keeps from loading.
        if test not in self._passes_alone:
            self._passes_alone[test] = sum(test in self._some([test], {}).passed() for _ in range(_REPEATS))
        return self._passes_alone[test]

    def _wavers(self, test: str) -> bool:
        return 0 < self._alone(test) < _REPEATS

    def _judge_whole(self, baseline: Baseline, files: Patch, run: SuiteRun) -> PatchVerdict:
        aside = set(baseline.flaky)
        passing = set(baseline.passing)
        if run.recorded and run.failed(aside).keys() <= passing:
            aside |= {name for name in run.failed(aside) if self._wavers(name)}
        if run.hung or run.failed(aside):
            return self._rejection(baseline, run, aside)
        fixed = _fixed(baseline, run)
        lost = passing - aside - set(run.passed())
        if lost or fixed < len(baseline.failures) or self._cut_short(run, files):
            return PatchVerdict("fewer tests", fixed=fixed)
        if run.status and not run.failed():
            failure = reports.whole_failure(run, self._executor.workspace.files)
            unfixed = any(old.test == WHOLE for old in baseline.failures)
            return PatchVerdict("failing", self._wording.failures({WHOLE: failure}), fixed - unfixed)
        return PatchVerdict("plausible", fixed=fixed)

    def _cut_short(self, run: SuiteRun, files: Patch) -> bool:
        """Whether a success may be only an early exit. Where tests have names, those tell."""
        if run.recorded or WHOLE not in run.results:
            return False
        before = self._baseline_run.run
        if before.recorded or WHOLE not in before.results or (run.count or 0) < (before.count or 0):
            return True
        return run.count is None and (before.count is not None or changes.adds_exit(self._pristine, files))

    def _rejection(self, baseline: Baseline, run: SuiteRun, aside: set[str]) -> PatchVerdict:
        failed, fixed = run.failed(aside), _fixed(baseline, run)
        failures = self._wording.failures(failed)
        old = {failure.test for failure in baseline.failures}
        outcomes = {result.outcome for result in failed.values()}
        if run.hung or "timeout" in outcomes:
            return PatchVerdict("timeout", failures, fixed)
        stopped_counting = WHOLE in failed and run.count is None and self._baseline_run.run.count is not None
        if stopped_counting or any(result.group and name not in old for name, result in failed.items()):
            return PatchVerdict("broken", failures, fixed)
        if outcomes == {"died"}:
            return PatchVerdict("fewer tests", failures, fixed)
        return PatchVerdict(
            "regression" if failed.keys() <= set(baseline.passing) else "failing", failures, fixed
        )


def _refusal(reason: str) -> PatchVerdict:
    return PatchVerdict("broken", (Failure(WHOLE, f"Rejected: {reason}"),))


def _fixed(baseline: Baseline, run: SuiteRun) -> int:
    """A file or class that would not load is fixed once its tests have run and none has failed."""
    old = {failure.test for failure in baseline.failures}
    new = set(run.passed()) - set(baseline.passing) - set(baseline.flaky)
    fixed = len(old & new)
    for group in old - run.results.keys():
        if group == WHOLE:
            fixed += bool(run.passed()) and not run.failed(baseline.flaky)
        else:
            members = [name for name in run.results if _is_member(name, group)]
            fixed += any(run.results[name].outcome == "passed" for name in members) and not any(
                run.results[name].bad for name in members
            )
    return fixed


def _is_member(test: str, group: str) -> bool:
    # unittest may give only the last part of the name of a module that it cannot import.
    return test.startswith((f"{group}::", f"{group}.", f"{group}/")) or f".{group}." in test
