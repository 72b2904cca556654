"""Advances the samples of all threads together, one token a step. Samples join and leave at any step.

The samples of one request share a slot for as long as they draw the same tokens.
"""

import threading
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from epic.core.errors import Paused
from epic.models.embedded.checkpoint import Floats
from epic.models.embedded.network import Network
from epic.models.embedded.prefixes import PromptReader
from epic.models.embedded.sampling import Draft


@dataclass
class _Branch:
    """Drafts with the same prompt and the same output so far."""

    drafts: list[Draft]
    known: int = 0
    """How many of those tokens its slot holds."""

    @property
    def tokens(self) -> tuple[int, ...]:
        return (*self.drafts[0].prompt, *self.drafts[0].output)

    def advance(self, logits: Floats) -> list["_Branch"]:
        """The branches that go on."""
        self.known += 1
        if self.known < len(self.tokens):  # It had to wait for a slot, and is catching up.
            return [self]
        drawn: dict[int, list[Draft]] = {}
        for draft in self.drafts:
            draft.extend(logits)
            if not draft.result.done():
                drawn.setdefault(draft.output[-1], []).append(draft)
        return [_Branch(drafts, self.known) for drafts in drawn.values()]


class Batcher:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._reader = PromptReader(network)
        self._waiting: deque[_Branch] = deque()
        self._active: list[_Branch] = []
        """A branch's index is its slot."""
        self._changed = threading.Condition()
        self._failure: Paused | None = None
        self._thread = threading.Thread(target=self._serve, name="embedded model", daemon=True)
        self._thread.start()

    def submit(self, drafts: Iterable[Draft]) -> None:
        """The drafts must have one prompt."""
        with self._changed:
            self._raise_if_stopped()
            self._waiting.append(_Branch(list(drafts)))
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
        for draft in (draft for branch in (*self._active, *self._waiting) for draft in branch.drafts):
            if not draft.result.done():
                draft.result.set_exception(self._failure)

    def _admit(self) -> None:
        """Leave room for a quarter of the drafts that still share a slot to need their own."""
        while self._waiting and sum(1 + len(b.drafts) // 4 for b in self._active) < self._network.slots:
            self._active.append(branch := self._waiting.popleft())
            # The prompt's last token goes in with the first step, which yields its logits.
            start = branch.drafts[0].prompt[:-1]
            self._reader.read(len(self._active) - 1, start, self._raise_if_stopped)
            branch.known = len(start)

    def _step(self) -> None:
        active, network = self._active, self._network
        logits = network.step([b.tokens[b.known] for b in active], [b.known for b in active])
        for slot in reversed(range(len(active))):
            branches = active[slot].advance(logits[slot])
            if not branches:
                last = active.pop()
                if slot < len(active):
                    network.move(len(active), slot, last.known)
                    active[slot] = last
                continue
            active[slot], free = branches[0], network.slots - len(active)
            self._waiting.extendleft(branches[1 + free :])
            for branch in branches[1 : 1 + free]:
                active.append(branch)
                network.move(slot, len(active) - 1, branch.known)
