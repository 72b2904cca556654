"""What every job's page tells: its state, where its tokens went, and its settings."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from typing import Any

from epic.core.notices import counted
from epic.report import charts
from epic.report.blocks import Block, Cell, Column, Estimate, Figure, Note, PageSection, Table, Tile
from epic.report.charts import Axis
from epic.report.reading import RunView
from epic.report.scores import RunScore


def notes(runs: Sequence[RunView]) -> list[Note]:
    """What a reader must know before the figures, each said once."""
    about = defaultdict(list)
    for run in runs:
        for note in _notes(run):
            about[note].append(run.label)
    return [
        Note(f"{', '.join(labels)}: {note.text}", note.warning) if len(runs) > 1 else note
        for note, labels in about.items()
    ]


def _notes(run: RunView) -> Iterator[Note]:
    summary = run.summary
    if (reason := summary.get("stop_reason")) != "done":
        state = f"This run has not ended ({reason}). The figures are those so far; epic resume continues it."
        yield Note(state, warning=True)
    if errors := summary.get("errors"):
        yield Note(f"{counted(errors, 'task')} ended in an error.", warning=True)
    if summary.get("estimated"):
        yield Note("Some token counts are estimated: the server gave none.", warning=True)
    for setting, instead in (summary.get("adaptations") or {}).items():
        yield Note(f"The server refused {setting}: {instead}.", warning=True)
    if not run.store:
        yield Note("This folder has no run.sqlite, so only the final results are shown.")
    yield from map(Note, summary.get("notes") or ())


def in_turn(runs: Sequence[RunView], sections: Callable[[RunView], list[PageSection]]) -> list[PageSection]:
    """For a job whose runs share no figure."""
    return [
        PageSection(f"{run.label}: {section.title}" if len(runs) > 1 else section.title, section.blocks)
        for run in runs
        for section in sections(run)
    ]


def estimate(value: float, low: float | None = None, high: float | None = None) -> Estimate:
    """Without an interval that has no width: with no spread to resample, a bootstrap claims certainty."""
    return Estimate(value) if low is None or high is None or low == high else Estimate(value, low, high)


def cost_tiles(run: RunView) -> list[Tile]:
    summary = run.summary
    dollars = "" if summary.get("usd") is None else f", ${summary['usd']:,.4f}"
    lost = (
        f"; at most {summary['lost_tokens']:,} more for calls with no reply"
        if summary.get("lost_tokens")
        else ""
    )
    thought = f"; {summary['reasoning_tokens']:,} of reasoning" if summary.get("reasoning_tokens") else ""
    cost = "" if summary.get("usd_uncached") is None else f"; ${summary['usd_uncached']:,.4f}"
    calls = f"in {counted(summary['calls'], 'call')}, cached or not{thought}{cost}"
    return [
        Tile("Tokens", f"{summary['tokens']:,}", calls),
        Tile("Billed", f"{summary['billed_tokens']:,}", f"tokens{dollars}{lost}"),
        Tile("Time", str(timedelta(seconds=round(summary.get("seconds") or 0))), "h:mm:ss"),
    ]


def cost_columns(runs: Sequence[RunView]) -> tuple[list[Column], list[list[Cell]]]:
    """For a table with a row for each run."""
    fields = {
        "tokens": Column("Tokens", ","),
        "usd_uncached": Column("USD", ",.4f"),
        "billed_tokens": Column("Billed", ","),
        "usd": Column("Billed USD", ",.4f"),
    }
    fields = {n: one for n, one in fields.items() if any(run.summary.get(n) is not None for run in runs)}
    return list(fields.values()), [[run.summary.get(field) for field in fields] for run in runs]


def spending(runs: Sequence[RunView], scores: Sequence[RunScore] = (), noun: str = "task") -> PageSection:
    rows = [row for run in runs for row in _by_purpose(run)]
    if not rows:
        return PageSection("", [])
    amounts: dict[str, dict[str, float]] = defaultdict(dict)
    for label, purpose, *_, tokens, _ in rows:
        amounts[label][purpose] = tokens
    caption = "What each call was for. Cache hits count, so the figures do not depend on earlier runs."
    blocks: list[Block] = [
        Figure(
            "tokens-by-purpose", "Tokens by purpose", caption, charts.bars(amounts, Axis("Tokens", "count"))
        )
    ]
    if scores:
        chart = charts.bars({s.run.label: _by_outcome(s) for s in scores}, Axis("Tokens", "count"))
        caption = f"The same tokens, by what became of the {noun} and whether its answer was already written."
        blocks.append(Figure("tokens-by-outcome", "Tokens by outcome", caption, chart))
    counts = [Column(title, ",") for title in ("Calls", "Prompt", "Output", "Tokens")]
    columns = [Column("Run"), Column("Purpose"), *counts, Column("Share of the run", ".1%")]
    blocks.append(Table("tokens-by-purpose", "Tokens by purpose", "", columns, rows))
    return PageSection("Where the tokens went", blocks)


def _by_purpose(run: RunView) -> Iterator[list[Any]]:
    calls, tokens, output = Counter[str](), Counter[str](), Counter[str]()
    for spends in run.spending.values():
        for spend in spends:
            calls[spend.purpose] += 1
            tokens[spend.purpose] += spend.tokens
            output[spend.purpose] += spend.output_tokens
    tokens = +(tokens or Counter(run.summary.get("tokens_by_purpose")))
    for purpose, total in sorted(tokens.items(), key=lambda item: (-item[1], item[0])):
        split = (calls[purpose], total - output[purpose], output[purpose]) if calls else (None, None, None)
        yield [run.label, purpose, *split, total, total / tokens.total()]


def _by_outcome(score: RunScore) -> dict[str, float]:
    solved = [outcome for outcome in score.outcomes.values() if outcome.solved]
    needed, spent = sum(o.tokens_to_answer for o in solved), sum(o.tokens for o in solved)
    return {
        "solved": needed,
        "after the answer": spent - needed,
        "unsolved": score.tokens - spent,
        "no verdict yet": score.run.summary["tokens"] - score.tokens,
    }


def settings(runs: Sequence[RunView]) -> PageSection:
    values = [run.identity | {"versions": run.summary.get("versions")} for run in runs]
    names = dict.fromkeys(name for value in values for name in value)
    rows = [[name, *(spelled(value.get(name)) for value in values)] for name in names]
    differing = [row for row in rows if len(set(row[1:])) > 1]
    shared = [row[:2] for row in rows if row[1] and row not in differing]
    columns = [Column("Setting"), *(Column(run.label) for run in runs)]
    title = "Shared settings" if len(runs) > 1 else "Settings"
    tables = (
        Table("differing-settings", "Settings that differ", "", columns, differing),
        Table("settings", title, "", [columns[0], Column("Value")], shared),
    )
    return PageSection("Settings", [table for table in tables if table.rows])


def spelled(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {spelled(item)}" for name, item in value.items() if spelled(item))
    if isinstance(value, list):
        return ", ".join(map(spelled, value))
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)
