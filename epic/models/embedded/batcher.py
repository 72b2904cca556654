"""The thread that serves the calls of all other threads together. Calls join and leave at any pass."""

import threading
from collections.abc import Iterable

from epic.core.errors import Paused
from epic.models.embedded.network import Network
from epic.models.embedded.sampling import Draft
from epic.models.embedded.scheduler import Scheduler


class Batcher:
    def __init__(self, network: Network) -> None:
        self._scheduler = Scheduler(network)
        self._arrived: list[list[Draft]] = []
        self._unfinished: list[Draft] = []
        self._changed = threading.Condition()
        self._failure: Paused | None = None
        self._thread = threading.Thread(target=self._serve, name="embedded model", daemon=True)
        self._thread.start()

    def submit(self, drafts: Iterable[Draft]) -> None:
        """Queue drafts that have one prompt. Each one's `result` is set when it ends."""
        with self._changed:
            self._raise_if_stopped()
            if call := list(drafts):
                self._arrived.append(call)
                self._unfinished = [draft for draft in (*self._unfinished, *call) if not draft.result.done()]
                self._changed.notify()

    def close(self) -> None:
        self._stop(Paused("interrupted", "The model was stopped."))
        self._thread.join()

    def _stop(self, failure: Paused) -> None:
        with self._changed:
            self._failure = self._failure or failure
            self._changed.notify()

    def _raise_if_stopped(self) -> None:
        if self._failure:
            raise self._failure

    def _serve(self) -> None:
        try:
            while True:
                with self._changed:
                    self._changed.wait_for(lambda: self._arrived or self._scheduler.busy or self._failure)
                    arrived, self._arrived = self._arrived, []
                self._raise_if_stopped()
                for call in arrived:
                    self._scheduler.add(call)
                self._scheduler.advance()
        except Exception as error:
            self._stop(Paused("endpoint", f"The embedded model failed: {error!r}"))
        for draft in self._unfinished:
            if not draft.result.done():
                draft.result.set_exception(self._failure)
