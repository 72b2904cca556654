"""The sandbox that all of a study's cells share."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from epic.core.task import Suite
from epic.core.verdict import Outcome
from epic.sandbox.functions import Sandbox

Outcomes = tuple[Outcome, ...]
RunTests = Callable[..., Outcomes]
"""Takes a program, a suite and the sandbox's options."""
_REMEMBERED = 20_000


class SharedSandbox(Sandbox):
    """Runs each program once, since cells often write the same one."""

    def __init__(self, elsewhere: RunTests | None) -> None:
        super().__init__()
        self._elsewhere = elsewhere
        self._verdicts: OrderedDict[bytes, Future[Outcomes]] = OrderedDict()
        self._remembering = threading.Lock()

    def check(self) -> None:
        """Where programs run on a cluster, it is a worker's sandbox that must hold."""
        if self._elsewhere:
            self.run("def nothing(): pass", Suite("nothing", ("nothing()",)))
        else:
            super().check()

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
