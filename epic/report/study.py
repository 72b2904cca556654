"""The sections for `epic sweep`. Every statistic and verdict is the study's own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from epic.experiments.sweep.layout import Layout
from epic.experiments.sweep.outputs import Results
from epic.report import charts, common, parts, study_findings
from epic.report.blocks import (
    Block,
    Cell,
    Column,
    Figure,
    Headline,
    PageSection,
    Status,
    Table,
)
from epic.report.charts import GREY, Axis
from epic.report.reading import NO_ENDING, RunView
from epic.report.study_factors import StudyView, factors_section
from epic.runs.run import Run

_MOST_DRAWN, _MOST_LABELLED = 24, 10
_TESTS = {"paired": "Paired", "wilcoxon": "Wilcoxon", "mann_whitney": "Mann-Whitney", "bartlett": "Bartlett"}


def sections(runs: Sequence[RunView]) -> list[PageSection]:
    for run in runs:
        _bring_up_to_date(run)
    return [*common.in_turn(runs, _sections), common.spending(runs), common.settings(runs)]


def _results(run: RunView) -> Results | None:
    if run.store and run.record("run", "study"):
        return Results(Layout.recorded(run.store), Run(run.store))
    return None


def _bring_up_to_date(run: RunView) -> None:
    """A study that is killed or still running has no summary.json that holds."""
    if run.summary["stop_reason"] == NO_ENDING and (results := _results(run)):
        run.summary = results.summary(None) | {"stop_reason": NO_ENDING}


def _sections(run: RunView) -> list[PageSection]:
    summary, results = run.summary, _results(run)
    if "factors" not in summary:
        return [PageSection("Results", common.notes([run]))]
    study = StudyView(summary)
    overview: list[Block] = [Headline(common.cost_tiles(run)), *study_findings.findings(summary)]
    overview += common.notes([run])
    return [
        PageSection("Results", [*overview, _numbered(study_findings.settings(summary)), *_figures(study)]),
        factors_section(study),
        PageSection(
            "Tests", [_versus(study, m) for m in ("solved", "tokens") if len(summary["settings"]) > 1]
        ),
        PageSection("Cells", [_cells(results), _differing(results.layout)] if results else []),
    ]


def _differing(layout: Layout) -> Table:
    names = layout.differing()
    return Table(
        "each-setting",
        "What each setting ran with",
        "Also the defaults that follow from what the study varies.",
        [Column("Setting"), *map(Column, names)],
        [[one.label, *(common.spelled(one.value(name)) for name in names)] for one in layout.settings],
    )


def _numbered(table: Table) -> Table:
    """The figures name the settings by these numbers."""
    rows = [[number, *row] for number, row in enumerate(table.rows, 1)]
    return replace(table, columns=[Column("#", "d"), *table.columns], rows=rows)


def _figures(study: StudyView) -> Iterator[Figure]:
    settings = study.summary["settings"]
    few, varied = len(settings) <= _MOST_DRAWN, study.summary["varied"]
    named, numbered = [], []
    for number, one in enumerate(settings, 1):
        if share := one["solved"]:
            x = one["tokens"]["mean"]
            y = common.estimate(share["mean"], *(share["task_interval"] if few else ()))
            if len(settings) <= _MOST_LABELLED:
                name = one["setting"].removeprefix(f"{varied[0]}=" if len(varied) == 1 else "")
                named.append(charts.Series(name, number - 1, marks=[charts.Mark(x, y)]))
            else:
                numbered.append(charts.Mark(x, y, str(number) if few else ""))
    if named or numbered:
        caption = f"A mark for each setting{', with its 95% interval' if few else ''}."
        axes = Axis("Mean tokens per task", from_zero=False), Axis("Tasks solved", "share")
        chart = charts.plot(named or [charts.Series("", 0, marks=numbered)], *axes)
        yield Figure("solved-against-tokens", "Solved against tokens", caption, chart)
    if few and any(one["versus"] for one in settings):
        rows = [
            charts.Row(f"{n}. {one['setting']}", study.difference(one, "solved"), GREY)
            for n, one in enumerate(settings[1:], 2)
        ]
        caption = f"Each setting less {study.summary['reference']}, with a 95% interval over "
        caption += f"{study.paired_by}. It is uncorrected, and too narrow when few tasks differ, so go by "
        caption += "the verdicts."
        chart = charts.intervals(rows, Axis("Difference in solved (points)", "points"), 0)
        yield Figure("paired-differences", "Paired differences", caption, chart)


def _versus(study: StudyView, measure: str) -> Table:
    s = study.summary
    rows: list[list[Cell]] = []
    for one in s["settings"][1:]:
        found = one["versus"][measure] if one["versus"] else {}
        tests = [found.get(f"{test}_p_holm") for test in _TESTS]
        rows.append([one["setting"], study.difference(one, measure), *tests, StudyView.verdict(one, measure)])
    title, spec = ("Solved", "+.1%") if measure == "solved" else ("Tokens per task", "+,.0f")
    return Table(
        f"tests-of-{measure}",
        f"{title}, against {s['reference']}",
        f"Each p has Holm's correction, and the verdict follows the paired test across {study.paired_by}. "
        "Wilcoxon and Mann-Whitney compare the seeds, and Bartlett their spread. An undefined test is blank.",
        [
            Column("Setting"),
            Column("Difference", spec),
            *(Column(f"{t} p", ".2g") for t in _TESTS.values()),
            Column("Verdict"),
        ],
        rows,
    )


def _cells(results: Results) -> Table:
    cells = results.rows
    fields = {"tasks": ",", "solved": ",", "solved_share": ".1%", "errors": ",", "calls": ",", "tokens": ","}
    more = {"search_tokens": ",", "prompt_tokens": ",", "output_tokens": ",", "reasoning_tokens": ","}
    more["usd_uncached"] = ",.4f"
    fields |= {name: spec for name, spec in more.items() if any(cell.get(name) for cell in cells)}
    numbers = [Column(name.replace("_", " ").capitalize(), spec) for name, spec in fields.items()]
    rows: list[list[Cell]] = []
    for cell in cells:
        state = ": ".join(filter(None, (cell["status"], cell["error"])))
        status = Status(state, False if cell["status"] == "failed" else None)
        rows.append([cell["setting"], cell["seed"], status, *map(cell.get, fields)])
    columns = [Column("Setting"), Column("Seed", "d"), Column("Status"), *numbers]
    caption = "One setting at one seed. A cell that is not done has no score."
    if not results.winners:
        return Table("cells", "Each cell", caption, columns, rows)
    files = (cell.get("winner_file") for cell in cells)
    details = [[parts.code(name, results.winners[name])] if name else [] for name in files]
    caption += " Its tokens are those of the search and the test. Open a cell for its winning prompt."
    return Table("cells", "Each cell", caption, columns, rows, details)
