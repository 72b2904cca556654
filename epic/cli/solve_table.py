"""What `epic solve` prints on standard output."""

from epic.cli.closing_table import Figures, headline, highlighted, print_table, require_an_answer, task_rows
from epic.report import headlines
from epic.runs.ending import Ended


def show_details(ended: Ended) -> None:
    rows = (
        (
            row["task_id"],
            highlighted(row["status"], row["status"] in ("passed", "verified")),
            f"{row['tests_passed']}/{len(row['tests'])}" if row["tests"] else "none",
            "" if row["generation"] is None else str(row["generation"]),
            str(row["calls"]),
            f"{row['tokens']:,}",
        )
        for row in task_rows(ended)
    )
    print_table(("task", "result", "visible tests", "generation", "calls", "tokens"), rows, numbers=4)


def figures(ended: Ended, costs: Figures) -> Figures:
    s = ended.summary
    yield from headline(ended, headlines.solving)
    if dearer := s["settings"]["escalate"]:
        yield "escalated", f"{s['escalated']} to {dearer}"
    if s["errors"]:
        yield "errors", f"{s['errors']}, counted as unsolved; see tasks.jsonl"
    yield from costs
    for note in s["notes"]:
        yield "note", note
    yield "results", f"{ended.folder}: tasks.jsonl has each task's prompt, code and cost"
    if s["dataset"].lower().endswith(".py"):
        yield "module", str(ended.folder / s["dataset"])


def exit_status(ended: Ended) -> int:
    require_an_answer(ended)
    return 0
