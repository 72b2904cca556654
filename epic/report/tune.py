"""The sections for `epic tune`: what the test split says, then how the template was found."""

from collections.abc import Sequence

from epic.report import common, parts, tune_errors, tune_findings, tune_prompts, tune_search
from epic.report.blocks import Block, Cell, Column, Finding, Headline, PageSection, Panel, Table, Tile
from epic.report.reading import Record, RunView


def sections(runs: Sequence[RunView]) -> list[PageSection]:
    each = common.in_turn(runs, _sections)
    return [*each, common.spending(runs), common.settings(runs)]


def _sections(run: RunView) -> list[PageSection]:
    # A run that was killed after its test has an outcome and no summary.
    outcome = run.record("run", "outcome") or {}
    summary = {"tunes": run.identity.get("tunes"), "tasks": len(outcome.get("rows", ()))}
    summary |= run.summary | outcome
    noun = tune_findings.words(summary).item
    if "test" not in summary:
        results: list[Block] = [Headline(common.cost_tiles(run)), *common.notes([run])]
        results += tune_findings.findings(summary)
        prompt = [_prompt_section(run, summary)] if "improved" in summary else []
        return [PageSection("Results", results), *prompt, *tune_search.sections(run, summary)]
    rows, compared = _test_rows(run, outcome), bool(summary["improved"])
    results = [_headline(run, summary), *common.notes([run]), *tune_findings.findings(summary)]
    return [
        PageSection("Results", [*results, _test(summary)]),
        _prompt_section(run, summary),
        PageSection("Classes", tune_errors.class_tables(rows, compared=compared)),
        PageSection("Test split", [tune_errors.item_table(rows, noun, compared=compared)]),
        *tune_search.sections(run, summary),
    ]


def _test_rows(run: RunView, outcome: Record) -> list[Record]:
    """Each test item's results, with its input and label if it has them."""
    if not outcome:
        return list(run.results.values())
    data = {row["id"]: row for row in (run.record("run", "plan") or {}).get("rows", ())}
    if not data:
        return list(outcome["rows"])
    return [
        row | {"input": data[row["task_id"]]["values"], "label": data[row["task_id"]]["label"]}
        for row in outcome["rows"]
    ]


def _headline(run: RunView, summary: Record) -> Headline:
    tiles = []
    for side in ("default", "winner") if summary["improved"] else ("default",):
        share = summary["test"][side]["solved"] / summary["tasks"]
        tiles.append(Tile(f"{side.title()}, on the test", f"{share:.0%}", tune_findings.price(summary, side)))
    return Headline([*tiles, *common.cost_tiles(run)])


def _prompt_section(run: RunView, summary: Record) -> PageSection:
    prompts = None if _edited(run, summary) else tune_prompts.saved_prompts(run.folder, run.summary)
    if not prompts:
        return tune_search.winners_changes(run, summary)
    before, after = map(tune_prompts.whole_text, prompts)
    shown = [parts.code("Your prompt, which stands", before)]
    if summary["improved"]:
        whole = parts.side_by_side([parts.code("Before", before), parts.code("After", after)])
        shown = [parts.change("What changed", before, after), whole]
    sent = tune_prompts.how_to_send(summary, prompts.winner)
    return PageSection("The prompt", [*([Finding("request", sent)] if sent else []), Panel(shown)])


def _edited(run: RunView, summary: Record) -> bool:
    """Whether a saved template is no longer the one that was measured."""
    for saved, recorded in zip(run.summary.get("templates", ()), summary["templates"], strict=False):
        path = run.folder / saved["file"]
        if "toml" in recorded and path.is_file() and path.read_bytes() != recorded["toml"].encode():
            return True
    return False


def _test(summary: Record) -> Table:
    test, count, (noun, _, unit) = summary["test"], summary["tasks"], tune_findings.words(summary)
    columns = [Column("Template"), Column(f"{noun.title()}s", ","), Column("Solved", ",.10g")]
    columns += [Column("Gain in solved", "+.1%"), Column(f"Tokens per {unit}", ",.0f")]
    columns += [Column("Tokens", ","), Column("Tokens per solved", ",.0f")]
    caption = f"{noun.title()}s that the search never saw. Brackets are paired 95% intervals."
    compared = {"Gain in solved": test["solved_gain"]}
    if unit != "call" and tune_findings.saving(summary):
        columns.append(Column("Saving", ".0%"))
        compared["Saving"] = test["saving"]
        caption += f" The saving is in the cost of each solved {noun}."
    rows: list[list[Cell]] = []
    for side in tune_findings.sides(summary):
        name = side
        if side == "sequence":
            name = f"a sequence of {1 + len(summary['sequence']['changes'])}, tried until one passes"
        gain, *saving = (
            common.estimate(*figures) if figures and side == "winner" else None
            for figures in compared.values()
        )
        own = test[side]
        costs = [own["tokens"] / count, own["tokens"], own["tokens_per_solved"]]
        rows.append([name, count, round(own["solved"], 2), gain, *costs, *saving])
    return Table("test", "The test split", caption, columns, rows)
