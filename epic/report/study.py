"""The sections for `epic sweep`. Every statistic and verdict is the study's own."""

from collections.abc import Iterator, Sequence

from epic.core.notices import counted
from epic.experiments.sweep.layout import Layout
from epic.experiments.sweep.outputs import Results
from epic.report import charts, common
from epic.report.blocks import (
    Block,
    Cell,
    Column,
    Figure,
    Headline,
    Note,
    PageSection,
    Status,
    Table,
    Tile,
)
from epic.report.charts import GREY, Axis
from epic.report.reading import NO_ENDING, Record, RunView
from epic.report.study_factors import StudyView, factors_section
from epic.runs.run import Run

_MOST_DRAWN, _MOST_LABELLED = 24, 10
_MOST_NAMED = 5
_COSTS = {
    "usd_per_task": Column("USD per task", ".5f"),
    "tokens_per_extra_solved": Column("Tokens per extra solved", ",.0f"),
    "usd_per_extra_solved": Column("USD per extra solved", ".4f"),
}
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
    overview: list[Block] = [_headline(run, summary), *common.notes([run]), *_failures(summary)]
    return [
        PageSection("Results", [*overview, *_findings(summary), _settings(study), *_figures(study)]),
        factors_section(study),
        PageSection(
            "Tests", [_versus(study, m) for m in ("solved", "tokens") if len(summary["settings"]) > 1]
        ),
        PageSection("Cells", [_cells(results.rows), _differing(results.layout)] if results else []),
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


def _headline(run: RunView, s: Record) -> Headline:
    size = f"{counted(len(s['settings']), 'setting')}, {counted(len(s['seeds']), 'seed')}"
    done = Tile("Cells done", f"{s['cells_done']:,} of {s['cells']:,}", size)
    return Headline(
        [
            done,
            Tile("Cells failed", f"{s['cells_failed']:,}", "left out of every mean"),
            *common.cost_tiles(run),
        ]
    )


def _failures(s: Record) -> Iterator[Note]:
    for failure in s["failures"][:_MOST_NAMED]:
        yield Note(f"Failed: {failure['setting']}, seed {failure['seed']}. {failure['error']}", warning=True)
    if (more := len(s["failures"]) - _MOST_NAMED) > 0:
        yield Note(f"{counted(more, 'more cell')} failed.", warning=True)


def _findings(s: Record) -> Iterator[Note]:
    compared = [setting for setting in s["settings"] if setting["versus"]]
    wording = (("solved", "solves {} tasks", "tasks solved"), ("tokens", "takes {} tokens", "tokens"))
    for measure, claim, noun in wording if compared else ():
        apart = [
            (one["setting"], one["versus"][measure])
            for one in compared
            if one["versus"][measure]["told_apart"]
        ]
        apart.sort(key=lambda pair: -abs(pair[1]["difference"]))
        sentences = [
            f"{name} {claim.format(v['verdict'])} than {s['reference']}." for name, v in apart[:_MOST_NAMED]
        ]
        if len(apart) > _MOST_NAMED:
            sentences.append(f"{len(apart) - _MOST_NAMED} more differ.")
        if rest := len(compared) - len(apart):
            which = "any of the rest" if apart else "any setting"
            sentences.append(f"In {noun}, the data cannot tell {which} from {s['reference']}.")
        yield Note(" ".join(sentences) + (" A difference not found may still exist." if rest else ""))


def _settings(study: StudyView) -> Table:
    rows: list[list[Cell]] = []
    costs = study.summary.get("costs", {})
    shown = [name for name in _COSTS if any(own[name] is not None for own in costs.values())]
    for number, one in enumerate(study.summary["settings"], 1):
        spread = [one["solved"] and one["solved"][name] for name in ("median", "sd")]
        solved, tokens = (study.mean(one, measure) for measure in ("solved", "tokens"))
        own = costs.get(one["setting"], {})
        rows.append([number, one["setting"], one["seeds"], solved, *spread, tokens, *map(own.get, shown)])
    shares = [Column(title, ".1%") for title in ("Solved", "Median", "SD")]
    return Table(
        "study",
        "Each setting",
        f"Means over the seeds whose cells are done. Brackets are 95% intervals over {study.trial}s: "
        "Wilson's for solved, a bootstrap for tokens. The median and the standard deviation are of solved, "
        "across seeds. Costs include cache hits. That of an extra solved task is the added cost over the "
        f"added solutions, against {study.summary['reference']}.",
        [
            Column("#", "d"),
            Column("Setting"),
            Column("Seeds", ","),
            *shares,
            Column("Tokens per task", ",.0f"),
            *(_COSTS[name] for name in shown),
        ],
        rows,
    )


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
        caption = f"Each setting less {study.summary['reference']}, with a 95% bootstrap interval."
        caption += " It is too narrow when few tasks differ, so go by the verdicts."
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
        f"Each p has Holm's correction, and the verdict follows the paired test across {study.paired_by}s. "
        "Wilcoxon and Mann-Whitney compare the seeds, and Bartlett their spread. An undefined test is blank.",
        [
            Column("Setting"),
            Column("Difference", spec),
            *(Column(f"{t} p", ".2g") for t in _TESTS.values()),
            Column("Verdict"),
        ],
        rows,
    )


def _cells(cells: Sequence[Record]) -> Table:
    fields = {"tasks": ",", "solved": ",", "solved_share": ".1%", "errors": ",", "calls": ",", "tokens": ","}
    more = {"prompt_tokens": ",", "output_tokens": ",", "reasoning_tokens": ",", "usd_uncached": ",.4f"}
    fields |= {name: spec for name, spec in more.items() if any(cell[name] for cell in cells)}
    numbers = [Column(name.replace("_", " ").capitalize(), spec) for name, spec in fields.items()]
    rows: list[list[Cell]] = []
    for cell in cells:
        state = ": ".join(filter(None, (cell["status"], cell["error"])))
        status = Status(state, False if cell["status"] == "failed" else None)
        rows.append([cell["setting"], cell["seed"], status, *(cell[name] for name in fields)])
    columns = [Column("Setting"), Column("Seed", "d"), Column("Status"), *numbers]
    return Table(
        "cells", "Each cell", "One setting at one seed. A cell that is not done has no score.", columns, rows
    )
