"""Reads labelled rows, and splits them so that each split has every label's share and no input twice."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from random import Random

from epic.core.errors import InputError
from epic.core.notices import counted, warn_once
from epic.core.seeds import derive_seed
from epic.datasets.tables import folded, read_table
from epic.fitness.metrics import plain
from epic.tune.splits import FEWEST, Splits

SHARES = {"training": 0.5, "validation": 0.2, "test": 0.3}
"""Training gets the most, since the worked examples come from it."""
_MOST_CLASSES = 100


@dataclass(frozen=True, slots=True)
class LabelledRow:
    id: str
    """Such as data/3, for the third row of `--data`."""
    values: dict[str, str]
    """By the prompt's placeholders."""
    label: str
    place: str = ""
    """For messages: "data.csv, line 4"."""


def read_rows(path: str, columns: Sequence[str], label: str, name: str) -> list[LabelledRow]:
    """The rows that have both an input and a label."""
    rows, incomplete = [], []
    for number, row in enumerate(read_table(path, [*columns, label]), 1):
        values = {name: row.cells[name] for name in columns}
        if plain(row.cells[label]) and any(values.values()):
            rows.append(LabelledRow(f"{name}/{number}", values, row.cells[label], row.place))
        else:
            incomplete.append(row.place)
    if incomplete:
        count = counted(len(incomplete), "row")
        warn_once(f"Left out {count} with no input or no label. The first: {incomplete[0]}.")
    return rows


def classes(rows: Sequence[LabelledRow]) -> list[str]:
    """The labels, if they are a few that repeat, as in a classification. Otherwise nothing."""
    spellings: dict[str, str] = {}
    for row in rows:
        spellings.setdefault(plain(row.label), row.label)
    return sorted(spellings.values()) if len(spellings) <= min(_MOST_CLASSES, len(rows) / 2) else []


def split_rows(
    data: Sequence[LabelledRow], given: Mapping[str, Sequence[LabelledRow]], limit: int, seed: int
) -> tuple[list[LabelledRow], Splits]:
    """The rows that are used, and their splits. `data` fills those that are not `given`, up to `limit`."""
    rng = Random(derive_seed(seed, "splits"))
    test, validation, rest = _distinct(given.get("test", ()), given.get("validation", ()), data)
    parts = {"training": [], "validation": validation, "test": test}
    drawn = [name for name in SHARES if name not in given]
    chosen = _stratified(rest, rng)[:limit]
    if len(chosen) < len(rest):
        warn_once(f"Using {len(chosen):,} of the {len(rest):,} rows. --limit sets how many.")
    for row in sorted(chosen, key=lambda row: plain(row.label)) if classes(chosen) else chosen:
        parts[min(drawn, key=lambda name: len(parts[name]) / SHARES[name])].append(row)
    if min(sizes := [len(part) for part in parts.values()]) < FEWEST:
        raise InputError(
            f"There are too few rows to tune on: {sum(sizes)} with a label and an input of their own. "
            f"Training, validation and test each need {FEWEST}, and would get {sizes[0]}, {sizes[1]} and "
            f"{sizes[2]}. About 20 rows are the least, and 200 or more give a result that can be trusted."
        )
    rows = [row for part in parts.values() for row in part]
    ids = ([row.id for row in _stratified(part, rng)] for part in parts.values())
    return rows, Splits(next(ids), next(ids), next(ids), {row.id: row.id for row in rows})


def _distinct(*parts: Iterable[LabelledRow]) -> list[list[LabelledRow]]:
    """The parts, with each input only where it first appears."""
    first: dict[tuple[str, ...], LabelledRow] = {}
    kept: list[list[LabelledRow]] = [[] for _ in parts]
    repeats = []
    for part, rows in zip(kept, parts, strict=True):
        for row in rows:
            earlier = first.setdefault(tuple(map(folded, row.values.values())), row)
            if earlier is row:
                part.append(row)
            else:
                repeats.append((row, earlier))
    if repeats:
        differing = [(row, earlier) for row, earlier in repeats if plain(row.label) != plain(earlier.label)]
        row, earlier = (differing or repeats)[0]
        labels = f", {len(differing)} with another label" if differing else ""
        warn_once(
            f"Left out {counted(len(repeats), 'row')} whose input is repeated{labels}. "
            f"For one, {row.place} repeats {earlier.place}."
        )
    return kept


def _stratified(rows: Sequence[LabelledRow], rng: Random) -> list[LabelledRow]:
    """Shuffled, so that every start of the list has each label in about its share."""
    by_label: dict[str, list[LabelledRow]] = {}
    for row in rng.sample(rows, len(rows)):
        by_label.setdefault(plain(row.label), []).append(row)
    placed = [((n + rng.random()) / len(own), row) for own in by_label.values() for n, row in enumerate(own)]
    return [row for _, row in sorted(placed, key=lambda pair: pair[0])]
