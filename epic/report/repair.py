"""The sections for `epic repair`."""

from collections import Counter
from collections.abc import Callable, Sequence

from epic.report import charts, common, headlines, issues, pairs, parts
from epic.report.blocks import Block, Cell, Column, Figure, Headline, PageSection, Panel, Status, Table, Tile
from epic.report.charts import Axis
from epic.report.listing import listing
from epic.report.reading import Record, RunView
from epic.report.repair_bugs import details
from epic.report.scores import RunScore, TaskOutcome, curve

_PROJECT = "project"
_FATES = ("plausible", "repeated", "failing", "regression", "invalid", "truncated")


def _status(result: Record) -> Status:
    if result["solved"]:
        return Status("correct" if result["correct_rank"] else "plausible", True)
    return Status("error" if result["error"] else "no fix", False)


_COLUMNS: dict[Column, Callable[[Record], Cell]] = {
    Column("Result"): _status,
    Column("Patches", ","): lambda r: len(r["patches"]),
    Column("Rank of the correct one", ","): lambda r: r["correct_rank"],
    Column("Tokens to the first", ","): lambda r: r["tokens_to_first"],
    Column("Tokens", ","): lambda r: r["tokens"],
}


def sections(runs: Sequence[RunView]) -> list[PageSection]:
    """Runs that were shown their failing tests cannot be compared with those that had only a report."""
    reported = [run for run in runs if "votes" in run.identity]
    if not (tested := [run for run in runs if run not in reported]):
        return issues.sections(reported)
    more = issues.sections(reported) if reported else []
    return [*_sections(tested), *(PageSection(f"From reports: {s.title}", s.blocks) for s in more)]


def _sections(runs: Sequence[RunView]) -> list[PageSection]:
    scores = [_score(run) for run in runs]
    return [
        PageSection("Results", _results(scores)),
        *([_project_patches(runs)] if all(map(_is_project, runs)) else []),
        common.spending(runs, scores, "bug"),
        PageSection("Samples", _samples(runs)),
        *([] if all(map(_is_project, runs)) else [_bugs(runs)]),
        common.settings(runs),
    ]


def _is_project(run: RunView) -> bool:
    return "project checksum" in run.identity or bool(run.summary.get("project"))


def _ids(run: RunView) -> list[str]:
    return [_PROJECT] if _is_project(run) else run.keys("bug") or list(run.results)


def _score(run: RunView) -> RunScore:
    outcomes = {
        bug: TaskOutcome(result["solved"], result["tokens"], result["tokens_to_first"] or result["tokens"])
        for bug, result in run.results.items()
    }
    return RunScore(run, outcomes, len(_ids(run)), "has a patch that passes the tests", "bug")


def _results(scores: Sequence[RunScore]) -> list[Block]:
    runs = [score.run for score in scores]
    blocks: list[Block] = [_headline(scores[0])] if len(runs) == 1 else []
    blocks += common.notes(runs)
    if all(map(_is_project, runs)):
        return [*blocks, _table(scores)] if len(runs) > 1 else blocks
    figures, comparisons = pairs.compare(scores, "bug")
    blocks.append(_table(scores))
    if any(score.outcomes for score in scores):
        blocks.append(curve(scores, "bug", "that had a plausible patch by then"))
    return [*blocks, *figures, *comparisons]


def _ranks(run: RunView) -> list[int]:
    return [result["correct_rank"] for result in run.results.values() if result["correct_rank"]]


def _headline(score: RunScore) -> Headline:
    run = score.run
    if _is_project(run):
        result = run.results.get(_PROJECT) or run.record("so far", _PROJECT) or {}
        first = result.get("tokens_to_first")
        remark = f"the first after {first:,} tokens" if first else "no fix" if score.whole else "none so far"
        tiles = [Tile("Patches that pass", str(len(result.get("patches", ()))), remark)]
    else:
        tiles = list(headlines.repairing(list(run.results.values()), score.tasks))
    return Headline([*tiles, *common.cost_tiles(run)])


def _table(scores: Sequence[RunScore]) -> Table:
    columns, costs = common.cost_columns([score.run for score in scores])
    rows: list[list[Cell]] = []
    for score, cost in zip(scores, costs, strict=True):
        run, ranks = score.run, _ranks(score.run)
        correct = (None, None) if _is_project(run) else (len(ranks), ranks.count(1))
        how = (
            run.label,
            run.identity.get("strategy"),
            run.summary.get("location", run.identity.get("location")),
        )
        rows.append([*how, score.tasks, score.solved, score.share() or "unfinished", *correct, *cost])
    counts = [Column("Bugs", ","), Column("Plausible", ","), Column("Share", ".1%")]
    return Table(
        "results",
        "Results",
        "A plausible patch passes the tests; its share has a 95% Wilson interval. A correct one has the true "
        "fix's syntax tree, so a right patch in other words is not counted.",
        [
            *map(Column, ("Run", "Strategy", "Location")),
            *counts,
            Column("Correct", ","),
            Column("Ranked first", ","),
            *columns,
        ],
        rows,
    )


def _samples(runs: Sequence[RunView]) -> list[Block]:
    fates = {
        run.label: sum((Counter(r["samples"]) for r in run.results.values()), Counter[str]()) for run in runs
    }
    if not any(fates.values()):
        return []
    chart = charts.bars(fates, Axis("Samples", "count"), _FATES)
    caption = (
        "A repeated sample has the syntax tree of an earlier one or of the bug, and is not tested again."
    )
    return [Figure("samples", "What became of the model's samples", caption, chart)]


def _project_patches(runs: Sequence[RunView]) -> PageSection:
    panels = [([parts.heading(run.label)] if runs[1:] else []) + details(run, _PROJECT) for run in runs]
    return PageSection("Patches", [Panel(panel) for panel in panels if panel])


def _bugs(runs: Sequence[RunView]) -> PageSection:
    caption = "Open a bug for its failing test and its patches."
    return PageSection(
        "Bugs", [listing("bug", caption, [(run, _ids(run)) for run in runs], _COLUMNS, details)]
    )
