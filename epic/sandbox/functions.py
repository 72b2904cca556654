"""Runs a generated function against its tests, in a confined process."""

import os
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from epic.core.errors import InputError
from epic.core.notices import warn_once
from epic.core.task import Suite
from epic.core.verdict import Outcome, Verdict
from epic.sandbox import exposure
from epic.sandbox.client import Client, fault, interrupted
from epic.sandbox.profile import MB

_CACHE_BYTES = 64 * MB
_LARGE_SUITE_BYTES = MB // 4
LONGEST_SECONDS = 86_400
_ATTEMPT_SECONDS = 10.0
_SLOW_IMPORTS = ("numpy", "pytest")
"""A server imports these once, for all the programs whose tests need them."""
_CONSEQUENCES = {
    "Landlock": "read and write your files",
    "seccomp": "use the network and reach other processes",
    "Seatbelt": "read and write your files, and use the network",
    "memory limit": "get more or less memory than usual",
}


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Sandbox:
    """Any number of threads may call `run`. At most `workers` programs run at once.

    Before its first program it checks that programs cannot reach the user's files or the network. If they
    can, every call raises InputError, unless the user accepts the risk or `trusted` vouches for the programs.
    """

    def __init__(self, workers: int | None = None, *, trusted: bool = False) -> None:
        if workers is not None and workers < 1:
            raise InputError(f"The sandbox needs at least 1 worker, not {workers}.")
        self.workers = workers or usable_cores()
        self._changed = threading.Condition()
        self._idle: list[Client] = []
        self._busy: set[Client] = set()
        self._closed = False
        self._compiled = _CompiledSuites()
        self._cleared = trusted or exposure.risk_accepted()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def check(self) -> None:
        """Raise now whatever would keep every program from running, so that no token is spent first."""
        with self._borrow():
            pass

    def run(
        self, program: str, suite: Suite, *, stop_at_failure: bool = False, patience: int | None = None
    ) -> Verdict:
        """Raises HarnessError if the sandbox fails, and Paused if it is closed or the disk is full.

        Once `patience` cases have hung, crashed or run out of memory, the rest count as timeouts, unrun.
        """
        return Verdict(self._run(program, suite, stop_at_failure, False, patience))

    def outputs(self, program: str, calls: Suite, *, patience: int | None = None) -> tuple[str | None, ...]:
        """For each case, a digest of what the function returned in it, or None if the case did not pass."""
        outcomes = self._run(program, calls, False, True, patience)
        return tuple(outcome.detail if outcome.status == "passed" else None for outcome in outcomes)

    def _run(
        self, program: str, suite: Suite, stop_at_failure: bool, digests: bool, patience: int | None
    ) -> tuple[Outcome, ...]:
        if not 0 < suite.seconds <= LONGEST_SECONDS:
            raise InputError(f"A time limit must be above 0 and at most a day, not {suite.seconds} seconds.")
        compiled = self._compiled.get(suite) or self._compile(suite)
        with self._borrow() as client:
            if client.suite is not compiled:
                client.call(
                    "load", compiled, [name for name in _SLOW_IMPORTS if f"import {name}" in suite.setup]
                )
                client.suite = compiled
            results = client.call(
                "run", program, suite.entry_point, suite.seconds, stop_at_failure, digests, patience
            )
        return tuple(Outcome(*result) for result in results)

    def close(self) -> None:
        """Kill whatever runs. Calls that are running or waiting raise Paused("interrupted")."""
        with self._changed:
            self._closed = True
            idle, busy, self._idle = self._idle, list(self._busy), []
            for client in idle + busy:
                client.hang_up()
            self._changed.notify_all()
        for client in busy:
            client.stop()
        for client in idle:
            client.close()

    def _compile(self, suite: Suite) -> bytes:
        # Compiling a large suite bloats a server, which would slow each of its later forks.
        large = len(suite.setup) + sum(map(len, suite.cases)) > _LARGE_SUITE_BYTES
        with self._compiled.turn(suite):
            if compiled := self._compiled.get(suite):
                return compiled
            with self._borrow(reuse=not large) as client:
                return self._compiled.put(suite, client.call("compile", suite.setup, tuple(suite.cases)))

    @contextmanager
    def _borrow(self, *, reuse: bool = True) -> Iterator[Client]:
        client, new = self._take()
        sound = False
        try:
            if new:
                missing = client.greet()
                if not self._cleared:
                    exposure.refuse(_succeeding_attempts(client), exposure.listed(missing))
                    self._cleared = True
                _warn_of(missing)
            yield client
            sound = True
        except Exception:
            if self._closed:
                raise interrupted() from None
            raise
        finally:
            self._give_back(client, keep=sound and reuse)

    def _take(self) -> tuple[Client, bool]:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or len(self._busy) < self.workers)
            if self._closed:
                raise interrupted()
            new = not self._idle
            try:
                client = Client() if new else self._idle.pop()
            except OSError as error:
                self._changed.notify()
                raise fault(error.errno, str(error)) from error
            self._busy.add(client)
            return client, new

    def _give_back(self, client: Client, *, keep: bool) -> None:
        with self._changed:
            self._busy.remove(client)
            self._changed.notify()
            if keep and not self._closed:
                self._idle.append(client)
                return
        client.close()


class _CompiledSuites:
    """The most recently used suites, shared by all servers."""

    def __init__(self) -> None:
        self._suites: OrderedDict[Suite, bytes] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()
        self._turns = [threading.Lock() for _ in range(64)]

    def turn(self, suite: Suite) -> threading.Lock:
        """Held while compiling, so that threads with the same suite compile it once."""
        return self._turns[hash(suite) % len(self._turns)]

    def get(self, suite: Suite) -> bytes | None:
        with self._lock:
            if suite in self._suites:
                self._suites.move_to_end(suite)
            return self._suites.get(suite)

    def put(self, suite: Suite, compiled: bytes) -> bytes:
        with self._lock:
            self._suites[suite] = compiled
            self._bytes += len(compiled)
            while self._bytes > _CACHE_BYTES and len(self._suites) > 1:
                self._bytes -= len(self._suites.popitem(last=False)[1])
        return compiled


def _succeeding_attempts(client: Client) -> list[str]:
    """The names of the self-check's attempts that a program can carry out."""
    with exposure.attempts() as attempts:
        cases = tuple(f"attempt({statement!r})" for statement in attempts.values())
        client.call("load", client.call("compile", "", cases), [])
        program = "def attempt(statement): exec(statement)"
        results = client.call("run", program, "attempt", _ATTEMPT_SECONDS, False, False, None)
    # Only a refusal shows confinement. An attempt that failed for another reason shows nothing.
    refused = [detail.startswith("PermissionError") for _, detail in results]
    return [name for name, denied in zip(attempts, refused, strict=True) if not denied]


def _warn_of(missing: dict[str, str]) -> None:
    if missing:
        lacks = exposure.listed(missing)
        risks = "; ".join(_CONSEQUENCES[name] for name in missing if name in _CONSEQUENCES)
        warn_once(f"The sandbox runs without: {lacks}." + (f" Generated code can: {risks}." if risks else ""))
