"""The pytest plugin that tells the recorder what happens."""

from __future__ import annotations

from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from . import errors, recorder, server
from .recorder import Recorder, stable


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> Generator[None, Any, None]:
    if server.serve_deferred():
        recorder.prepare()  # Each child has its own plan.
    ours = recorder.current
    if ours is None or ours.claimed:
        yield
        return
    ours.claim()
    early_config.pluginmanager.register(Hooks(ours))
    if ours.tracer or ours.only is not None:
        early_config.known_args_namespace.cov_source = []  # Keeps pytest-cov from starting.
    outcome = yield
    if outcome.excinfo and outcome.excinfo[0].__name__ == "ConftestImportFailure":
        ours.fail_to_load("", errors.describe(outcome.excinfo[1]))


class Hooks:
    def __init__(self, ours: Recorder) -> None:
        self._recorder = ours
        self._outcome, self._message = "skipped", ""
        self._functions: set[str] | None = None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        """Every test gets its turn, in this process, and no time goes on drawing tracebacks."""
        option = config.option
        option.maxfail, option.continue_on_collection_errors, option.tbstyle = 0, True, "native"
        option.stepwise = option.usepdb = False
        if hasattr(option, "numprocesses"):
            option.numprocesses, option.dist, option.tx = 0, "no", []
        if getattr(option, "randomly_seed", None) in ("default", "last"):  # A seed of the user's is steady.
            option.randomly_seed, option.randomly_reorganize = 0, False
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: Any) -> None:
        """A partial run imports only the files that it needs."""
        config = session.config
        names = [name.partition("[")[0].split("::") for name in self._recorder.only or ()]
        files = [Path(str(config.rootdir), file) for file in dict.fromkeys(parts[0] for parts in names)]
        if files and all(file.is_file() for file in files):
            config.args[:] = map(str, files)
            if all(len(parts) > 1 for parts in names):
                self._functions = {part for parts in names for part in parts[1:]}

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, name: str) -> list[Any] | None:
        return [] if self._functions is not None and name not in self._functions else None

    def pytest_collectstart(self) -> None:
        self._recorder.note_imports()

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        if call.when == "collect":
            name = stable(node.nodeid)
            self._recorder.fail_to_load("" if name == "." else name, errors.describe(call.excinfo.value))

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = self._recorder.select([(stable(item.nodeid), item) for item in items])

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._outcome, self._message = "skipped", ""
        self._recorder.start(stable(nodeid))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        if call.excinfo and self._recorder.only is not None:  # Nobody reads a partial run's tracebacks.
            item.repr_failure = lambda *_, **__: ""
        report = (yield).get_result()
        if report.failed and call.excinfo:
            self._recorder.fail(call.excinfo.value, getattr(getattr(item, "callspec", None), "params", None))

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            self._outcome, self._message = "failed", str(report.longrepr)[-1000:]
            self._recorder.note_access("error", report.capstderr[-4000:])
        elif report.when == "call" and self._outcome != "failed":
            self._outcome = "passed" if report.passed else "skipped"

    def pytest_runtest_logfinish(self) -> None:
        self._recorder.end(self._outcome, self._message)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self._recorder.finish()
