"""Successive halving: candidates meet the same few items, and only the better half gets more."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from random import Random

from epic.core.prompt import Prompt
from epic.engine.individual import Individual, Score

Scorer = Callable[[Sequence[Prompt], Sequence[str]], list[Score]]
Keep = Callable[[Sequence[Individual], int], list[Individual]]
_SMALLEST_BATCH = 4


def rungs(candidates: int, items: int) -> list[tuple[int, int]]:
    """How many candidates are left at each step, and how many items they have met by its end."""
    cuts = (candidates - 1).bit_length()
    return [
        (-(-candidates // 2**cut), min(items, max(_SMALLEST_BATCH, items // 2 ** (cuts - cut))))
        for cut in range(cuts + 1)
    ]


def trials_needed(candidates: int, items: int) -> int:
    steps = rungs(candidates, items)
    before = [0, *(met for _, met in steps)]
    return sum(left * (met - earlier) for (left, met), earlier in zip(steps, before, strict=False))


def telling_first(items: Sequence[str], solvable: Collection[str], seed: int) -> list[str]:
    """Two items that some template has solved for each one that none has, which seldom tells two apart."""
    shuffled = Random(seed).sample(items, len(items))
    known, other = ([item for item in shuffled if (item in solvable) == side] for side in (True, False))
    places = {item: n / 2 for n, item in enumerate(known)} | {item: n + 0.75 for n, item in enumerate(other)}
    return sorted(items, key=places.__getitem__)


def race(
    candidates: Sequence[Individual], items: Sequence[str], score: Scorer, keep: Keep
) -> list[Individual]:
    """Every candidate, scored on the items that it met. The first is the winner, which met them all."""
    running, out = list(candidates), list[Individual]()
    for left, met in rungs(len(candidates), len(items)):
        survivors = keep(running, left) if left < len(running) else running
        out = [one for one in running if one not in survivors] + out
        scores = score([one.prompt for one in survivors], items[:met])
        running = [replace(one, score=new) for one, new in zip(survivors, scores, strict=True)]
    return running + out
