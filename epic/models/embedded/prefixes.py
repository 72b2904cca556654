"""Reads prompts into slots, and remembers them so that a shared start is computed once."""

from collections import OrderedDict
from collections.abc import Callable

from epic.models.embedded.checkpoint import Floats
from epic.models.embedded.network import Network

CHUNK = 32
_MEMORY = 500_000_000


class PromptReader:
    """Chunks start at fixed positions, so the arithmetic is the same whatever was remembered."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._states: OrderedDict[tuple[int, ...], Floats] = OrderedDict()

    def read(self, slot: int, tokens: tuple[int, ...], checkpoint: Callable[[], None] = lambda: None) -> None:
        """`checkpoint` is called before each chunk, and may raise to give up."""
        known = max(self._states, key=lambda other: _reusable(other, tokens), default=())
        if start := _reusable(known, tokens):
            self._states.move_to_end(known)
            self._network.restore(slot, self._states[known], start)
        if start == len(tokens):
            return
        for position in range(start, len(tokens), CHUNK):
            checkpoint()
            self._network.read(slot, tokens[position : position + CHUNK], position)
        self._states[tokens] = self._network.save(slot, len(tokens))
        while len(self._states) > 1 and sum(state.nbytes for state in self._states.values()) > _MEMORY:
            self._states.popitem(last=False)


def _reusable(known: tuple[int, ...], tokens: tuple[int, ...]) -> int:
    if known == tokens:
        return len(tokens)
    end = 0
    while end + CHUNK <= len(tokens) and known[end : end + CHUNK] == tokens[end : end + CHUNK]:
        end += CHUNK
    return end
