"""Makes unittest's runner tell the recorder what happens."""

from __future__ import annotations

import contextlib
import re
import sys
import unittest
from collections.abc import Iterator
from typing import Any

from . import errors, recorder
from .recorder import Recorder, Timeout, stable


def install() -> None:
    runner: Any = unittest.TextTestRunner
    loader: Any = sys.modules["unittest.loader"]
    usual_run, usual_failure = runner.run, loader._make_failed_import_test

    def run(self: Any, suite: Any) -> Any:
        ours = recorder.current
        if ours is None or ours.claimed:
            return usual_run(self, suite)
        ours.claim()
        _prune(suite, {id(test) for test in ours.select([(_name(test), test) for test in _leaves(suite)])})
        make = self._makeResult
        self._makeResult, self.failfast = lambda: _Listener(ours).attach(make()), False
        result = usual_run(self, suite)
        ours.finish()
        ours.claimed = False  # A script may run several suites in turn.
        return result

    def failed_import(name: str, *rest: Any) -> Any:
        """The loader keeps only the text of the error, and at times only the end of the module's name."""
        suite, message = usual_failure(name, *rest)
        error = sys.exc_info()[1]
        if error:
            for test in suite:
                test.epic_failure = errors.describe(error)
        return suite, message

    runner.run, loader._make_failed_import_test = run, failed_import


def _name(test: Any) -> str:
    return str(test._testMethodName) if hasattr(test, "epic_failure") else stable(test.id())


def _leaves(suite: Any) -> Iterator[Any]:
    if isinstance(suite, unittest.BaseTestSuite):
        for test in suite:
            yield from _leaves(test)
    elif hasattr(suite, "id"):
        yield suite


def _prune(suite: Any, kept: set[int]) -> None:
    if isinstance(suite, unittest.BaseTestSuite):
        suite._tests[:] = [test for test in suite._tests if id(test) in kept or not hasattr(test, "id")]
        for test in suite:
            _prune(test, kept)


class _Listener:
    """Hears each call to a result object before the object does."""

    def __init__(self, ours: Recorder) -> None:
        self._recorder = ours
        self._running = False
        self._outcome, self._message = "skipped", ""

    def attach(self, result: Any) -> Any:
        for name in ("startTest", "stopTest", "addSuccess", "addError", "addSubTest", "addUnexpectedSuccess"):
            self._precede(result, name, getattr(self, name))
        self._precede(result, "addFailure", self.addError)
        return result

    def _precede(self, result: Any, name: str, listen: Any) -> None:
        usual = getattr(result, name)

        def both(*arguments: Any) -> None:
            with contextlib.suppress(Timeout):
                listen(*arguments)
                usual(*arguments)

        setattr(result, name, both)

    def startTest(self, test: Any) -> None:
        if not hasattr(test, "epic_failure"):
            self._running, self._outcome, self._message = True, "skipped", ""
            self._recorder.start(_name(test))

    def stopTest(self, test: Any) -> None:
        if self._running:
            self._running = False
            self._recorder.end(self._outcome, self._message)

    def addSuccess(self, test: Any) -> None:
        self._outcome = "passed"

    def addUnexpectedSuccess(self, test: Any) -> None:
        self._outcome, self._message = "failed", "Passed, but was expected to fail"

    def addSubTest(self, test: Any, subtest: Any, error: Any) -> None:
        if error:
            self._recorder.fail(error[1], dict(subtest.params))

    def addError(self, test: Any, error: Any) -> None:
        if self._running:
            self._recorder.fail(error[1])
        else:  # An import, or a fixture such as "setUpClass (module.Class)".
            name = re.sub(r"^\w+ \((.*)\)$", r"\1", _name(test))
            self._recorder.fail_to_load(
                name, getattr(test, "epic_failure", None) or errors.describe(error[1])
            )
