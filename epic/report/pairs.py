"""Compares runs task by task."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from epic.report import charts
from epic.report.blocks import Block, Cell, Column, Estimate, Figure, Note, Table
from epic.report.scores import Outcome, Score
from epic.report.svg import Axis, shortened
from epic.stats.intervals import paired_difference

MOST_FOR_ALL_PAIRS = 4
"""More runs than this are each compared with the first alone."""
_LEVEL = 0.05


@dataclass(frozen=True)
class Pair:
    a: Score
    b: Score
    outcomes: list[tuple[Outcome, Outcome]]

    @property
    def only(self) -> tuple[int, int]:
        """How many tasks each solved alone."""
        differing = [a.solved for a, b in self.outcomes if a.solved != b.solved]
        return sum(differing), len(differing) - sum(differing)

    def difference(self, field: str) -> Estimate:
        a, b = ([getattr(outcome, field) for outcome in side] for side in zip(*self.outcomes, strict=True))
        mean, low, high = paired_difference(a, b, 0)
        # With no spread to resample, a bootstrap would claim certainty.
        return Estimate(mean, low, high) if low < high else Estimate(mean)

    def p_value(self) -> float:
        from scipy.stats import binomtest

        return float(binomtest(self.only[0], sum(self.only)).pvalue) if any(self.only) else 1.0

    def verdict(self, p: float) -> str:
        better = self.a if self.only[0] > self.only[1] else self.b
        return f"{better.run.label} solves more" if p < _LEVEL else "cannot be told apart"


def compare(scores: Sequence[Score], noun: str) -> tuple[list[Block], list[Block]]:
    """The figure, and what follows the row of figures."""
    if len(scores) < 2:
        return [], []
    pairs = list(_pairs([score for score in scores if score.whole]))
    paired = {score.run.label for pair in pairs for score in (pair.a, pair.b)}
    notes: list[Block] = [
        Note(f"{score.run.label} is in no paired comparison: {_obstacle(score, noun)}.", warning=True)
        for score in scores
        if score.run.label not in paired
    ]
    if not pairs:
        return [], notes
    gains = [pair.difference("solved") for pair in pairs]
    return [_figure(pairs, gains, noun)], [_table(pairs, gains, noun), *notes]


def _obstacle(score: Score, noun: str) -> str:
    return f"no other finished run has the same {noun}s and tests" if score.whole else "it is unfinished"


def _pairs(scores: Sequence[Score]) -> Iterator[Pair]:
    for a, b in combinations(scores, 2):
        if (len(scores) <= MOST_FOR_ALL_PAIRS or a is scores[0]) and (tasks := _shared(a, b)):
            yield Pair(a, b, [(a.outcomes[task], b.outcomes[task]) for task in tasks])


def _shared(a: Score, b: Score) -> list[str]:
    """One name can stand for different tasks, as in HumanEval and HumanEval+, so their data must agree."""
    both = sorted(a.outcomes.keys() & b.outcomes.keys()) if a.measure == b.measure else []
    sums = ("tasks checksum", "bugs checksum", "project checksum")
    if any(a.run.identity.get(name, 0) == b.run.identity.get(name, 1) for name in sums):
        return both
    return [task for task in both if (a.run.record(a.records, task) or 0) == b.run.record(b.records, task)]


def _figure(pairs: Sequence[Pair], gains: Sequence[Estimate], noun: str) -> Figure:
    rows = [
        charts.Row(f"{shortened(p.a.run.label, 13)} \N{MINUS SIGN} {shortened(p.b.run.label, 13)}", gain, 6)
        for p, gain in zip(pairs, gains, strict=True)
    ]
    return Figure(
        "paired-differences",
        "Paired differences",
        f"The first run's share of solved {noun}s less the second's, on the {noun}s that both have, with a "
        f"95% bootstrap interval over {noun}s. Each run is one seed, so another seed may differ by more.",
        charts.intervals(rows, Axis("Difference in solved (percentage points)", "points"), 0),
    )


def _table(pairs: Sequence[Pair], gains: Sequence[Estimate], noun: str) -> Table:
    rows: list[list[Cell]] = [
        [
            pair.a.run.label,
            pair.b.run.label,
            len(pair.outcomes),
            *pair.only,
            gain,
            pair.difference("tokens"),
            p,
            pair.verdict(p),
        ]
        for pair, gain, p in zip(pairs, gains, holm([pair.p_value() for pair in pairs]), strict=True)
    ]
    counts = [Column(title, ",") for title in (f"{noun.title()}s", "Only A", "Only B")]
    differences = [Column("Solved, A less B", "+.1%"), Column(f"Tokens per {noun}, A less B", "+,.0f")]
    return Table(
        "paired-differences",
        "Run against run",
        f"Brackets are 95% bootstrap intervals, each for itself. The verdict follows p, from McNemar's "
        f"exact test on the {noun}s that only one run solved, with Holm's correction, at {_LEVEL}.",
        [Column("A"), Column("B"), *counts, *differences, Column("p", ".2g"), Column("Verdict")],
        rows,
    )


def holm(values: Sequence[float]) -> list[float]:
    ranked = sorted(values)
    scaled = [min(1.0, p * (len(ranked) - rank)) for rank, p in enumerate(ranked)]
    return [max(scaled[: ranked.index(p) + 1]) for p in values]
