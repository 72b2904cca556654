"""Macro-F1, which scores a whole set of replies, and the scores for single rows that stand in for it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean

from epic.fitness.metrics.text import plain

_LEAST_COST = 0.25


def macro_f1(labels: Sequence[str], named: Sequence[str | None]) -> float:
    """Return the mean F1 over the classes that occur as a label or as an answer.

    `named` has the class that each reply named. None or "" is a miss, and is no class itself.
    """
    wanted = [plain(label) for label in labels]
    given = [plain(name) if name else None for name in named]
    right = Counter(label for label, name in zip(wanted, given, strict=True) if label == name)
    occurrences = Counter(name for name in (*wanted, *given) if name is not None)
    return fmean(2 * right[name] / count for name, count in occurrences.items())


def pseudo_values(labels: Sequence[str], named: Sequence[str | None]) -> list[float]:
    """Return a value for each row, whose mean is the macro-F1 and whose spread gives its standard error.

    These are the jackknife's pseudo-values, centred on the macro-F1. A paired test may take them as it
    takes each row's score under any other metric.
    """
    pairs, whole = list(zip(labels, named, strict=True)), macro_f1(labels, named)
    if len(pairs) < 2:
        return [whole]
    # Rows with the same label and answer have the same value, so one of each kind is left out.
    positions = {pair: position for position, pair in enumerate(pairs)}
    without = {
        pair: macro_f1([*labels[:at], *labels[at + 1 :]], [*named[:at], *named[at + 1 :]])
        for pair, at in positions.items()
    }
    mean = fmean(without[pair] for pair in pairs)
    return [whole + (len(pairs) - 1) * (mean - without[pair]) for pair in pairs]


def credit_for_mistake(label: str, named: str, counts: Mapping[str, int]) -> float:
    """Return a wrong row's score for a search: 0 if it costs macro-F1 the most, and at most 0.75.

    A miss lowers the F1 of the label's class, and a false alarm that of the named class, each in inverse
    proportion to the class's size in `counts`. Near an F1 of 2/3, the miss weighs twice as much.
    """
    smallest = sorted(counts.values())[:2]
    highest = 2 / smallest[0] + 1 / smallest[-1]
    cost = 2 / counts.get(label, smallest[0]) + 1 / counts.get(named, smallest[0])
    return 1 - min(1.0, max(_LEAST_COST, cost / highest))
