"""Trying again after a failure, and holding the whole run back in an outage or after a rate limit."""

import math
import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from epic.core.errors import CallFailed, Paused
from epic.core.notices import warn_once
from epic.models.halt import Halt

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class RetryPolicy:
    """Times are in seconds. The defaults outlast a limit that is counted by the minute."""

    tries: int = 8
    first_delay: float = 1.0
    max_delay: float = 60.0
    max_retry_after: float = 600.0
    """A server that asks for a longer wait pauses the run."""


class Retrier:
    def __init__(self, policy: RetryPolicy, halt: Halt) -> None:
        self._policy = policy
        self._halt = halt
        self._jitter = random.Random()  # Drawing from the global generator would disturb DEAP's.
        self._active = 0
        self._limit = math.inf
        self._quiet_until = 0.0
        self._round = 0  # Calls that were refused together count as one refusal.
        self._refused_rounds = 0
        self._scout: int | None = None
        """In an outage that may cost money, the one thread that goes on trying."""

    def run(self, attempt: Callable[[], T]) -> T:
        failures = 0
        try:
            while True:
                try:
                    return self._try(attempt)
                except CallFailed as failure:
                    if not failure.rate_limited:
                        failures += 1
                        delay = self._delay(failure, failures)
                        warn_once(f"{str(failure).rstrip('.')}. Trying again.", topic=str(failure)[:80])
                        self._halt.sleep(delay)
        finally:
            with self._halt.changed:
                if self._scout == threading.get_ident():
                    self._scout = None
                    self._halt.changed.notify_all()

    def _try(self, attempt: Callable[[], T]) -> T:
        started_in = self._enter()
        try:
            result = attempt()
        except CallFailed as failure:
            if failure.rate_limited:
                self._slow_down(failure, started_in)
            elif failure.billed:
                with self._halt.changed:
                    self._scout = self._scout or threading.get_ident()
            raise
        except Paused as pause:
            self._halt.set(pause)  # Before a waiting call takes our place.
            raise
        else:
            self._speed_up()
            return result
        finally:
            with self._halt.changed:
                self._active -= 1
                self._halt.changed.notify_all()

    def _enter(self) -> int:
        with self._halt.changed:
            self._halt.check()
            while (
                (quiet := self._quiet_until - time.monotonic()) > 0
                or self._active + 1 > self._limit
                or self._scout not in (None, threading.get_ident())
            ):
                self._halt.wait(quiet if quiet > 0 else None)
            self._active += 1
            return self._round

    def _slow_down(self, failure: CallFailed, started_in: int) -> None:
        with self._halt.changed:
            if started_in == self._round:
                self._round += 1
                self._refused_rounds += 1
                self._limit = max(1.0, min(self._limit, self._active) / 2)
            delay = self._delay(failure, max(1, self._refused_rounds))
            self._quiet_until = max(self._quiet_until, time.monotonic() + delay)
        warn_once("The endpoint is limiting the rate of calls, so the run is slowing down.")

    def _speed_up(self) -> None:
        with self._halt.changed:
            self._refused_rounds, self._scout = 0, None
            self._limit += max(1 / self._limit, 0.1)

    def _delay(self, failure: CallFailed, failures: int) -> float:
        """How long to wait before the next try. Raises Paused if there should be none."""
        asked = failure.retry_after or 0.0
        if asked > self._policy.max_retry_after:
            raise self._give_up(f"The endpoint asks for a wait of {asked:,.0f} seconds", failure) from failure
        if failures >= self._policy.tries:
            raise self._give_up(f"The endpoint failed {failures} times in a row", failure) from failure
        backoff = min(self._policy.max_delay, self._policy.first_delay * 2.0 ** min(failures - 1, 64))
        return max(backoff * self._jitter.uniform(0.75, 1.0), asked)

    def _give_up(self, what: str, failure: CallFailed) -> Paused:
        pause = Paused("endpoint", f"{what}: {str(failure).rstrip('.')}. Continue later with `epic resume`.")
        self._halt.set(pause)
        return pause
