"""Each factor of a study: its levels or its fitted response, and whether it matters."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf

from epic.report import charts, common, study_findings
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
        """Such as "seeds and tasks"."""
        for one in self.summary["settings"]:
            if one["versus"]:
                return " and ".join(f"{noun}s" for noun in one["versus"]["paired_by"].split(" and "))
        return study_findings.trials(self.summary)

    def mean(self, one: Record, measure: str) -> Estimate | Status:
        return study_findings.mean(self.summary, one, measure)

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
    if "response" in factors[0]:
        plots = [_response(factor, m) for factor in factors for m in _AXES if factor["response"][m]]
        return PageSection("Factors", [_effects(factors), *plots])
    blocks: list[Block] = [_ranking(factors)]
    blocks += [_figure(study, factor, measure) for factor in factors for measure in _AXES]
    return PageSection("Factors", [*blocks, _levels(study)])


def _effects(factors: list[Record]) -> Table:
    def cells(factor: Record, measure: str) -> list[Cell]:
        if factor["effect"][measure] is None:
            return [None, None, "too few settings"]
        effect = Estimate(factor["effect"][measure], *factor["effect_interval"][measure])
        verdict = Status("matters", True) if factor["told_apart"][measure] else Status("cannot tell")
        return [effect, factor["effect_p_holm"][measure], verdict]

    columns = [Column("Factor")]
    for name, spec in (("solved", ".1%"), ("tokens", ",.0f")):
        columns += [Column(f"Effect on {name}", spec), Column(f"p of {name}", ".2g")]
        columns.append(Column(f"Verdict on {name}"))
    return Table(
        "factors",
        "Factors, by effect",
        "From one regression on all factors, so none gets another's credit. The effect is the gap between "
        "the highest and the lowest point of a factor's response, with a 95% interval. Tokens are per task. "
        "Each p has Holm's correction. A factor that only changes another's effect is not seen.",
        columns,
        [[factor["name"], *cells(factor, "solved"), *cells(factor, "tokens")] for factor in factors],
    )


def _response(factor: Record, measure: str) -> Figure:
    points, style = factor["response"][measure], int(measure == "tokens")
    most = 1.0 if measure == "solved" else inf
    fits = [Estimate(*(min(most, max(0.0, p[end])) for end in ("mean", "low", "high"))) for p in points]
    if all(type(point["value"]) in (int, float) for point in points):
        marks = sorted(charts.Mark(point["value"], fit) for point, fit in zip(points, fits, strict=True))
        series = charts.Series("", style, [(mark.x, mark.y.value) for mark in marks], marks)
        chart = charts.plot([series], Axis(factor["name"], from_zero=False), _AXES[measure])
    else:
        names = (common.spelled(point["value"]) or "none" for point in points)
        chart = charts.intervals(
            [charts.Row(*row, style) for row in zip(names, fits, strict=True)], _AXES[measure]
        )
    caption = "The fitted response, averaged over the other factors, with 95% intervals on these tasks."
    return Figure(
        f"factor-{factor['name']}-{measure}", f"{measure.title()} by {factor['name']}", caption, chart
    )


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
        f"{caption}. Lines are 95% intervals over {study_findings.trials(study.summary)}.",
        chart,
    )


def _levels(study: StudyView) -> Table:
    def cells(level: Record) -> Iterator[Cell]:
        for measure in _AXES:
            yield study.mean(level, measure)
            yield level["versus"] and level["versus"][measure]["paired_p_holm"]
            yield study.verdict(level, measure)

    columns = [Column("Factor"), Column("Level")]
    for title, spec in (("Solved", ".1%"), ("Tokens", ",.0f")):
        columns += [Column(title, spec), Column(f"{title} p", ".2g"), Column(f"{title} verdict")]
    return Table(
        "levels",
        "Each level",
        "A level is the mean of its settings, and tokens are per task. Each is tested against its factor's "
        f"first level, paired across {study.paired_by}, with Holm's correction over this table.",
        columns,
        [
            [factor["name"], common.spelled(level["value"]) or "none", *cells(level)]
            for factor in study.summary["factors"]
            for level in factor["levels"]
        ],
    )
