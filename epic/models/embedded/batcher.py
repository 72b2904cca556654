"""Advances the samples of all threads together, one token a step. Samples join and leave at any step."""

import threading
from collections import deque
from collections.abc import Iterable

from epic.core.errors import Paused
from epic.models.embedded.network import Network
from epic.models.embedded.prefixes import PromptReader
from epic.models.embedded.sampling import Draft


class Batcher:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._reader = PromptReader(network)
        self._waiting: deque[Draft] = deque()
        self._active: list[Draft] = []
        """A draft's index is its slot."""
        self._changed = threading.Condition()
        self._failure: Paused | None = None
        self._thread = threading.Thread(target=self._serve, name="embedded model", daemon=True)
        self._thread.start()

    def submit(self, drafts: Iterable[Draft]) -> None:
        with self._changed:
            self._raise_if_stopped()
            self._waiting.extend(drafts)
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
                    self._changed.wait_for(lambda: self._waiting or self._active or self._failure)
                self._raise_if_stopped()
                self._admit()
                self._step()
        except Exception as error:
            self._stop(Paused("endpoint", f"The embedded model failed: {error!r}"))
        for draft in (*self._active, *self._waiting):
            if not draft.result.done():
                draft.result.set_exception(self._failure)

    def _admit(self) -> None:
        while self._waiting and len(self._active) < self._network.slots:
            self._active.append(draft := self._waiting.popleft())
            # The prompt's last token goes in with the first step, which yields its logits.
            self._reader.read(len(self._active) - 1, draft.prompt[:-1], self._raise_if_stopped)

    def _step(self) -> None:
        active = self._active
        logits = self._network.step([d.last_token for d in active], [d.last_position for d in active])
        for slot in reversed(range(len(active))):
            active[slot].extend(logits[slot])
            if active[slot].result.done():
                last = active.pop()
                if slot < len(active):
                    self._network.move(len(active), slot, last.last_position)
                    active[slot] = last
