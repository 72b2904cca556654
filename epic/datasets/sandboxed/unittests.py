"""Runs a unittest module inside the program's own namespace, as BigCodeBench does."""

import sys
import unittest
from collections.abc import Callable
from typing import Any


class _FirstFailure(unittest.TestResult):
    error: BaseException | None = None

    def addError(self, test: Any, err: Any) -> None:
        self.error = self.error or err[1]
        self.stop()

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err:
            self.addError(test, err)


def run_tests(source: str, name: str, function: Callable[..., Any]) -> None:
    """Raise the first failure. The tests patch the program's names, so they have to share them."""
    program = sys.modules["solution"]
    setattr(program, name, function)
    exec(compile(source, "<tests>", "exec"), vars(program))
    result = _FirstFailure()
    unittest.TestLoader().loadTestsFromTestCase(program.TestCases).run(result)
    if result.error:
        raise result.error
    if not result.testsRun:
        raise LookupError("TestCases has no test")
