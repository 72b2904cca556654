"""What a confined child does: load the program, then run the cases."""

import sys
from collections.abc import Callable
from errno import EDQUOT, ENOSPC
from functools import partial, wraps
from random import seed
from signal import ITIMER_PROF, setitimer
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from epic.core.task import SCRIPT
from epic.sandbox.builtins_snapshot import BUILTINS, namespace_for_tests
from epic.sandbox.details import describe_error, describe_value, tidy
from epic.sandbox.digests import digest_value
from epic.sandbox.guard import PROGRAM_MODULE, Rigged, check, check_result
from epic.sandbox.result_buffer import PASSED, Result, ResultBuffer
from epic.sandbox.standard_io import run_script
from epic.sandbox.suites import CHECK_NAME, Compiled

globals()["__builtins__"] = BUILTINS

_LEAST_SECONDS_TO_LOAD = 2.0


class Job(NamedTuple):
    program: str
    entry_point: str
    setup: Compiled
    cases: list[Compiled]
    seconds: float
    stop_at_failure: bool
    digests: bool
    """Whether a case that passes reports a digest of what the function last returned."""

    @property
    def seconds_to_load(self) -> float:
        """Imports take their time, however little a case is given."""
        return max(self.seconds, _LEAST_SECONDS_TO_LOAD)


class _Unusable(BaseException):
    """There is nothing to run, for the reason given."""


class Harness:
    def __init__(self, job: Job, scratch: str) -> None:
        self._job = job
        self._scratch = scratch
        self._names: dict[str, Any] = {}
        self._calls = 0
        self._returned: object = None
        self._raised: BaseException | None = None
        self._rigged: Rigged | None = None

    def run(self, buffer: ResultBuffer) -> None:
        """Post a result for loading, and then one for each case."""
        loaded = self._attempt(self._load, self._job.seconds_to_load)
        buffer.post(("error", loaded[1]) if loaded[0] == "failed" else loaded)
        if loaded != PASSED:
            return
        for case in self._job.cases:
            result = self._attempt(partial(self._run_case, case), self._job.seconds)
            buffer.post(result)
            # The program may still hold the memory, so later cases get a new process.
            if result[0] == "memory" or (result != PASSED and self._job.stop_at_failure):
                return

    def _run_case(self, case: Compiled) -> str:
        self._returned = None
        _execute(case, self._names.copy())
        return digest_value(self._returned) if self._job.digests else ""

    def _load(self) -> None:
        module = sys.modules[PROGRAM_MODULE] = ModuleType(PROGRAM_MODULE)
        program = vars(module)
        program["__builtins__"] = sys.modules["builtins"]
        code = compile(self._job.program, "<program>", "exec")
        if self._job.entry_point == SCRIPT:
            program[SCRIPT] = partial(run_script, code, self._scratch)
        else:
            exec(code, program)
        self._names = namespace_for_tests(program)
        for target in self._job.entry_point.split("+"):
            self._guard(program, *target.split(".")[:2])
        self._names[CHECK_NAME] = partial(check, own_classes_only=True)
        _execute(self._job.setup, self._names)

    def _guard(self, program: dict[str, Any], name: str, member: str = "") -> None:
        """Check what a target returns to the tests. The program's own calls go straight to it."""
        if not callable(owner := program.get(name)):
            raise _Unusable(f"the program defines no {'class' if member else 'function'} named {name}")
        if not member:
            self._names[name] = self._guarded(owner)
        elif isinstance(method := vars(owner).get(member), FunctionType):

            @wraps(method)
            def unguarded_within(*arguments: object, **options: object) -> object:
                setattr(owner, member, method)
                try:
                    return method(*arguments, **options)
                finally:
                    setattr(owner, member, guarded)

            setattr(owner, member, guarded := self._guarded(unguarded_within))

    def _guarded(self, function: Callable[..., object]) -> Callable[..., object]:
        @wraps(function)
        def guarded(*arguments: object, **options: object) -> object:
            self._calls += 1
            self._returned = self._raised = None
            try:
                self._returned = function(*arguments, **options)
                return check_result(self._returned)
            except BaseException as error:
                self._raised = error
                if isinstance(error, Rigged):
                    self._rigged = error
                raise

        return guarded

    def _attempt(self, step: Callable[[], str | None], seconds: float) -> Result:
        self._calls, self._raised, self._rigged = 0, None, None
        seed(0)
        # SIGPROF has no handler: it ends the process, so no `except` can swallow it.
        setitimer(ITIMER_PROF, seconds)
        try:
            note = step()
            if self._rigged:
                raise self._rigged
        except MemoryError:
            return "memory", "ran out of memory"
        except BaseException as error:
            status, detail = self._explain(error)
            return status, tidy(detail, self._scratch)
        return "passed", note or ""

    def _explain(self, error: BaseException) -> Result:
        if isinstance(error, Rigged):
            return "failed", str(error)
        if isinstance(error, _Unusable):
            return "error", str(error)
        if isinstance(error, OSError) and error.errno in (ENOSPC, EDQUOT):
            return "disk", describe_error(error)
        if not isinstance(error, AssertionError) or error is self._raised:
            return "error", describe_error(error)
        if not self._calls:
            return "failed", describe_error(error)
        call = f"call {self._calls} " if self._calls > 1 else ""
        if self._raised:
            return "failed", f"{call}raised {describe_error(self._raised)}"
        message = f" ({describe_error(error)})" if error.args else ""
        return "failed", f"{call}returned {describe_value(self._returned)}{message}"


def _execute(code: Compiled, names: dict[str, Any]) -> None:
    if isinstance(code, str):
        raise _Unusable(f"the test does not compile: {code}")
    exec(code, names)
