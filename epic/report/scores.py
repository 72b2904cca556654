"""What each run solved and for how many tokens, and how runs on the same tasks differ."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from epic.report import charts
from epic.report.blocks import Estimate, Figure
from epic.report.charts import Axis
from epic.report.reading import RunView
from epic.stats.intervals import wilson


class TaskOutcome(NamedTuple):
    solved: bool
    tokens: int
    tokens_to_answer: int
    """Up to the end of the call that wrote the answer which counts."""


@dataclass(frozen=True)
class RunScore:
    run: RunView
    outcomes: dict[str, TaskOutcome]
    """Of the tasks that have finished."""
    tasks: int
    measure: str
    """What a solved task has, such as "passes the hidden tests"."""
    records: str
    """The kind of record that holds each task's data."""

    @property
    def solved(self) -> int:
        return sum(outcome.solved for outcome in self.outcomes.values())

    @property
    def tokens(self) -> int:
        return sum(outcome.tokens for outcome in self.outcomes.values())

    @property
    def whole(self) -> bool:
        return 0 < self.tasks == len(self.outcomes)

    def share(self) -> Estimate | None:
        """Easy tasks finish first, so an unfinished run has none."""
        return Estimate(self.solved / self.tasks, *wilson(self.solved, self.tasks)) if self.whole else None


def frontier(outcomes: Sequence[TaskOutcome]) -> Iterator[tuple[int, int]]:
    """Tokens spent and tasks solved, as a cap on every task's tokens rises."""
    costs = sorted(outcome.tokens for outcome in outcomes)
    sums = [0, *accumulate(costs)]
    answers = sorted(outcome.tokens_to_answer for outcome in outcomes if outcome.solved)
    for solved, cap in enumerate(answers):
        under = bisect_right(costs, cap)
        spent = sums[under] + cap * (len(costs) - under)
        yield from ((spent, solved), (spent, solved + 1))
    yield sums[-1], len(answers)


def curve(scores: Sequence[RunScore], noun: str, answer: str) -> Figure:
    series = []
    for score in (score for score in scores if score.outcomes):
        steps = frontier(list(score.outcomes.values()))
        line = [(spent / score.tasks, solved / score.tasks) for spent, solved in steps]
        share, run = score.share(), score.run
        marks = [charts.Mark(line[-1][0], share, f"{share.value:.0%}")] if share else []
        label = run.label + ("" if share else " (unfinished)")
        series.append(charts.Series(label, run.index, line, marks, dashed=not share))
    caption = (
        f"Every {noun}'s recorded search is cut at the same number of tokens, and that cap rises along the "
        f"line. Across: the tokens then spent, unsolved {noun}s and cache hits included. Up: the {noun}s "
        f"{answer}. The mark is the whole run, with its 95% Wilson interval. The line is hindsight: a "
        "run with that --allowance may answer differently."
    )
    if not all(score.whole for score in scores):
        caption += f" A dashed line counts unfinished {noun}s as unsolved and free."
    across, up = Axis(f"Mean tokens per {noun} (log scale)", "log"), Axis(f"{noun.title()}s solved", "share")
    return Figure("solved-against-tokens", "Solved against tokens", caption, charts.plot(series, across, up))
