"""The suite before any patch: what fails, what is flaky, what each test runs and how long it may take."""

import os
from dataclasses import dataclass, replace

from epic.core.errors import InputError
from epic.core.notices import warn_once
from epic.core.suites import Baseline, Coverage
from epic.sandbox.project import reports
from epic.sandbox.project.denials import DenialFinder, advice, options
from epic.sandbox.project.diagnosis import examine
from epic.sandbox.project.executor import Executor, RunPlan
from epic.sandbox.project.results import WHOLE, Lines, Result, SuiteRun
from epic.sandbox.project.wording import Wording

_TEST_SECONDS, _PYTHON_SECONDS, _COMMAND_SECONDS = 10.0, 120.0, 600.0
_SLACK, _TRACING_SLACK = 10, 30
_HEALTHY_SECONDS = 120.0
_REPEATS = 3


@dataclass(frozen=True)
class BaselineRun:
    baseline: Baseline
    run: SuiteRun
    whole: RunPlan
    """For the whole command on a patched copy."""
    partial: RunPlan
    """For some of the tests on a patched copy."""
    alike_alone: tuple[str, ...]
    """The failing tests that fail in the same way in a partial run."""


class BaselineRunner:
    def __init__(
        self,
        executor: Executor,
        wording: Wording,
        command: str,
        timeout: float | None,
        *,
        healthy: bool = False,
    ) -> None:
        """A healthy suite has no endless loop, so its slow tests are waited for."""
        self._executor, self._wording, self._command, self._timeout = executor, wording, command, timeout
        self._limit = timeout or (_HEALTHY_SECONDS if healthy else _TEST_SECONDS)
        if executor.command.direct:
            self._patience = 3 * timeout + 5 if timeout else _PYTHON_SECONDS
        else:
            self._patience = timeout or _COMMAND_SECONDS

    def measure(self, coverage: bool, most_events: int = 0) -> BaselineRun:
        first = self._complete(RunPlan(self._limit, self._patience, modules=True))
        try:
            examine(first, self._command, self._executor.workspace, self._patience)
        except InputError as error:
            said = "\n".join([first.output, *(result.message for result in first.failed().values())])
            if denials := dict.fromkeys(DenialFinder(self._executor).in_text(said), WHOLE):
                raise InputError(f"{error}\nThe sandbox stood in its way:{advice(denials)}") from None
            raise
        if first.status and not first.failed():
            first.results[WHOLE] = reports.whole_failure(first, self._executor.workspace.files)
        again = self._hurried(
            first, RunPlan(self._limit, self._patience, most_events=most_events, seeded=bool(most_events))
        )
        traced = coverage and first.recorded
        second = self._complete(self._traced(again, first) if traced else again)
        flaky = _differences(first, second)
        # Tracing is slow, so a test that it kept from ending needs another run.
        ended = {name for name, result in second.results.items() if result.outcome not in ("timeout", "died")}
        if traced and not flaky <= ended:
            flaky = flaky & ended | _differences(first, self._complete(again))
        alike, doubtful = self._try_alone(first, again, flaky)
        if doubtful or (not first.recorded and first.failed()):
            for _ in range(2 if doubtful else 1):
                flaky |= _differences(first, self._complete(again))
        baseline = Baseline(
            tuple(name for name in first.passed() if name not in flaky),
            self._wording.failures(first.failed(flaky)),
            tuple(sorted(flaky)),
            _coverage(first, second, flaky) if traced else None,
        )
        first.long = second.long
        return BaselineRun(
            baseline, first, *self._plans(first), tuple(name for name in alike if name not in flaky)
        )

    def require_access(self, baseline_run: BaselineRun) -> None:
        """Raises InputError if a test fails because of the copy or the sandbox."""
        failing = [failure.test for failure in baseline_run.baseline.failures]
        if not failing:
            return
        finder = DenialFinder(self._executor)
        denials = finder.of_suite(
            baseline_run.run, self._hurried(baseline_run.run, baseline_run.whole), failing
        )
        if not denials and self._limit == _TEST_SECONDS and not self._timeout:
            denials = finder.of_time_limit(baseline_run.run, baseline_run.whole)
        if denials:
            raise InputError(
                f"`{self._command}` needs more than the sandbox gives, so no patch could pass:"
                f"{advice(denials)}"
            )
        if finder.on_import:
            warn_once(
                f"While it loads, the project {finder.on_import[0].action}, which the sandbox withholds. "
                f"If the failing tests need that, stop and add: {options(finder.on_import)}"
            )

    def warm(self, baseline_run: BaselineRun) -> None:
        """With no failing test to go by, choose the quickest way to run tests that lets one pass."""
        plan = replace(baseline_run.partial, only=baseline_run.baseline.passing[:1])
        for libraries, project in self._preloads(baseline_run.run):
            self._executor.preload(libraries, project)
            if self._executor.run(plan, {}).passed():
                return

    def _hurried(self, first: SuiteRun, plan: RunPlan) -> RunPlan:
        """A test that hung need not be waited for again."""
        hung = (name for name, result in first.results.items() if result.outcome == "timeout")
        return replace(plan, limits={**plan.limits, **dict.fromkeys(hung, self._limit / 10)})

    def _complete(self, plan: RunPlan) -> SuiteRun:
        """A run in which every test has its turn, even after one that takes the process with it."""
        run = last = self._executor.run(plan, {})
        while last.cut:
            known = len(run.results)
            done = [name for name, result in run.results.items() if not result.group]
            last = self._executor.run(replace(plan, omit=done), {})
            run.results, run.lines = run.results | last.results, run.lines | last.lines
            run.modules, run.hung = last.modules, last.hung
            if len(run.results) == known:
                break
        return run

    def _traced(self, plan: RunPlan, first: SuiteRun) -> RunPlan:
        slow = {
            name: _TRACING_SLACK * result.seconds
            for name, result in first.results.items()
            if _TRACING_SLACK * result.seconds > self._limit
        }
        return replace(plan, trace=True, limits={**slow, **plan.limits}, patience=3 * plan.patience)

    def _try_alone(self, first: SuiteRun, plan: RunPlan, flaky: set[str]) -> tuple[list[str], bool]:
        """Choose the quickest way to run the failing tests that changes nothing in how they fail.

        Returns the tests that it suits, and whether any passed. Adds those that waver to `flaky`.
        """
        failed = first.failed(flaky)
        names = [name for name in failed if name != WHOLE]
        if not first.recorded or not names:
            return [], False
        plan = replace(plan, only=names)
        for libraries, project in self._preloads(first):
            self._executor.preload(libraries, project)
            runs = [self._complete(plan)]
            alike = [name for name in names if self._same(failed[name], runs[0].results.get(name))]
            if alike:
                break
        quick = [name for name in names if failed[name].outcome == "failed"]
        if quick:
            runs += [self._complete(replace(plan, only=quick)) for _ in range(_REPEATS - 1)]
        passes = {name: sum(name in run.passed() for run in runs) for name in quick}
        flaky.update(name for name, count in passes.items() if 0 < count < _REPEATS)
        return alike, _REPEATS in passes.values()

    def _preloads(self, first: SuiteRun) -> list[tuple[list[str] | None, list[str]]]:
        """Every library that the suite imports, or else the test tool alone, or else no warm process."""
        work = f"{self._executor.workspace.work}{os.sep}"
        project = [
            name for name, file in first.modules.items() if file.startswith(work) and name != "__main__"
        ]
        libraries = [
            name
            for name, file in first.modules.items()
            if not file.startswith(work)
            and not name.endswith("__main__")
            and not name.startswith("_epic_agent")
        ]
        tool = [name for name in libraries if name.partition(".")[0] in ("pytest", "_pytest")]
        warm: list[tuple[list[str] | None, list[str]]] = [(libraries, project), (tool, project)]
        return [*(warm if self._executor.command.direct and first.modules else []), (None, [])]

    def _same(self, one: Result, other: Result | None) -> bool:
        text = self._wording.text
        return other is not None and other.bad and text(one.message) == text(other.message)

    def _plans(self, first: SuiteRun) -> tuple[RunPlan, RunPlan]:
        seconds = {
            name: result.seconds for name, result in first.results.items() if result.outcome != "timeout"
        }
        # A test that fails early says little about the time that it needs to pass.
        usual = min(self._limit, max(self._limit / 4, _SLACK * max(seconds.values(), default=0)))
        slow = {name: _SLACK * each for name, each in seconds.items() if _SLACK * each > self._limit}
        floor = 10 if first.recorded and WHOLE not in first.results else 60
        patience = min(self._patience, floor + _SLACK * first.longest_wait)
        return RunPlan(self._limit, patience, slow), RunPlan(usual, patience, slow)


def _differences(first: SuiteRun, other: SuiteRun) -> set[str]:
    """The tests that passed in one run and not in the other."""
    return set(first.passed()) ^ set(other.passed())


def _coverage(first: SuiteRun, traced: SuiteRun, flaky: set[str]) -> Coverage:
    """Lines that run on import count for every test, since any may depend on them."""
    shared: dict[tuple[str, frozenset[int]], frozenset[int]] = {}

    def with_imports(own: Lines) -> Lines:
        for path, lines in own.items():
            if (path, lines) not in shared:
                shared[path, lines] = lines | traced.imported.get(path, frozenset())
        return traced.imported | {path: shared[path, lines] for path, lines in own.items()}

    return {
        name: with_imports(traced.lines.get(name, {}))
        for name, result in first.results.items()
        if name not in flaky and result.outcome != "skipped"
    }
