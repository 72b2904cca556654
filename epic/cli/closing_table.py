"""Prints how a run ended, on standard output, and sets the exit status."""

import json
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import timedelta
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from epic.cli.progress import printable
from epic.core.errors import EpicError, InputError, Paused
from epic.core.notices import counted, log
from epic.report import blocks, headlines
from epic.report.blocks import Finding
from epic.report.tables import shown
from epic.runs.ending import Ended

_MOST_ROWS = 20
Figures = Iterable[Finding | tuple[str, str]]


class _Table(Protocol):
    """The module that shows one job's results."""

    def show_details(self, ended: Ended) -> None: ...

    def figures(self, ended: Ended, costs: Figures) -> Figures: ...

    def exit_status(self, ended: Ended) -> int: ...


def show_run(ended: Ended, *, as_json: bool) -> int:
    """Print a run's results and write its report. Return the exit status, or raise Paused."""
    job = "issue" if "reproduced" in ended.summary else ended.summary["job"]
    table: _Table = import_module(f"epic.cli.{job}_table")
    if as_json:
        typer.echo(json.dumps(ended.summary, indent=2))
    else:
        if not ended.pause:
            table.show_details(ended)
        for line in table.figures(ended, _costs(ended.summary)):
            typer.echo(f"{line[0]:<9} {printable(line[1])}")
    if report := _write_report(ended.folder):
        typer.echo(f"{'report':<9} {report}", err=as_json)
    if ended.pause:
        advice = f"\nTo continue: epic resume {shlex.quote(str(ended.folder))}"
        raise Paused(ended.pause.reason, f"{ended.pause}{advice}")
    return table.exit_status(ended)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str | Text]], numbers: int = 0) -> None:
    """Print rows of plain text, unless they are too many. The last `numbers` columns align on the right."""
    table = Table(*headings, box=box.SIMPLE_HEAD, pad_edge=False)
    for column in table.columns[len(headings) - numbers :]:
        column.justify = "right"
    for row in rows:
        table.add_row(*(Text(printable(c), overflow="fold") if isinstance(c, str) else c for c in row))
    console = Console(highlight=False)
    console.width = console.width if console.is_terminal else 200
    if table.row_count <= _MOST_ROWS:
        console.print(table)


def print_block(table: blocks.Table) -> None:
    """Print one of the report's tables. Its columns of numbers must come last."""
    rows = []
    for row in table.rows:
        texts = [shown(cell, column.spec) for cell, column in zip(row, table.columns, strict=True)]
        good = [isinstance(cell, blocks.Status) and cell.good for cell in row]
        rows.append(list(map(highlighted, texts, good)))
    headings = [column.title.lower() for column in table.columns]
    print_table(headings, rows, numbers=sum(bool(column.spec) for column in table.columns))


def headline(ended: Ended, state: Callable[[headlines.Results, int], Iterable[blocks.Tile]]) -> Figures:
    """The report's tiles as lines. A full disk may have left tasks.jsonl behind, and then there are none."""
    rows = task_rows(ended)
    if len(rows) == ended.summary["finished"]:
        for tile in state(rows, ended.summary["tasks"]):
            yield tile.label.lower(), f"{tile.value} {tile.remark}"


def highlighted(text: str, good: object) -> Text:
    return Text(text, "green" if good else "", overflow="fold")


def require_an_answer(ended: Ended) -> None:
    if ended.summary["errors"] == ended.summary["tasks"] and not ended.summary["solved"]:
        raise InputError(f"Every task ended in an error. The first: {task_rows(ended)[0]['error']}")


