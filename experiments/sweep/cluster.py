"""Sends a study's model calls and tests to Dask workers.

The searches, the record and the budget stay in this process. So workers need no shared file, and losing one
loses only the calls that it had in flight.
"""

# mypy: allow-untyped-calls

import logging
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from distributed import Client, Event

from epic.core.calls import Model, Reply, Request
from epic.core.errors import CallFailed, EpicError, HarnessError, InputError, Paused
from epic.core.notices import warn_once
from epic.core.verdict import Outcome
from epic.experiments.sweep import remote
from epic.models.spec import ModelSpec

T = TypeVar("T")
CONNECT_SECONDS = 10
WORKER_SECONDS = 120
"""How long a study waits while the scheduler has no worker."""
_TICKET_SECONDS = 60


class Cluster:
    def __init__(self, address: str) -> None:
        self._address = address
        self._pause: Paused | None = None
        self._closed = threading.Event()
        self._tickets: deque[tuple[float, str]] = deque()
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            self._client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {address}: {error}. Check that it runs, and --scheduler."
            ) from None
        self._executor = self._client.get_executor(pure=False)
        threading.Thread(target=self._watch, name="cluster", daemon=True).start()

    def serving(self, model: Model, spec: ModelSpec) -> Model:
        """The same model, called from the workers. Raises InputError if one of them cannot call it."""
        public = spec.spec.model_copy(update={"base_url": getattr(model, "base_url", None)})
        name = remote.ModelName(public, model.identity, remote.release())
        try:
            answers = self._client.run(_caught, partial(remote.check, name))
        except Exception as error:
            raise InputError(f"A Dask worker cannot run EPiC ({error!r}). Install it on each one.") from None
        for worker, answer in answers.items():
            if isinstance(answer, _Raised):
                raise InputError(f"The Dask worker {worker} cannot use {model.name}. {answer.error()}")
        return _RemoteModel(model, partial(self._complete, name))

    def run_tests(self, *arguments: Any, **named: Any) -> tuple[Outcome, ...]:
        try:
            return self._run(partial(remote.run_tests, *arguments, **named))
        except _Lost as lost:
            raise self._pause or HarnessError(str(lost)) from None

    def close(self) -> None:
        self._pause = Paused("interrupted", "Interrupted.")
        if not self._closed.is_set():
            self._closed.set()
            with suppress(Exception):
                self._client.close(timeout=2)

    def _complete(self, name: remote.ModelName, request: Request) -> tuple[Reply, dict[str, str], int]:
        ticket = f"epic-{uuid.uuid4().hex}"
        try:
            return self._run(partial(remote.complete, name, request, ticket))
        except _Lost as lost:
            raise CallFailed(str(lost), billed=True) from None
        except InputError as error:  # From a worker that joined late.
            raise Paused("endpoint", f"A Dask worker cannot use {name.spec.model}. {error}") from None
        finally:
            self._tickets.append((time.monotonic(), ticket))

    def _run(self, work: Callable[[], T]) -> T:
        if self._pause:
            raise self._pause
        try:
            answer: Future[T | _Raised] = self._executor.submit(partial(_caught, work))
        except Exception as error:
            raise _Lost(f"Dask did not take a task: {error!r}") from None
        while not wait([answer], 0.2).done:
            if self._pause:
                raise _Lost(str(self._pause))
        if fault := "it was cancelled" if answer.cancelled() else answer.exception():
            raise _Lost(f"Dask did not finish a task: {fault!r}")
        if isinstance(result := answer.result(), _Raised):
            raise result.error()
        return result

    def _watch(self) -> None:
        staffed = time.monotonic()
        while not self._closed.wait(1):
            try:
                if self._client.sync(self._client.scheduler.ncores, callback_timeout=3 * CONNECT_SECONDS):
                    staffed = time.monotonic()
                while self._tickets and time.monotonic() - self._tickets[0][0] > _TICKET_SECONDS:
                    Event(self._tickets.popleft()[1], self._client).clear()
            except Exception:
                return self._give_up("does not answer")
            if (idle := time.monotonic() - staffed) > WORKER_SECONDS:
                return self._give_up(f"has had no worker for {WORKER_SECONDS} seconds")
            if idle > CONNECT_SECONDS:
                warn_once(f"Waiting for a worker to join the Dask scheduler at {self._address}.")

    def _give_up(self, trouble: str) -> None:
        self._pause = self._pause or Paused("scheduler", f"The Dask scheduler at {self._address} {trouble}.")


class _Lost(Exception):
    """A task may have run, but its result never came."""


@dataclass(frozen=True)
class _Raised:
    """An error as a value, since one with keyword arguments cannot be unpickled."""

    kind: type[EpicError]
    arguments: tuple[Any, ...]
    attributes: dict[str, Any]

    def error(self) -> EpicError:
        error = self.kind.__new__(self.kind)
        error.args = self.arguments
        vars(error).update(self.attributes)
        return error


def _caught(work: Callable[[], T]) -> T | _Raised:
    try:
        return work()
    except EpicError as error:
        return _Raised(type(error), error.args, vars(error))


class _RemoteModel:
    """Counts here, and completes on a worker."""

    def __init__(
        self, local: Model, complete: Callable[[Request], tuple[Reply, dict[str, str], int]]
    ) -> None:
        self._local, self._complete = local, complete
        self.name, self.identity, self.context = local.name, local.identity, local.context
        self.can_prefill, self.base_url = local.can_prefill, getattr(local, "base_url", None)
        self.is_small, self.in_process = local.is_small, local.in_process
        self.adaptations, self.reasoning_room = local.adaptations, getattr(local, "reasoning_room", None)
        self._added = 0
        """Prompt tokens that a worker has seen the server add."""

    def check(self) -> None:
        self._local.check()

    def count(self, request: Request) -> int:
        return self._local.count(request)

    def bound(self, request: Request) -> int:
        return self._local.bound(request) + self._added * request.n

    def complete(self, request: Request) -> Reply:
        reply, adaptations, bound = self._complete(request)
        self.adaptations = self.adaptations | adaptations
        self._added = max(self._added, -((self._local.bound(request) - bound) // request.n))
        return reply

    def close(self) -> None:
        self._local.close()
