"""Splits rows so that each split has every label's share, and no row has a near-duplicate in another."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from random import Random

from epic.core.errors import InputError
from epic.core.notices import counted, warn_once
from epic.core.seeds import derive_seed
from epic.datasets.fields import folded
from epic.fitness.metrics import plain
from epic.tune.labelled.prompts import UserPrompt
from epic.tune.labelled.rows import LabelledRow, classes
from epic.tune.labelled.similarity import Inputs, exact_hash, exact_hashes
from epic.tune.splits import FEWEST, ROW_SHARES, Splits

SHARES = dict(zip(("training", "validation", "test"), ROW_SHARES, strict=True))
_QUOTED = 30
"""An input of this many characters that stands in the prompt's own text is one of its examples."""
Parts = dict[str, list[LabelledRow]]


@dataclass(frozen=True)
class SplitRows:
    rows: list[LabelledRow]
    """The rows that are used."""
    splits: Splits
    """A row's group is its cluster of near-duplicates."""
    example_groups: list[str]
    """The cluster of each worked example that the prompt already has."""
    shaped_by: tuple[str, ...]
    """The fingerprints of the rows that will have shaped the tuned prompt, in this tuning or before."""


def split_rows(
    data: Sequence[LabelledRow],
    given: Mapping[str, Sequence[LabelledRow]],
    limit: int,
    seed: int,
    own: UserPrompt,
) -> SplitRows:
    """Split the rows. `data` fills the splits that are not `given`, with up to `limit` rows.

    No row that shaped the prompt `own`, and no near-duplicate of one, goes to the test split.
    """
    rng = Random(derive_seed(seed, "splits"))
    test, validation, rest = _distinct(given.get("test", ()), given.get("validation", ()), data)
    shuffled = _stratified(rest, rng)
    chosen = shuffled[:limit]
    if len(chosen) < len(rest):
        warn_once(f"Using {len(chosen):,} of the {len(rest):,} rows. --limit sets how many.")
    kin = _Kin([*test, *validation, *chosen], shuffled[limit:], own)
    test = kin.without(test, kin.seen, "of --test-data that shaped the prompt, or resemble one that did")
    held_out = {kin.groups[row.id] for row in test}
    validation = kin.without(
        validation, held_out, "of --validation-data with a near-duplicate in --test-data"
    )
    held_out |= {kin.groups[row.id] for row in validation}
    chosen = kin.without(
        chosen, held_out, "of --data with a near-duplicate in your own validation or test split"
    )
    parts = {"training": [], "validation": validation, "test": test}
    _deal(chosen, parts, [name for name in SHARES if name not in given], kin)
    _check_sizes(parts, kin)
    rows = [row for part in parts.values() for row in part]
    training_ids, validation_ids, test_ids = (
        [row.id for row in _stratified(one, rng)] for one in parts.values()
    )
    splits = Splits(training_ids, validation_ids, test_ids, {row.id: kin.groups[row.id] for row in rows})
    return SplitRows(
        rows, splits, kin.example_groups, kin.shaped_by([*parts["training"], *parts["validation"]])
    )


class _Kin:
    """Which rows are near-duplicates of each other, and which clusters have shaped the prompt before."""

    def __init__(self, rows: Sequence[LabelledRow], unused: Sequence[LabelledRow], own: UserPrompt) -> None:
        self._remembered = own.frame.shaped_by
        known = exact_hashes(self._remembered)
        examples = [
            LabelledRow(f"example/{number}", dict(one.values), one.answer)
            for number, one in enumerate(own.prompt.demonstrations, 1)
        ]
        earlier = [*examples, *(row for row in unused if known and exact_hash(row.text) in known)]
        everything = [*rows, *earlier]
        self._inputs = Inputs([row.text for row in everything])
        self._positions = {row.id: position for position, row in enumerate(everything)}
        leaders = zip(everything, self._inputs.clusters(), strict=True)
        self.groups = {row.id: everything[leader].id for row, leader in leaders}
        self.example_groups = [self.groups[row.id] for row in examples]
        wording = folded(" ".join([own.prompt.text, *(turn.content for turn in own.frame.before)]))
        quoted = [row for row in rows if len(row.text) >= _QUOTED and folded(row.text) in wording]
        matched = [everything[position] for position in self._inputs.matching(self._remembered)]
        self.seen = {self.groups[row.id] for row in (*earlier, *quoted, *matched)}
        self._examples = examples

    def without(self, rows: Sequence[LabelledRow], groups: set[str], reason: str) -> list[LabelledRow]:
        """Return the rows that are in none of these groups, and warn of the others."""
        left_out = [row for row in rows if self.groups[row.id] in groups]
        if left_out:
            warn_once(f"Left out {counted(len(left_out), 'row')} {reason}. For one: {left_out[0].place}.")
        return [row for row in rows if self.groups[row.id] not in groups]

    def shaped_by(self, rows: Sequence[LabelledRow]) -> tuple[str, ...]:
        """Return the remembered fingerprints, and those of these rows and of the prompt's examples."""
        known = exact_hashes(self._remembered)
        new = (row for row in (*rows, *self._examples) if exact_hash(row.text) not in known)
        return tuple(
            sorted({*self._remembered, *(self._inputs.fingerprint(self._positions[row.id]) for row in new)})
        )


def _deal(chosen: Sequence[LabelledRow], parts: Parts, drawn: list[str], kin: _Kin) -> None:
    """Give each cluster, whole, to one of the `drawn` splits."""
    members: dict[str, list[LabelledRow]] = {}
    for row in chosen:
        members.setdefault(kin.groups[row.id], []).append(row)
    if kin.seen & members.keys():
        # The test takes only unseen rows, and validation prefers them. The order is already stratified.
        whole = sum(SHARES[name] for name in drawn)
        for name in [name for name in ("test", "validation") if name in drawn]:
            for group in sorted(members, key=kin.seen.__contains__):
                is_full = len(parts[name]) >= len(chosen) * SHARES[name] / whole
                if is_full or (name == "test" and group in kin.seen):
                    break
                parts[name] += members.pop(group)
        drawn = ["training"]
    clusters = list(members.values())
    if classes(chosen):
        clusters.sort(key=lambda rows: plain(rows[0].label))
    # The largest go first, or one could not be balanced any more.
    for rows in sorted(clusters, key=lambda rows: len(rows) < max(2, len(chosen) / 10)):
        parts[min(drawn, key=lambda name: len(parts[name]) / SHARES[name])] += rows


def _check_sizes(parts: Parts, kin: _Kin) -> None:
    sizes = [len(part) for part in parts.values()]
    if min(sizes) >= FEWEST:
        return
    if kin.seen and len(parts["test"]) < FEWEST:
        raise InputError(
            f"The test needs {FEWEST} rows that have not shaped this prompt, and there are {sizes[2]}. An "
            "earlier tuning used the others, or their near-duplicates. Add new rows, or tune the prompt that "
            "you began with."
        )
    clusters = len({kin.groups[row.id] for part in parts.values() for row in part})
    related = f", in {counted(clusters, 'group')} of near-duplicates" if clusters < sum(sizes) else ""
    raise InputError(
        f"There are too few rows to tune on: {sum(sizes)} with a label and an input of their own{related}. "
        f"Training, validation and test each need {FEWEST}, and would get {sizes[0]}, {sizes[1]} and "
        f"{sizes[2]}. About 20 rows are the least, and 200 or more give a result that can be trusted."
    )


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