def show_estimate(estimate: dict[str, Any], *, as_json: bool) -> None:
    if as_json:
        typer.echo(json.dumps(estimate, indent=2))
        return
    if "seeds" in estimate:
        size = f"{counted(estimate['settings'], 'setting')} and {counted(estimate['seeds'], 'seed')}"
        typer.echo(f"The study has {size}. At the low end its cells share their calls; at the high end none.")
    if estimate.get("power"):
        typer.echo(_power(estimate["power"]))
    for line in _forecast(estimate):
        typer.echo(f"{line[0]:<9} {line[1]}")
    low, high = estimate["tokens"]
    tasks = counted(estimate["tasks"], estimate.get("noun", "task"))
    dollars = ", or ${:,.4f} to ${:,.4f}".format(*estimate["usd"]) if estimate["usd"] else ""
    basis = (
        "The low end has every first answer pass; the high end has every search and reply reach its limit. "
        "Thinking comes on top."
    )
    typer.echo(
        f"{tasks} would take about {low:,} to {high:,} tokens{dollars}.\n{estimate.get('basis', basis)}\n"
        "Nothing was called. --budget-tokens or --budget-usd sets a hard cap."
    )


def _forecast(estimate: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The figures that only some jobs' dry runs have."""
    if "splits" in estimate:
        sizes = "{training:,} for training, {validation:,} for validation and {test:,} for the test"
        pooled = ". They are few, so the search is cross-validated" if estimate["cross_validates"] else ""
        yield "splits", sizes.format(**estimate["splits"]) + pooled
    if "allowance" in estimate:
        yield "allowance", f"{estimate['allowance']:,} tokens for the search and validation"
    if "calls" in estimate:
        yield "calls", " to ".join(f"{count:,}" for count in dict.fromkeys(estimate["calls"]))
        yield "time", " to ".join(str(timedelta(seconds=seconds)) for seconds in estimate["seconds"])
        if any(estimate["reasoning_tokens"]):
            yield (
                "reasoning",
                "{:,} to {:,} tokens, which the total includes".format(*estimate["reasoning_tokens"]),
            )


def _power(power: dict[str, Any]) -> str:
    """What a study could detect, and what a smaller difference would need."""
    found = "It is too small to be likely to find any difference in tasks solved."
    if power["difference"]:
        points = _points(power["difference"])
        found = f"It would find a true difference of about {points} in tasks solved, four times in five."
    nouns = {"tasks": "scored tasks a cell"}
    needs = " or ".join(f"{count:,} {nouns.get(name, name)}" for name, count in power["needs"].items())
    smaller = f"Finding {_points(power['smaller'])} would take {needs or 'more of both seeds and tasks'}."
    return f"{found} {smaller}\nThat assumes {power['assumes']}."


def _points(share: float) -> str:
    return f"{100 * share:.2g} points"


def task_rows(ended: Ended) -> list[dict[str, Any]]:
    path = ended.folder / "tasks.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def _write_report(folder: Path) -> Path | None:
    """The run is paid for and its results are safe, so no fault here may fail it."""
    try:
        from epic.report.writing import write_report

        return write_report([folder])
    except Exception as error:
        fault = str(error) if isinstance(error, EpicError) else repr(error)
        log.warning(
            "No report was written; `epic report %s` tries again. %s", shlex.quote(str(folder)), fault
        )
        return None


def _costs(s: dict[str, Any]) -> Iterator[tuple[str, str]]:
    estimated = " (estimated: the server gave no count)" if s["estimated"] else ""
    yield "tokens", f"{s['tokens']:,} in {s['calls']:,} calls{estimated}"
    if s["reasoning_tokens"]:
        yield "reasoning", f"{s['reasoning_tokens']:,} of those tokens"
    if s["usd_uncached"] and s["usd_uncached"] != s["usd"]:
        yield "cost", f"${s['usd_uncached']:.4f} had nothing been cached"
    dollars = "" if s["usd"] is None else f", ${s['usd']:.4f}"
    lost = f", and at most {s['lost_tokens']:,} for calls that got no reply" if s["lost_tokens"] else ""
    if s["billed_tokens"] != s["tokens"] or dollars or lost:
        yield "billed", f"{s['billed_tokens']:,} tokens{dollars}{lost}"
    yield "time", str(timedelta(seconds=round(s["seconds"])))
    for setting, instead in s["adaptations"].items():
        yield "adapted", f"{setting}: {instead}"
