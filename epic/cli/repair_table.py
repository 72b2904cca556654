"""What `epic repair` prints on standard output."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import typer

from epic.cli import repair_advice
from epic.cli.closing_table import Figures, headline, highlighted, print_table, require_an_answer, task_rows
from epic.cli.progress import printable
from epic.core.calls import Request
from epic.report import headlines
from epic.runs.ending import Ended

_LOCATIONS = {
    "given": "given",
    "hidden": "not given",
    "found": "not given: found from the failing tests",
}


def show_prompt(site: str, request: Request, tokens: int, *, as_json: bool) -> None:
    if as_json:
        typer.echo(json.dumps({"site": site, "prompt_tokens": tokens, **asdict(request)}, indent=2))
        return
    turns = [(message.role, message.content) for message in request.messages]
    for role, text in turns + ([("the reply starts", request.prefill)] if request.prefill else []):
        typer.echo(f"--- {role}\n{_safe(text)}")
    typer.echo(
        f"---\n{tokens:,} prompt tokens for {printable(site)}. {request.n} x at most {request.max_tokens} "
        f"tokens would be drawn at temperature {request.temperature:g}. Nothing was called."
    )


def show_details(ended: Ended) -> None:
    if ended.summary["project"]:
        return show_diff(ended.folder)
    rows = []
    for row in task_rows(ended):
        verdict = "correct" if row["correct_rank"] else "plausible" if row["solved"] else "no fix"
        result = highlighted("error" if row["error"] else verdict, row["solved"])
        to_first = f"{row['tokens_to_first']:,}" if row["solved"] else ""
        rows.append((row["task_id"], result, str(len(row["patches"])), to_first, f"{row['tokens']:,}"))
    print_table(("bug", "result", "patches", "to first", "tokens"), rows, numbers=3)


def show_diff(folder: Path) -> None:
    if path := next(filter(Path.exists, (folder / "patch.diff", folder / "closest.diff")), None):
        typer.echo(_safe(path.read_bytes().decode(errors="replace").replace("\r\n", "\n")))


def figures(ended: Ended, costs: Figures) -> Figures:
    s, results = ended.summary, task_rows(ended)
    if not s["project"]:
        yield from _benchmark(ended)
    elif results:
        yield from _project(results[0], ended.folder, located=s["location"] == "given")
    yield "location", _LOCATIONS[s["location"]]
    if s["solved"]:
        summed = "" if s["project"] else ", summed over the fixed bugs"
        yield "to first", f"{s['tokens_to_first']:,} tokens to the first plausible patch{summed}"
    yield from costs
    if 2 * sum(r["samples"].get("truncated", 0) for r in results) > sum(
        sum(r["samples"].values()) for r in results
    ):
        yield "note", "Most replies were cut off. Raise --max-tokens."
    if s.get("applied"):
        yield "applied", printable(f"{s['applied']} in {s['project']}")
    elif s["project"] and ended.pause and (ended.folder / "patch.diff").exists():
        yield "patch", f"{ended.folder / 'patch.diff'} passes the tests, and is the best so far"
    elif s["project"] and s["solved"]:
        yield "patch", f"{ended.folder / 'patch.diff'}: use `git apply`, or repeat the command with --apply"
    else:
        yield "results", f"{ended.folder}: tasks.jsonl has the patches and their cost"


def exit_status(ended: Ended) -> int:
    require_an_answer(ended)
    return int(not ended.summary["solved"])


def _benchmark(ended: Ended) -> Figures:
    s = ended.summary
    yield from headline(ended, headlines.repairing)
    for origin, own in s.get("by_origin", {}).items():
        yield origin, f"{own['solved']} of {own['bugs']} such bugs have a patch"
    if s["errors"]:
        yield "errors", f"{s['errors']}; see tasks.jsonl"


def _project(result: dict[str, Any], folder: Path, *, located: bool) -> Iterator[tuple[str, str]]:
    if count := len(result["patches"]):
        passing = "1 patch passes" if count == 1 else f"{count} distinct patches pass"
        yield "fixed", f"{passing} the tests. Tests can miss things, so read the diff"
    else:
        yield "no fix", repair_advice.for_failing_tests(result, located=located)
    if result["closest"]:
        yield "closest", f"{folder / 'closest.diff'}, shown above. {printable(result['closest_failure'])}"
    if result["error"]:
        yield "error", printable(result["error"])


def _safe(text: str) -> str:
    return "\n".join(printable(line.expandtabs(4)) for line in text.split("\n"))
