"""Remembers the keys and values of prompts, so that a shared start is computed once and stored once."""

from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from epic.models.embedded.checkpoint import Floats
from epic.models.embedded.network import MAX_CONTEXT, Network

Ids = NDArray[np.int32]


def shared_length(a: Ids, b: Ids) -> int:
    """How many tokens two sequences have in common at their start."""
    length = min(len(a), len(b))
    differences = np.flatnonzero(a[:length] != b[:length])
    return int(differences[0]) if len(differences) else length


@dataclass(eq=False)
class _Entry:
    """A prompt, with its keys and values from `start` on. The earlier ones are its parent's."""

    tokens: Ids
    start: int
    state: Floats
    parent: "_Entry | None"

    def lineage(self) -> Iterator["_Entry"]:
        entry: _Entry | None = self
        while entry:
            yield entry
            entry = entry.parent


class PrefixCache:
    """A tree of prompts. When it is full, it forgets the leaf that has gone unused for longest."""

    def __init__(self, network: Network, memory: int | None = None) -> None:
        """`memory` is in bytes. The default holds one whole context, however large the model's tokens are."""
        self._network = network
        self._free = MAX_CONTEXT * network.token_bytes if memory is None else memory
        self._entries: OrderedDict[_Entry, None] = OrderedDict()
        """In order of last use. Using an entry uses its parent next, so the first is always a leaf."""

    def known(self, tokens: Ids) -> int:
        """How many of the first tokens are remembered."""
        return self._closest(tokens)[0]

    def restore(self, slot: int, tokens: Ids, held: int = 0) -> int:
        """Extend a slot with `held` of the tokens as far as they are remembered. Returns its length."""
        length, closest = self._closest(tokens)
        pieces, end = [], length
        for entry in closest.lineage() if closest else ():
            self._entries.move_to_end(entry)
            if (start := max(entry.start, held)) < end:
                pieces.append((start, entry.state[:, :, start - entry.start : end - entry.start]))
                end = start
        for start, state in reversed(pieces):
            self._network.restore(slot, start, state)
        return max(length, held)

    def remember(self, slot: int, tokens: Ids) -> None:
        start, parent = self._closest(tokens)
        if start == len(tokens):
            return
        entry = _Entry(tokens, start, self._network.save(slot, start, len(tokens)), parent)
        self._entries[entry] = None
        self._free -= entry.state.nbytes
        for used in entry.lineage():
            self._entries.move_to_end(used)
        while self._free < 0 and next(iter(self._entries)) is not entry:
            self._free += self._entries.popitem(last=False)[0].state.nbytes

    def _closest(self, tokens: Ids) -> tuple[int, _Entry | None]:
        """The longest remembered start of the tokens: its length, and the entry that holds its end."""
        matches = ((shared_length(entry.tokens, tokens), entry) for entry in self._entries)
        return max((m for m in matches if m[0] > m[1].start), key=lambda m: m[0], default=(0, None))
