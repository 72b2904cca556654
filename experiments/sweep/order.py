"""Which piece of work comes next.

Cells of one seed share their first calls on a task, so running them at once would leave workers waiting
for each other. Instead each task is a lane that takes its cells in turn, and lanes run side by side.
Lanes are served seed by seed, so a study that stops early has whole seeds at every setting.
"""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from epic.experiments.sweep.layout import Cell, Work

_OPEN_SEEDS = 2
"""The second keeps the workers busy while the first ends."""


@dataclass
class _Lane:
    cells: deque[Cell] = field(default_factory=deque)
    busy: int = 0


class Order:
    def __init__(self, seeds: Iterable[int], work: Iterable[Work]) -> None:
        by_seed: dict[int, dict[str, _Lane]] = {seed: {} for seed in seeds}
        self.size = 0
        for cell, unit in work:
            by_seed[cell.seed].setdefault(unit, _Lane()).cells.append(cell)
            self.size += 1
        self._seeds = [lanes for lanes in by_seed.values() if lanes]
        self._lock = threading.Lock()

    @contextmanager
    def take(self) -> Iterator[Work]:
        """May be entered `size` times."""
        with self._lock:
            lanes, unit = self._least_busy()
            lane = lanes[unit]
            cell = lane.cells.popleft()
            lane.busy += 1
            if not lane.cells:
                del lanes[unit]
                self._seeds[:_OPEN_SEEDS] = filter(None, self._seeds[:_OPEN_SEEDS])
        try:
            yield Work(cell, unit)
        finally:
            with self._lock:
                lane.busy -= 1

    def _least_busy(self) -> tuple[dict[str, _Lane], str]:
        busy = []
        for lanes in self._seeds[:_OPEN_SEEDS]:
            for unit, lane in lanes.items():
                if not lane.busy:
                    return lanes, unit
                busy.append((lanes, unit))
        return min(busy, key=lambda place: place[0][place[1]].busy)
