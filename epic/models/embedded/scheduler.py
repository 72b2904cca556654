"""Decides what each pass of the network computes: pieces of a few prompts, and a token of every sample.

The samples of one request share a slot for as long as they draw the same tokens.

ONNX Runtime's attention rounds in one way for a single token, and in another for several, wherever they are
cut. So that no reply depends on the schedule, a token's place alone decides which way it goes: see `_bulk`.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np

from epic.models.embedded.checkpoint import Floats
from epic.models.embedded.network import LANES, Network, Tokens
from epic.models.embedded.prefixes import Ids, PrefixCache, shared_length
from epic.models.embedded.sampling import Draft, Prediction

_PIECE = 64
"""The most tokens of one prompt in a pass."""
_WORTH_WAITING = 8
"""A prompt waits for another to be read, if that saves it this many tokens."""


def _bulk(prompt: tuple[int, ...]) -> Ids:
    """The start of a prompt that is read several tokens at a time. The rest goes token by token.

    The last token yields the first logits. The one before it goes singly too if blocks of 32 would leave it
    over: stored replies were computed so, and `files._REPLY_VERSION` must rise if this rule changes.
    """
    return np.array(prompt[:-2] if len(prompt) % 32 == 2 else prompt[:-1], np.int32)


@dataclass
class _Branch:
    """Drafts with the same prompt and the same output so far."""

    drafts: list[Draft]
    bulk: Ids
    known: int
    """How many tokens have keys and values, once the bulk is read."""
    parked: Floats | None = None
    """Those after the bulk, while it waits for a slot."""

    @property
    def tokens(self) -> tuple[int, ...]:
        return (*self.drafts[0].prompt, *self.drafts[0].output)

    @property
    def longest(self) -> int:
        return self.drafts[0].longest

    def advance(self, logits: Floats) -> list["_Branch"]:
        """The branches that go on."""
        self.known += 1
        if self.known < len(self.drafts[0].prompt):
            return [self]
        prediction = Prediction(logits)
        drawn: dict[int, list[Draft]] = {}
        for draft in self.drafts:
            draft.extend(prediction)
            if not draft.result.done():
                drawn.setdefault(draft.output[-1], []).append(draft)
        return [_Branch(drafts, self.bulk, self.known) for drafts in drawn.values()]


@dataclass
class _Reading:
    """A branch whose prompt is in a lane, and the slot that is kept for it."""

    branch: _Branch
    slot: int
    position: int

    def next_piece(self) -> Tokens:
        """Never a single token: a lone last one is read with its neighbour, which comes out as before."""
        start = min(self.position, len(self.branch.bulk) - 2)
        return Tokens(self.branch.bulk[start : start + _PIECE].tolist(), start)


class Scheduler:
    """Moves branches from the queue through a lane to a slot of their own. Not thread-safe."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._prefixes = PrefixCache(network)
        self._waiting: deque[_Branch] = deque()
        self._reading: dict[int, _Reading] = {}
        self._writing: dict[int, _Branch] = {}
        self._held: dict[int, Ids] = {lane: np.array([], np.int32) for lane in LANES}
        """What each lane read last. It is still there, and the next prompt often starts alike."""

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self._reading or self._writing)

    def add(self, drafts: list[Draft]) -> None:
        """Queue drafts that have one prompt."""
        bulk = _bulk(drafts[0].prompt)
        self._waiting.append(_Branch(drafts, bulk, len(bulk)))

    def advance(self) -> None:
        """Run one pass."""
        while self._waiting and self._admit(self._waiting[0]):
            self._waiting.popleft()
        pieces = {lane: reading.next_piece() for lane, reading in self._reading.items()}
        steps = {slot: Tokens([b.tokens[b.known]], b.known) for slot, b in self._writing.items()}
        logits = self._network.run(pieces | steps)
        advanced = {slot: self._writing.pop(slot).advance(logits[slot]) for slot in steps}
        # Slots that end are freed before others look for one.
        for slot, branches in sorted(advanced.items(), key=lambda pair: len(pair[1])):
            self._continue(slot, branches)
        for lane, piece in pieces.items():
            self._read_up_to(lane, piece.position + len(piece.ids))

    def _admit(self, branch: _Branch) -> bool:
        """Start on a branch, unless it has to wait."""
        free = [lane for lane in LANES if lane not in self._reading]
        if not free or (branch.parked is None and self._should_wait(branch)):
            return False
        if (slot := self._network.take_slot(branch.longest)) is None:
            return False
        held, lane = max((shared_length(self._held[lane], branch.bulk), lane) for lane in free)
        self._held[lane] = branch.bulk
        self._reading[lane] = _Reading(branch, slot, 0)
        self._read_up_to(lane, self._prefixes.restore(lane, branch.bulk, held))
        return True

    def _should_wait(self, branch: _Branch) -> bool:
        reading = [reading.branch for reading in self._reading.values()]
        # Leave room for a quarter of the drafts that still share a slot to need their own.
        needed = sum(1 + len(other.drafts) // 4 for other in (*reading, *self._writing.values()))
        if needed >= self._network.room(branch.longest):
            return True
        coming = max((shared_length(other.bulk, branch.bulk) for other in reading), default=0)
        return coming >= self._prefixes.known(branch.bulk) + _WORTH_WAITING

    def _read_up_to(self, lane: int, position: int) -> None:
        reading = self._reading[lane]
        reading.position, branch = position, reading.branch
        if position < len(branch.bulk):
            return
        self._prefixes.remember(lane, branch.bulk)
        self._network.copy(lane, reading.slot, position)
        if branch.parked is not None:
            self._network.restore(reading.slot, position, branch.parked)
            branch.parked = None
        self._writing[reading.slot] = branch
        del self._reading[lane]

    def _continue(self, slot: int, branches: list[_Branch]) -> None:
        """The first branch keeps the slot. Each other one gets a copy, or waits at the head of the queue."""
        if not branches:
            self._network.free_slot(slot)
            return
        self._writing[slot] = first = branches[0]
        parked = None
        for branch in branches[1:]:
            if (target := self._network.take_slot(branch.longest)) is not None:
                self._network.copy(slot, target, branch.known)
                self._writing[target] = branch
                continue
            if parked is None:
                parked = self._network.save(slot, len(first.bulk), first.known)
            branch.parked = parked
            self._waiting.appendleft(branch)
