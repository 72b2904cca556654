"""The trade between fixes and tokens."""

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def front(points: Sequence[T], solved: Callable[[T], float], tokens: Callable[[T], float]) -> list[T]:
    """Return the points that solve something, and more than any cheaper one. The cheapest is first."""
    kept: list[T] = []
    for point in sorted(points, key=lambda point: (tokens(point), -solved(point))):
        if solved(point) > (solved(kept[-1]) if kept else 0):
            kept.append(point)
    return kept
