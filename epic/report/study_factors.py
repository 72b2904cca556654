"""Each factor of a study: its levels with their intervals, and whether they differ."""

from collections.abc import Iterator
from dataclasses import dataclass

from epic.report import charts, common
from epic.report.blocks import Block, Cell, Column, Estimate, Figure, PageSection, Status, Table
from epic.report.charts import Axis
from epic.report.reading import Record

_AXES = {"solved": Axis("Tasks solved", "share"), "tokens": Axis("Mean tokens per task")}


@dataclass(frozen=True)
class StudyView:
    """Reads the figures of a setting or a level. One with no finished cell gets a word, never a zero."""

    summary: Record

    @property
    def paired_by(self) -> str:
        found = (one["versus"]["paired_by"] for one in self.summary["settings"] if one["versus"])
        return str(next(found, self.trial))

    @property
    def trial(self) -> str:
        """What the intervals of the means are over."""
        return "task" if any(one["tasks"] > 1 for one in self.summary["settings"]) else "seed"

    def mean(self, one: Record, measure: str) -> Estimate | Status:
        if figures := one[measure]:
            return common.estimate(figures["mean"], *figures["task_interval"] or ())
        failed = {failure["setting"] for failure in self.summary["failures"]}
        labels = one.get("settings") or [one["setting"]]
        return Status("failed", False) if failed.intersection(labels) else Status("unfinished")

    def difference(self, one: Record, measure: str) -> Estimate | Status:
        if (found := one["versus"] and one["versus"][measure]) and found["difference"] is not None:
            return common.estimate(found["difference"], *found["interval"] or ())
        own = self.mean(one, measure)
        return own if isinstance(own, Status) else Status("nothing to pair")

    @staticmethod
    def verdict(one: Record, measure: str) -> Cell:
        return one["versus"][measure]["verdict"] if one["versus"] else None


def factors_section(study: StudyView) -> PageSection:
    factors = study.summary["factors"]
    if not factors:
        return PageSection("Factors", [])
    blocks: list[Block] = [_ranking(factors)]
    blocks += [_figure(study, factor, measure) for factor in factors for measure in _AXES]
    return PageSection("Factors", [*blocks, _levels(study)])


def _ranking(factors: list[Record]) -> Table:
    return Table(
        "factors",
        "Factors, by effect",
        "The effect is the gap between the best level and the worst. Chance alone opens some gap, so the "
        "verdict asks whether any level differs from the first.",
        [
            Column("Factor"),
            *(Column("Effect on solved", ".1%"), Column("Verdict on solved")),
            *(Column("Effect on tokens per task", ",.0f"), Column("Verdict on tokens")),
        ],
        [[f["name"], *(cell for m in _AXES for cell in (f["effect"][m], _verdict(f, m)))] for f in factors],
    )


def _verdict(factor: Record, measure: str) -> str:
    if factor["effect"][measure] is None:
        return "nothing to compare"
    return "levels differ" if factor["told_apart"][measure] else "cannot tell"


def _figure(study: StudyView, factor: Record, measure: str) -> Figure:
    levels = [(common.spelled(level["value"]) or "none", level) for level in factor["levels"]]
    rows = [charts.Row(name, study.mean(level, measure), int(measure == "tokens")) for name, level in levels]
    verb = "solves" if measure == "solved" else "takes"
    verdicts = ((name, study.verdict(level, measure)) for name, level in levels)
    apart = "; ".join(f"{name} {verb} {found}" for name, found in verdicts if found in ("more", "fewer"))
    caption = f"Against {levels[0][0]}: {apart or 'the data cannot tell any level apart'}"
    first = rows[0].value
    values = [level["value"] for _, level in levels]
    if all(type(value) in (int, float) for value in values):
        rows = [row for _, row in sorted(zip(values, rows, strict=True), key=lambda pair: pair[0])]
    chart = charts.intervals(rows, _AXES[measure], first.value if isinstance(first, Estimate) else None)
    name = f"factor-{factor['name'].replace(' + ', '-')[:80]}-{measure}"
    return Figure(
        name,
        f"{measure.title()} by {factor['name']}",
        f"{caption}. Lines are 95% intervals over {study.trial}s.",
        chart,
    )


def _levels(study: StudyView) -> Table:
    def cells(level: Record) -> Iterator[Cell]:
        for measure in _AXES:
            yield study.mean(level, measure)
            yield level["versus"] and level["versus"][measure]["paired_p_holm"]
            yield study.verdict(level, measure)

    sampled = study.summary["design"] == "sobol"
    further = (
        " A verdict also needs the levels' settings to differ, by Mann-Whitney's test." if sampled else ""
    )
    columns = [Column("Factor"), Column("Level")]
    for title, spec in (("Solved", ".1%"), ("Tokens", ",.0f")):
        columns += [Column(title, spec), Column(f"{title} p", ".2g"), Column(f"{title} verdict")]
    return Table(
        "levels",
        "Each level",
        "A level is the mean of its settings, and tokens are per task. Each is tested against its factor's "
        f"first level, paired across {study.paired_by}s, with Holm's correction over this table.{further}",
        columns,
        [
            [factor["name"], common.spelled(level["value"]) or "none", *cells(level)]
            for factor in study.summary["factors"]
            for level in factor["levels"]
        ],
    )
