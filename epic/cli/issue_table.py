"""What `epic repair` prints for bug reports."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from epic.cli import repair_advice, repair_table
from epic.cli.closing_table import Figures, headline, highlighted, print_table, task_rows
from epic.cli.progress import printable
from epic.repair.issues.results import OFFERED
from epic.report import headlines
from epic.runs.ending import Ended

_RESOLVED = {True: "resolved", False: "not resolved", None: "not graded"}


def show_details(ended: Ended) -> None:
    if ended.summary["project"]:
        return repair_table.show_diff(ended.folder)
    rows = []
    for row in task_rows(ended):
        status, script = "error" if row["error"] else row["status"], "yes" if row["script"] else "no"
        graded = highlighted(_RESOLVED[row["resolved"]], row["solved"])
        rows.append((row["task_id"], script, status, graded, f"{row['tokens']:,}"))
    print_table(("report", "script", "patch", "hidden tests", "tokens"), rows, numbers=1)


def exit_status(ended: Ended) -> int:
    return 0 if any(row["status"] in OFFERED for row in task_rows(ended)) else repair_table.exit_status(ended)


def figures(ended: Ended, costs: Figures) -> Figures:
    s, rows = ended.summary, task_rows(ended)
    if not s["project"]:
        yield from headline(ended, headlines.resolving)
        if s["errors"]:
            yield "errors", f"{s['errors']}; see tasks.jsonl"
    elif rows:
        yield from _project(rows[0], ended.folder)
    yield from costs
    if stages := s["tokens_by_purpose"]:
        yield "by stage", ", ".join(f"{stage} {tokens:,}" for stage, tokens in stages.items())
    if s.get("applied"):
        yield "applied", printable(", ".join(str(Path(s["project"], path)) for path in s["applied"]))
    elif (patch := ended.folder / "patch.diff").exists():
        also = (
            ", or repeat the command with --apply" if s["solved"] else ". --apply takes validated ones only"
        )
        yield "patch", f"{patch}: use `git apply`{also}"
    else:
        harness = (
            ", and predictions.jsonl is for the harness"
            if (ended.folder / "predictions.jsonl").exists()
            else ""
        )
        yield "results", f"{ended.folder}: tasks.jsonl has the patches and their evidence{harness}"


def _project(result: dict[str, Any], folder: Path) -> Iterator[tuple[str, str]]:
    status, count = result["status"], result["tests"]
    tests = f"it breaks none of {count:,} passing tests" if count else "no tests were run"
    yield "script", str(folder / "reproduce.py") if result["script"] else "none shows the bug"
    if status == "validated":
        yield "fixed", f"the script shows the expected behaviour, and {tests}. Read the diff all the same"
    elif status == "unvalidated":
        yield "unproven", f"the patch is unvalidated: nothing shows that it fixes the bug, and {tests}"
    else:
        yield "no fix", repair_advice.for_report(result)
        if status != "no patch":
            why = {"regression": "It breaks tests", "overfitted": "It only tricks the script"}.get(
                status, "The script still shows a fault"
            )
            yield "closest", f"{folder / 'closest.diff'}, shown above. {why}"
    for entry in result["evidence"]:
        if entry["stage"] == "verification":
            yield "verify", printable(entry["title"])
            yield from (("", f"  {printable(line)}") for line in entry["text"].splitlines())
    if result["error"]:
        yield "error", printable(result["error"])
