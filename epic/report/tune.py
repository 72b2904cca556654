"""The sections for `epic tune`: what the test split says, then how the template was found."""

from collections.abc import Iterator, Sequence

from epic.report import common, tune_search
from epic.report.blocks import Block, Cell, Column, Headline, Note, PageSection, Status, Table, Tile
from epic.report.reading import Record, RunView
from epic.stats.significance import paired
from epic.tune.verdict import NOUNS, verdict


def sections(runs: Sequence[RunView]) -> list[PageSection]:
    each = common.in_turn(runs, _sections)
    return [*each, common.spending(runs), common.settings(runs)]


def _sections(run: RunView) -> list[PageSection]:
    outcome = run.record("run", "outcome") or (run.summary if "test" in run.summary else {})
    noun = NOUNS.get(run.summary.get("tunes") or run.identity.get("tunes", ""), "task")
    if not outcome:
        results: list[Block] = [Headline(common.cost_tiles(run)), *common.notes([run])]
        return [PageSection("Results", results), *tune_search.sections(run, outcome, noun)]
    rows = outcome.get("rows") or list(run.results.values())
    results = [_headline(run, outcome, len(rows)), *common.notes([run]), *_verdicts(outcome, rows, noun)]
    return [
        PageSection("Results", [*results, _test(outcome, len(rows), noun)]),
        *tune_search.sections(run, outcome, noun),
        PageSection("Test split", [_rows(rows, noun)]),
    ]


def _headline(run: RunView, outcome: Record, count: int) -> Headline:
    tiles = []
    for side in ("default", "winner")[: 1 + outcome["improved"]]:
        score = outcome["test"][side]
        cost = f", {score['tokens_per_solved']:,.0f} tokens each" if score["solved"] else ""
        tiles.append(
            Tile(
                f"{side.title()}, on the test",
                f"{round(score['solved'], 1):,g} of {count:,}",
                f"solved{cost}",
            )
        )
    return Headline([*tiles, *common.cost_tiles(run)])


def _verdicts(outcome: Record, rows: Sequence[Record], noun: str) -> Iterator[Note]:
    test, cost = outcome["test"], f"Tuning took {outcome['tuning_tokens']:,} tokens before the test."
    if left := ", ".join(f"#{number}" for number in outcome.get("unvalidated", ())):
        yield Note(
            f"{left} beat the default in training, but the allowance left no room to validate.", warning=True
        )
    if errors := sum(bool(row["error"] or row["default"]["error"]) for row in rows):
        yield Note(
            f"On {errors} {noun}s a trial ended in an error, which skews the comparison.", warning=True
        )
    if said := verdict(outcome, noun):
        yield Note(f"{said[0].upper()}{said[1:]}.")
    if not outcome["improved"]:
        yield Note(cost)
        return
    # A bootstrap's interval is too narrow when few differ, so the exact test must agree with it.
    p = paired([row["solved"] for row in rows], [row["default"]["solved"] for row in rows])
    gain = test["solved_gain"] if p is not None and p < 0.05 else None
    claims = (
        (gain, f"solves more {noun}s", f"solves fewer {noun}s", "The share solved"),
        (
            test["saving"],
            "pays less for each solution",
            "pays more for each solution",
            "The cost of a solution",
        ),
    )
    for figures, better, worse, subject in claims:
        _, low, high = figures or (None, None, None)
        if (low or 0) > 0 or (high or 0) < 0:
            yield Note(f"The winner {better if (low or 0) > 0 else worse} than the default.")
        else:
            yield Note(f"{subject} cannot be told apart from the default's.")
    repaid = f" At the measured saving, {test['payback'] or 0:,} solved {noun}s repay them."
    yield Note(cost + (repaid if test["payback"] else " The test shows no clear saving to repay them."))


def _test(outcome: Record, count: int, noun: str) -> Table:
    test = outcome["test"]
    names = {"default": "default"} | (
        {"winner": f"winner, #{outcome['winner']}"} if outcome["improved"] else {}
    )
    if "sequence" in test:
        names["sequence"] = f"a sequence of {1 + len(outcome['sequence']['changes'])}, tried until one passes"
    rows: list[list[Cell]] = [
        [
            name,
            count,
            *(test[side][field] for field in ("solved", "tokens", "tokens_per_solved")),
            *(
                common.estimate(*test[n]) if side == "winner" and test[n] else None
                for n in ("solved_gain", "saving")
            ),
        ]
        for side, name in names.items()
    ]
    counts = [
        Column(title, ",.0f") for title in (f"{noun.title()}s", "Solved", "Tokens", "Tokens per solved")
    ]
    return Table(
        "test",
        "The test split",
        f"{noun.title()}s that the search never saw. The saving is in the cost of each solved {noun}. "
        "Brackets are paired 95% bootstrap intervals, left out where too little was solved or differs.",
        [Column("Template"), *counts, Column("Gain in solved", "+.1%"), Column("Saving", ".0%")],
        rows,
    )


def _rows(rows: Sequence[Record], noun: str) -> Table:
    def cells(trial: Record) -> tuple[Status, int]:
        failure = f"error: {trial['error']}" if trial["error"] else "unsolved"
        return Status("solved" if trial["solved"] else failure, trial["solved"]), trial["tokens"]

    sides = [column for s in ("Default", "Winner") for column in (Column(s), Column(f"{s} tokens", ","))]
    return Table(
        f"test-{noun}s",
        f"Each {noun} of the test",
        "",
        [Column(noun.title()), *sides],
        [[row["task_id"], *cells(row["default"]), *cells(row)] for row in rows],
    )
