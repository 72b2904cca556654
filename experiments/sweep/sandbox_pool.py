"""Where a study's programs and patches are tested. All cells share it."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from typing import Any

from epic.core.seeds import digest
from epic.core.suites import PatchVerdict
from epic.core.task import Suite
from epic.core.verdict import Outcome
from epic.repair.plan import RepairPlan
from epic.repair.search import Case
from epic.repair.validators import FunctionValidator, PatchValidator
from epic.sandbox.functions import Sandbox, usable_cores

Outcomes = tuple[Outcome, ...]
RunTests = Callable[..., Outcomes]
"""Takes a program, a suite and the sandbox's options."""
_REMEMBERED = 20_000
_PROJECT_COPIES = 16


class SharedSandbox(Sandbox):
    """Cells often write the same program, which then runs once."""

    def __init__(self, elsewhere: RunTests | None) -> None:
        super().__init__()
        self._elsewhere = elsewhere
        self._verdicts: OrderedDict[bytes, Future[Outcomes]] = OrderedDict()
        self._remembering = threading.Lock()

    def _run(self, program: str, suite: Suite, *options: Any, **named: Any) -> Outcomes:
        key = hashlib.sha256(ascii((program, suite, options, named)).encode()).digest()
        mine: Future[Outcomes] = Future()
        with self._remembering:
            verdict = self._verdicts.setdefault(key, mine)
            self._verdicts.move_to_end(key)
            if len(self._verdicts) > _REMEMBERED:
                self._verdicts.popitem(last=False)
        if verdict is mine:
            try:
                mine.set_result((self._elsewhere or super()._run)(program, suite, *options, **named))
            except BaseException as error:
                with self._remembering:
                    self._verdicts.pop(key, None)
                mine.set_exception(error)
        return verdict.result()


class _SharedProject:
    """One setting's copy of a project, for all of its seeds."""

    def __init__(self, plan: RepairPlan, room: threading.Semaphore) -> None:
        self.users = 0
        self._plan, self._room = plan, room
        self._validator: PatchValidator | None = None
        self._resources = ExitStack()
        self._opening = threading.Lock()

    def case(self, bug_id: str) -> Case:
        return self._opened().case(bug_id)

    def check(self, bug_id: str, path: str, contents: bytes) -> PatchVerdict:
        validator = self._opened()
        with self._room:
            return validator.check(bug_id, path, contents)

    def close(self) -> None:
        self._resources.close()

    def _opened(self) -> PatchValidator:
        with self._opening:
            if self._validator is None:
                with self._room:
                    self._validator = self._resources.enter_context(self._plan.validator())
            return self._validator


class SandboxPool:
    def __init__(self, elsewhere: RunTests | None = None) -> None:
        self.sandbox = SharedSandbox(elsewhere)
        self._projects: dict[str, _SharedProject] = {}
        self._aborts: list[Callable[[], None]] = []
        self._lock = threading.Lock()
        # More test suites at once than cores would run into their time limits.
        self._room = threading.Semaphore(usable_cores())

    @contextmanager
    def validator(self, plan: RepairPlan) -> Iterator[PatchValidator]:
        if not (plan.project or plan.checkout):
            yield FunctionValidator((solved.bug for solved in plan.bugs), plan.settings, self.sandbox)
            return
        key = digest(plan.checksum, plan.settings.model_dump(exclude={"seed"}))
        with self._lock:
            validator = self._projects.setdefault(key, _SharedProject(plan, self._room))
            validator.users += 1
        try:
            yield validator
        finally:
            with self._lock:
                validator.users -= 1
                if not validator.users and len(self._projects) > _PROJECT_COPIES:
                    self._projects.pop(key).close()

    @contextmanager
    def aborting(self, abort: Callable[[], None]) -> Iterator[None]:
        """Tests that a job runs by itself must also end when the pool closes."""
        self._aborts.append(abort)
        try:
            yield
        finally:
            self._aborts.remove(abort)

    def close(self) -> None:
        self.sandbox.close()
        for end in [*self._aborts, *(validator.close for validator in list(self._projects.values()))]:
            end()
