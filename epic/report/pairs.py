"""Compares runs task by task."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from epic.report import charts, common
from epic.report.blocks import Block, Cell, Column, Estimate, Figure, Note, Table
from epic.report.charts import GREY, Axis, shortened
from epic.report.scores import RunScore, TaskOutcome
from epic.stats.intervals import paired_difference, paired_gain
from epic.stats.significance import holm, paired

MOST_FOR_ALL_PAIRS = 4
"""More runs than this are each compared with the first alone."""
_LEVEL = 0.05


@dataclass(frozen=True)
class Pair:
    a: RunScore
    b: RunScore
    outcomes: list[tuple[TaskOutcome, TaskOutcome]]

    @property
    def only(self) -> tuple[int, int]:
        """How many tasks each solved alone."""
        differing = [a.solved for a, b in self.outcomes if a.solved != b.solved]
        return sum(differing), len(differing) - sum(differing)

    def gain(self) -> Estimate:
        a, b = ([bool(outcome.solved) for outcome in side] for side in zip(*self.outcomes, strict=True))
        return Estimate(*paired_gain(a, b))

    def extra_tokens(self) -> Estimate:
        a, b = ([outcome.tokens for outcome in side] for side in zip(*self.outcomes, strict=True))
        return common.estimate(*paired_difference(a, b, 0))

    def p_value(self) -> float | None:
        return paired(*([outcome.solved for outcome in side] for side in zip(*self.outcomes, strict=True)))

    def verdict(self, p: float | None) -> str:
        better = self.a if self.only[0] > self.only[1] else self.b
        return f"{better.run.label} solves more" if p is not None and p < _LEVEL else "cannot be told apart"


def compare(scores: Sequence[RunScore], noun: str) -> tuple[list[Block], list[Block]]:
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
    return [_figure(pairs, noun)], [_table(pairs, noun), *notes]


def _obstacle(score: RunScore, noun: str) -> str:
    return f"no other finished run has the same {noun}s and tests" if score.whole else "it is unfinished"


def _pairs(scores: Sequence[RunScore]) -> Iterator[Pair]:
    for a, b in combinations(scores, 2):
        if (len(scores) <= MOST_FOR_ALL_PAIRS or a is scores[0]) and (tasks := _shared(a, b)):
            yield Pair(a, b, [(a.outcomes[task], b.outcomes[task]) for task in tasks])


def _shared(a: RunScore, b: RunScore) -> list[str]:
    """One name can stand for different tasks, as in HumanEval and HumanEval+, so their data must agree."""
    both = sorted(a.outcomes.keys() & b.outcomes.keys()) if a.measure == b.measure else []
    sums = ("tasks checksum", "bugs checksum", "project checksum")
    if any(a.run.identity.get(name, 0) == b.run.identity.get(name, 1) for name in sums):
        return both
    return [task for task in both if (a.run.record(a.records, task) or 0) == b.run.record(b.records, task)]


def _figure(pairs: Sequence[Pair], noun: str) -> Figure:
    def label(pair: Pair) -> str:
        return " \N{MINUS SIGN} ".join(shortened(score.run.label, 13) for score in (pair.a, pair.b))

    rows = [charts.Row(label(pair), pair.gain(), GREY) for pair in pairs]
    return Figure(
        "paired-differences",
        "Paired differences",
        f"The first run's share of solved {noun}s less the second's, on the {noun}s that both have, with a "
        "95% Bonett-Price interval. Each run is one seed, and the interval does not cover other seeds.",
        charts.intervals(rows, Axis("Difference in solved (percentage points)", "points"), 0),
    )


def _table(pairs: Sequence[Pair], noun: str) -> Table:
    rows: list[list[Cell]] = [
        [
            pair.a.run.label,
            pair.b.run.label,
            len(pair.outcomes),
            *pair.only,
            pair.gain(),
            pair.extra_tokens(),
            p,
            pair.verdict(p),
        ]
        for pair, p in zip(pairs, holm([pair.p_value() for pair in pairs]), strict=True)
    ]
    counts = [Column(title, ",") for title in (f"{noun.title()}s", "Only A", "Only B")]
    differences = [Column("Solved, A less B", "+.1%"), Column(f"Tokens per {noun}, A less B", "+,.0f")]
    return Table(
        "paired-differences",
        "Run against run",
        "Brackets are paired 95% intervals, with no correction; for tokens, by bootstrap. The verdict "
        f"follows McNemar's exact test, with Holm's correction, at {_LEVEL}.",
        [Column("A"), Column("B"), *counts, *differences, Column("p", ".2g"), Column("Verdict on solved")],
        rows,
    )
