"""Where a study's programs and patches are tested. All cells share it."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from epic.core.task import Suite
from epic.core.verdict import Outcome
from epic.repair.benches import Bench, FunctionBench
from epic.repair.plan import Plan
from epic.sandbox.functions import Sandbox, usable_cores

Outcomes = tuple[Outcome, ...]
RunTests = Callable[..., Outcomes]
"""Takes a program, a suite and the sandbox's options."""
_REMEMBERED = 20_000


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


class Workshop:
    def __init__(self, elsewhere: RunTests | None = None) -> None:
        self.sandbox = SharedSandbox(elsewhere)
        self._projects: set[Bench] = set()
        # More test suites at once than cores would run into their time limits.
        self._room = threading.Semaphore(usable_cores())

    @contextmanager
    def bench(self, plan: Plan) -> Iterator[Bench]:
        if not plan.project:
            yield FunctionBench((solved.bug for solved in plan.bugs), plan.settings, self.sandbox)
            return
        with self._room, plan.bench() as bench:
            self._projects.add(bench)
            try:
                yield bench
            finally:
                self._projects.remove(bench)

    def close(self) -> None:
        self.sandbox.close()
        for bench in list(self._projects):
            bench.close()
