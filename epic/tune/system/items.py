"""The items that a system is scored on, which may be any Python values, and their splits."""

import dataclasses
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from random import Random
from typing import Any

from epic.core.errors import InputError
from epic.core.notices import counted, warn_once
from epic.core.seeds import derive_seed
from epic.datasets.files import encodable
from epic.tune.labelled.similarity import Inputs
from epic.tune.splits import FEWEST, ROW_SHARES, Splits

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_SHARES = dict(zip(("items", "validation", "test"), ROW_SHARES, strict=True))


def describe(value: Any) -> str:
    """Return a value as text that is the same in every process, for checksums and for a model to read."""
    try:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=_plain)
    except (TypeError, ValueError, RecursionError):  # It refers to itself, or has keys that JSON lacks.
        text = _ADDRESS.sub("", repr(value))
    return encodable(text)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(map(describe, value))
    if hasattr(value, "__qualname__"):  # A function or a class.
        return value.__qualname__
    if dataclasses.is_dataclass(value):
        return {one.name: getattr(value, one.name) for one in dataclasses.fields(value)}
    if hasattr(value, "tolist"):  # NumPy's repr leaves out the middle of a long array.
        return value.tolist()
    if _ADDRESS.search(repr(value)) and hasattr(value, "__dict__"):
        return {name: one for name, one in vars(value).items() if not name.startswith("_")}
    return _ADDRESS.sub("", repr(value))


def named_items(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return all items by names such as `test/3`. `given` has the arguments `items`, `validation`, `test`."""
    named: dict[str, Any] = {}
    for name, items in given.items():
        if isinstance(items, str | bytes | os.PathLike | Mapping) or not isinstance(items, Iterable):
            raise InputError(f"{name} must be a sequence, such as a list, not {type(items).__name__}.")
        rows = items.to_dict("records") if hasattr(items, "to_dict") and hasattr(items, "columns") else items
        named |= {f"{name}/{position}": item for position, item in enumerate(rows)}
    return named


def split_items(texts: Mapping[str, str], given: Iterable[str], seed: int) -> Splits:
    """Split the items so that none has a near-duplicate in another split.

    Args:
        texts: Each item's description, by its name.
        given: The names of the splits that the user gave. `items` fills the others.
        seed: Decides which items go where.

    Raises:
        InputError: Too few items are left to tune on.
    """
    groups, rng = _groups(texts), Random(derive_seed(seed, "splits"))
    parts: dict[str, list[str]] = {}
    held_out: set[str] = set()
    for name in reversed(_SHARES):
        own = [item for item in texts if item.startswith(f"{name}/")]
        parts[name] = [item for item in own if groups[item] not in held_out]
        held_out |= {groups[item] for item in own}
        if left_out := len(own) - len(parts[name]):
            warn_once(f"Left out {counted(left_out, 'item')} of `{name}` that a held-out item resembles.")
    members: dict[str, list[str]] = {}
    for item in parts["items"]:
        members.setdefault(groups[item], []).append(item)
    count, parts["items"] = len(parts["items"]), []
    drawn = [name for name in _SHARES if name == "items" or name not in given]
    clusters = rng.sample(list(members.values()), len(members))
    # The largest go first, or one could not be balanced any more.
    for cluster in sorted(clusters, key=lambda items: len(items) < max(2, count / 10)):
        parts[min(drawn, key=lambda name: len(parts[name]) / _SHARES[name])] += cluster
    training, validation, test = (rng.sample(parts[name], len(parts[name])) for name in _SHARES)
    _check_sizes(training, validation, groups, own_validation="validation" in given)
    return Splits(training, validation, test, groups)


def _groups(texts: Mapping[str, str]) -> dict[str, str]:
    names = list(texts)
    if len(set(texts.values())) < 2:  # Items that all look alike, such as handles, say nothing of their kin.
        return {name: name for name in names}
    leaders = Inputs(list(texts.values())).clusters()
    return {name: names[leader] for name, leader in zip(names, leaders, strict=True)}


def _check_sizes(
    training: Sequence[str], validation: Sequence[str], groups: Mapping[str, str], *, own_validation: bool
) -> None:
    if own_validation and 0 < len(validation) < FEWEST:
        raise InputError(f"validation needs {FEWEST} items or more. Leave it out, and EPiC draws one.")
    distinct = len({groups[item] for item in (*training, *validation)})
    if len(training) < FEWEST or distinct < FEWEST + 2:
        raise InputError(
            f"There are too few items to tune on: {len(training)} for training and {len(validation)} for "
            f"validation, of which {distinct} are distinct. About 20 items are the least, and 200 or more "
            "give a result that can be trusted."
        )
