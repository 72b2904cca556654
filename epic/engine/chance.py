"""Makes DEAP's random choices repeatable under threads."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from deap import algorithms
from deap.tools import emo, selection

_DRAWING_MODULES = (algorithms, emo, selection)
_lock = threading.Lock()


@contextmanager
def seeded_deap(seed: int) -> Iterator[random.Random]:
    """Give DEAP a private generator. Every search waits for this lock, so do no I/O inside.

    DEAP draws from the `random` module. Seeding that would not do: any thread may draw from it meanwhile.
    """
    rng = random.Random(seed)
    with _lock:
        for module in _DRAWING_MODULES:
            module.random = rng
        try:
            yield rng
        finally:
            for module in _DRAWING_MODULES:
                module.random = random
