"""What `epic eval` found, for the terminal and the report: each prompt's score, and each row's replies."""

from collections.abc import Iterator, Sequence

from epic.core.notices import counted
from epic.report import common, parts
from epic.report.blocks import Block, Cell, Column, Finding, Headline, PageSection, Status, Table
from epic.report.reading import Record, RunView


def sections(runs: Sequence[RunView]) -> list[PageSection]:
    return [*common.in_turn(runs, _sections), common.spending(runs), common.settings(runs)]


def scores(summary: Record) -> Table:
    """Each prompt on each model, with its gain over the first."""
    prompts = summary["prompts"]
    columns = [Column("Prompt"), Column("Model"), Column("Score", ".1%"), Column("Gain over #1", "+.1%")]
    columns += [Column("Tokens a call", ",.0f"), Column("USD a 1,000 calls", ",.4f")]
    rows: list[list[Cell]] = [
        [
            f"#{number} {one['prompt']}",
            one["model"],
            common.estimate(one["score"], *one["interval"]),
            one["gain"] and common.estimate(*one["gain"]),
            one["tokens_per_call"],
            one["usd_per_call"] and 1000 * one["usd_per_call"],
        ]
        for number, one in enumerate(prompts, 1)
    ]
    filled = [index for index in range(len(columns)) if any(row[index] is not None for row in rows)]
    caption = "Brackets are 95% intervals, paired for a gain. A call is priced as if nothing were cached."
    shown = [[row[index] for index in filled] for row in rows]
    return Table("scores", "Scores", caption, [columns[index] for index in filled], shown)


def findings(summary: Record) -> Iterator[Finding]:
    """What the intervals show, then the threshold's verdict."""
    yield Finding("rows", f"{summary['rows']:,}, scored by {summary['settings']['metric']}; 95% intervals")
    threshold = summary["threshold"]
    for number, one in enumerate(summary["prompts"], 1):
        if one["gain"]:
            _, low, high = one["gain"]
            verdict = (
                "scores higher than"
                if low > 0
                else "scores lower than"
                if high < 0
                else "cannot be told from"
            )
            yield Finding("result", f"#{number} {verdict} #1")
        if one["errors"]:
            text = (
                f"#{number} has {counted(one['errors'], 'row')} with an error or a cut reply; see tasks.jsonl"
            )
            yield Finding("errors", text, warning=True)
        if threshold is not None and one["score"] < threshold:
            yield Finding(
                "failed", f"#{number} scores {one['score']:.4g}, below the threshold of {threshold:g}", True
            )
    if summary["passed"]:
        yield Finding("passed", f"no score is below the threshold of {threshold:g}")


def _sections(run: RunView) -> list[PageSection]:
    results: list[Block] = [Headline(common.cost_tiles(run)), *common.notes([run])]
    if not run.summary.get("prompts"):
        return [PageSection("Results", results)]
    results += [scores(run.summary), *findings(run.summary)]
    return [PageSection("Results", results), PageSection("Rows", [_rows(run)] if run.store else [])]


def _rows(run: RunView) -> Table:
    assert run.store
    cells, details = [], []
    for position, row in enumerate(run.store.within("prompt 0").opening("plan")["rows"]):
        trials = {f"#{item}": result["rows"][position] for item, result in run.results.items()}
        replies = [Status(_one_line(_reply(one)), one["score"] == 1) for one in trials.values()]
        text = _one_line(" · ".join(row["values"].values()))
        cells.append([row["id"], _agreement(list(trials.values())), text, _one_line(row["label"]), *replies])
        whole = [parts.code(f"{name}: score {one['score']:.3g}", _reply(one)) for name, one in trials.items()]
        given = row["values"] | ({"Label": row["label"]} if row["label"] else {})
        details.append(
            [*(parts.code(name, value) for name, value in given.items()), parts.side_by_side(whole)]
        )
    titles = ("Input", "Label", *(f"#{item} reply" for item in run.results))
    columns = [Column("Row"), Column("Result"), *(Column(title, prose=True) for title in titles)]
    return Table(
        "rows", "Each row", "Open a row for its whole input and replies.", columns, cells, details, 1
    )


def _agreement(trials: Sequence[Record]) -> Status:
    distinct = {one["score"] for one in trials}
    if len(distinct) > 1:
        return Status("scores differ")
    return Status("right", True) if distinct == {1} else Status("wrong", False)


def _reply(trial: Record) -> str:
    return (
        "\n".join(filter(None, (trial["reply"], trial["error"] and f"error: {trial['error']}"))) or "(empty)"
    )


def _one_line(text: str) -> str:
    return " ".join(text.split())
