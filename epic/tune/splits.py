"""Training, validation and test splits that share no function."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from random import Random

from epic.core.errors import InputError
from epic.core.seeds import derive_seed

SHARES = (0.2, 0.2, 0.6)
"""For bugs and tasks. Only two templates ever meet the test split, so its size costs least."""
ROW_SHARES = (0.4, 0.3, 0.3)
"""For a user's own items. With less for validation, 200 rows could not show a gain of 20 points reliably."""
FEWEST = 4
FEWEST_TO_VALIDATE = 20
"""With fewer validation items than this, a tuning of a user's own items is cross-validated."""


@dataclass(frozen=True, slots=True)
class Splits:
    training: list[str]
    validation: list[str]
    test: list[str]
    groups: dict[str, str]
    """Each item's function."""

    def interleaved(self) -> "Splits":
        """Return the splits with their groups taking turns, so that any start of a split is varied."""

        def mixed(items: list[str]) -> list[str]:
            turns: defaultdict[str, Iterator[int]] = defaultdict(count)
            return sorted(items, key=lambda item: next(turns[self.groups[item]]))

        return Splits(mixed(self.training), mixed(self.validation), self.test, self.groups)


def by_function(
    groups: Mapping[str, str], seed: int, noun: str, advice: str, shares: Sequence[float] = SHARES
) -> Splits:
    """Split items so that each group, such as a function's bugs, is whole in one split.

    Args:
        groups: Each item's group.
        seed: Shuffles the groups.
        noun: What an item is called, for the error if there are too few.
        advice: What that error tells the user to do.
        shares: Of training, validation and test.
    """
    members: dict[str, list[str]] = {}
    for item, group in groups.items():
        members.setdefault(group, []).append(item)
    functions = list(members.values())
    Random(derive_seed(seed, "splits")).shuffle(functions)
    parts: tuple[list[str], ...] = ([], [], [])
    # The largest go first, or one could not be balanced any more.
    for items in sorted(functions, key=lambda items: len(items) < len(groups) / 10):
        parts[min(range(3), key=lambda index: len(parts[index]) / shares[index])].extend(items)
    return checked(Splits(parts[0], parts[1], parts[2], dict(groups)), noun, advice)


def folds(items: Sequence[str], groups: Mapping[str, str], number: int) -> list[list[str]]:
    """Deal the items' groups, each whole, into this many folds for cross-validation."""
    order = {group: place for place, group in enumerate(dict.fromkeys(groups[item] for item in items))}
    return [[item for item in items if order[groups[item]] % number == fold] for fold in range(number)]


def checked(splits: Splits, noun: str, advice: str) -> Splits:
    """Return the splits, or raise InputError with the `advice` if one has too few items."""
    sizes = len(splits.training), len(splits.validation), len(splits.test)
    if min(sizes) < FEWEST:
        raise InputError(
            f"There are too few {noun}s to tune on: {sum(sizes)}, in {len(set(splits.groups.values()))} "
            f"functions. Training, validation and test each need {FEWEST}, and would get "
            f"{sizes[0]}, {sizes[1]} and {sizes[2]}. {advice}"
        )
    return splits
