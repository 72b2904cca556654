"""How fitness rose during the searches of `epic solve`."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from statistics import fmean
from typing import NamedTuple

from epic.report import charts
from epic.report.blocks import Block, Column, Estimate, Figure, PageSection, Table
from epic.report.charts import Axis
from epic.report.reading import RunView
from epic.store.run import IndividualRecord

Searches = list[list[IndividualRecord]]
EVOLVING = ("forms", "epic", "paper")
_FITNESS = Axis("Mean fitness", "share")


class Generation(NamedTuple):
    number: int
    tasks: int
    prompts: int
    mean: float
    best: float
    perfect: int


def fitness_section(runs: Sequence[RunView]) -> PageSection:
    searched = [(run, _searches(run)) for run in runs]
    searched = [(run, searches) for run, searches in searched if any(len(one) > 1 for one in searches)]
    # Each of a baseline's tries is recorded as a generation, though nothing evolves.
    evolved = [(run, list(_generations(s))) for run, s in searched if run.identity.get("method") in EVOLVING]
    blocks: list[Block] = [_by_generation(evolved)] if evolved else []
    blocks += [_by_program(searched)] if searched else []
    return PageSection("Fitness", [*blocks, _table(evolved)] if evolved else blocks)


def _searches(run: RunView) -> Searches:
    """Those that have finished, and had tests to pass."""
    searches = (run.individuals(task) for task, result in run.results.items() if result["tests"])
    return [search for search in searches if search]


def _generations(searches: Searches) -> Iterator[Generation]:
    best = [0.0] * len(searches)
    for number in sorted({one.generation for search in searches for one in search}):
        now = [[one.fitness for one in search if one.generation == number] for search in searches]
        best = [max([before, *values]) for before, values in zip(best, now, strict=True)]
        means = [fmean(values) for values in now if values]
        yield Generation(number, len(means), sum(map(len, now)), fmean(means), fmean(best), best.count(1))


def _by_generation(evolved: Sequence[tuple[RunView, list[Generation]]]) -> Figure:
    series = []
    for run, generations in evolved:
        marks = [charts.Mark(g.number, Estimate(g.best)) for g in generations]
        series.append(charts.Series(run.label, run.index, [(g.number, g.best) for g in generations], marks))
        series.append(charts.Series("", run.index, [(g.number, g.mean) for g in generations], dashed=True))
    return Figure(
        "fitness-by-generation",
        "Fitness by generation",
        "Fitness is the share of visible tests passed, and generation 0 is the original prompt. Solid: each "
        "task's best so far, over all finished tasks that have tests. Dashed: the generation's mean, over "
        "the tasks still searching, which are the harder ones. Each generation also draws new samples, "
        "which raise the best even if no change to the prompt helps.",
        charts.plot(series, Axis("Generation", "count"), _FITNESS),
    )


def _by_program(searched: Sequence[tuple[RunView, Searches]]) -> Figure:
    series = []
    for run, searches in searched:
        bests = [list(accumulate((one.fitness for one in search), max)) for search in searches]
        counts = range(1, max(map(len, bests)) + 1)
        line = [(count, fmean(best[min(count, len(best)) - 1] for best in bests)) for count in counts]
        series.append(
            charts.Series(run.label, run.index, line, [charts.Mark(line[-1][0], Estimate(line[-1][1]))])
        )
    caption = "Each task's best so far, as its search goes on."
    if len({run.identity.get("tests") for run, _ in searched}) > 1:
        caption += " These runs have different visible tests, so compare their rise and not their level."
    chart = charts.plot(series, Axis("Candidates scored", "count"), _FITNESS)
    return Figure("fitness-by-candidate", "Fitness by candidate", caption, chart)


def _table(evolved: Sequence[tuple[RunView, list[Generation]]]) -> Table:
    counts = [Column(title, ",") for title in ("Generation", "Tasks searching", "Prompts")]
    shares = [Column("Mean fitness", ".1%"), Column("Best so far", ".1%")]
    return Table(
        "fitness-by-generation",
        "Fitness by generation",
        "",
        [Column("Run"), *counts, *shares, Column("Passing all, so far", ",")],
        [(run.label, *generation) for run, generations in evolved for generation in generations],
    )
