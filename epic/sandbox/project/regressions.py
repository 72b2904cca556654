"""Which tests a patch breaks and mends, by name. Unlike a verdict, it asks no failing test to pass."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from epic.core.suites import Failure
from epic.sandbox.project import changes
from epic.sandbox.project.baseline import BaselineRun
from epic.sandbox.project.executor import Executor, RunPlan
from epic.sandbox.project.results import Result, SuiteRun
from epic.sandbox.project.wording import Wording

Files = Mapping[str, bytes]
_LEAST_SECONDS, _SLACK = 3.0, 10
_NEVER = 10**9
_NOT_RUN = Result("failed", "It no longer runs.")


@dataclass(frozen=True, slots=True)
class Comparison:
    broken: Sequence[str] = ()
    mended: Sequence[str] = ()
    failure: Failure | None = None
    """The first that is new."""


class Regressions:
    def __init__(
        self, executor: Executor, wording: Wording, baseline_run: BaselineRun, timeout: float | None
    ) -> None:
        self._executor, self._wording, self._baseline = executor, wording, baseline_run.baseline
        self._failing = [failure.test for failure in baseline_run.baseline.failures]
        least, results = timeout or _LEAST_SECONDS, baseline_run.run.results
        needs = {name: _SLACK * results[name].seconds for name in baseline_run.baseline.passing}
        self._plan = replace(
            baseline_run.whole,
            limit=least,
            limits={name: seconds for name, seconds in needs.items() if seconds > least},
            stop_after=_NEVER,  # It still ends at a timeout.
            ignore=[*self._failing, *baseline_run.baseline.flaky],
        )

    def compare(self, before: Files, after: Files, hidden: Sequence[str]) -> Comparison:
        """The tests that run a changed line go first, and the rest only if those pass."""
        alters = partial(changes.alters_doctests, self._baseline, self._executor.workspace.pristine)
        if alters(after) and not alters(before):
            return Comparison(["a doctest"], (), Failure("a doctest", "The patch changes its text."))
        passing = [test for test in self._baseline.passing if test not in hidden]
        related = changes.covering(self._baseline, self._executor.workspace.pristine, after)
        related = [test for test in related if test not in hidden]
        if 0 < len(related) < len(passing):
            found = self._compare(replace(self._plan, only=related), related, before, after)
            if found.broken:
                return found
        return self._compare(replace(self._plan, omit=hidden), passing, before, after)

    def _compare(self, plan: RunPlan, tests: Sequence[str], before: Files, after: Files) -> Comparison:
        run = self._executor.run(plan, after)
        passed = set(run.passed())
        mended = [test for test in self._failing if test in passed]
        broken = [test for test in tests if test not in passed]
        if broken:  # A test may need others to run before it, so the patch is blamed only after a control.
            control = self._executor.run(plan, before)
            sound = set(control.passed())
            if broken := [test for test in broken if test in sound]:
                return Comparison(broken, mended, self._first_failure(run, control, broken[0]))
        return Comparison((), mended)

    def _first_failure(self, run: SuiteRun, control: SuiteRun, test: str) -> Failure:
        new = run.failed([*control.failed(), *self._plan.ignore])
        return self._wording.failures(dict(list(new.items())[:1]) or {test: _NOT_RUN})[0]
