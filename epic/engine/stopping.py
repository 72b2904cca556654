"""When a search ends."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class StoppingRule:
    generations: int
    """After generation 0, which is the original prompt alone."""
    patience: int | None = None
    """Bred generations in a row that may fail to beat the best."""
    target: float | None = None

    def reached(self, fitness: float) -> bool:
        """Return whether this fitness meets the target, if there is one."""
        return self.target is not None and fitness >= self.target

    def reason(self, best_by_generation: Sequence[float]) -> str | None:
        """Return why the search should end, given each generation's best fitness, or None to go on."""
        best, generation = max(best_by_generation), len(best_by_generation) - 1
        if self.reached(best):
            return "target"
        if generation >= self.generations:
            return "generations"
        if self.patience and generation - max(1, best_by_generation.index(best)) >= self.patience:
            return "stalled"
        return None
