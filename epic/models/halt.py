"""The one place where a gateway's threads wait, so that a pause wakes them all."""

import threading
import time

from epic.core.errors import Paused


class Halt:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        """Guards the state that threads wait on. Never held during I/O."""
        self._why: tuple[str, str] | None = None

    @property
    def interrupted(self) -> bool:
        return self._why is not None and self._why[0] == "interrupted"

    def set(self, pause: Paused) -> None:
        """The first reason stands, unless the user interrupts."""
        with self.changed:
            if self._why is None or pause.reason == "interrupted":
                self._why = (pause.reason, str(pause))
            self.changed.notify_all()

    def check(self) -> None:
        if self._why is not None:
            raise Paused(*self._why)

    def wait(self, seconds: float | None = None) -> None:
        """With `changed` held, wait for a change."""
        self.check()
        self.changed.wait(seconds)
        self.check()

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        with self.changed:
            while (left := end - time.monotonic()) > 0:
                self.wait(left)
