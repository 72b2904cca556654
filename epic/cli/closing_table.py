"""Prints how a run ended, on standard output, and sets the exit status."""

import json
import shlex
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from epic.cli import repair_table
from epic.cli.progress import printable
from epic.core.errors import InputError, Paused
from epic.runs.ending import Ended

_MOST_ROWS = 20


def show_run(ended: Ended, *, as_json: bool) -> int:
    """Return the exit status of a run that finished."""
    summary = ended.summary
    is_repair = summary["job"] == "repair"
    if as_json:
        typer.echo(json.dumps(summary, indent=2))
    else:
        if not ended.pause and summary["tasks"] <= _MOST_ROWS:
            if is_repair:
                repair_table.show_details(ended, _results(ended))
            else:
                Console(highlight=False).print(_task_table(ended))
        figures = (
            repair_table.figures(ended, _results(ended), _costs(summary)) if is_repair else _figures(ended)
        )
        for name, value in figures:
            typer.echo(f"{name:<9} {value}")
    if ended.pause:
        advice = f"\nTo continue: epic resume {shlex.quote(str(ended.folder))}"
        raise Paused(ended.pause.reason, f"{ended.pause}{advice}")
    if summary["errors"] == summary["tasks"] and not summary["solved"]:
        raise InputError(f"Every task ended in an error. The first: {_results(ended)[0]['error']}")
    return int(is_repair and not summary["solved"])


def show_estimate(estimate: dict[str, Any], *, as_json: bool) -> None:
    if as_json:
        typer.echo(json.dumps(estimate, indent=2))
        return
    low, high = estimate["tokens"]
    tasks = f"{estimate['tasks']} task{'s' * (estimate['tasks'] != 1)}"
    dollars = ", or ${:,.4f} to ${:,.4f}".format(*estimate["usd"]) if estimate["usd"] else ""
    typer.echo(
        f"{tasks} would take about {low:,} to {high:,} tokens{dollars}.\n"
        "The low end has every first answer pass; the high end has every search and reply reach its limit.\n"
        "Nothing was called. --budget-tokens or --budget-usd sets a hard cap."
    )


def _results(ended: Ended) -> list[dict[str, Any]]:
    path = ended.folder / "tasks.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def _task_table(ended: Ended) -> Table:
    table = Table(
        "task",
        "result",
        "visible tests",
        "generation",
        "calls",
        "tokens",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
    )
    for column in table.columns[2:]:
        column.justify = "right"
    for row in _results(ended):
        table.add_row(
            Text(printable(row["task_id"])),
            Text(row["status"], "green" if row["status"] in ("passed", "verified") else ""),
            f"{row['tests_passed']}/{len(row['tests'])}" if row["tests"] else "none",
            "" if row["generation"] is None else str(row["generation"]),
            str(row["calls"]),
            f"{row['tokens']:,}",
        )
    return table


def _figures(ended: Ended) -> Iterator[tuple[str, str]]:
    s = ended.summary
    if s["pass_at_1"] is not None:
        low, high = s["pass_at_1_interval"]
        share = f"{s['solved']} of {s['graded']}; 95% interval {low:.0%} to {high:.0%}"
        yield "pass@1", f"{s['pass_at_1']:.1%} on hidden tests ({share})"
    elif s["finished"] < s["tasks"]:
        yield "finished", f"{s['finished']} of {s['tasks']} tasks, {s['solved']} solved"
    else:
        yield "pass@1", "not measured: these tasks have no hidden tests"
    yield "verified", f"{s['verified']} of {s['finished']} pass all their visible tests"
    if s["errors"]:
        yield "errors", f"{s['errors']}, counted as unsolved; see tasks.jsonl"
    yield from _costs(s)
    for note in s["notes"]:
        yield "note", note
    yield "results", f"{ended.folder}: tasks.jsonl has each task's prompt, code and cost"
    if s["dataset"].lower().endswith(".py"):
        yield "module", str(ended.folder / s["dataset"])


def _costs(s: dict[str, Any]) -> Iterator[tuple[str, str]]:
    estimated = " (estimated: the server gave no count)" if s["estimated"] else ""
    yield "tokens", f"{s['tokens']:,} in {s['calls']:,} calls{estimated}"
    dollars = "" if s["usd"] is None else f", ${s['usd']:.4f}"
    lost = f", and at most {s['lost_tokens']:,} for calls that got no reply" if s["lost_tokens"] else ""
    if s["billed_tokens"] != s["tokens"] or dollars or lost:
        yield "billed", f"{s['billed_tokens']:,} tokens{dollars}{lost}"
    yield "time", str(timedelta(seconds=round(s["seconds"])))
    for setting, instead in s["adaptations"].items():
        yield "adapted", f"{setting}: {instead}"
