"""What `epic sweep` prints on standard output: the report's findings, and where the files are."""

from dataclasses import replace

from epic.cli.closing_table import Figures, print_block
from epic.core.errors import InputError
from epic.report import study_findings
from epic.report.blocks import Estimate
from epic.runs.ending import Ended

_HEADINGS = {
    "Solved p": "p",
    "Tokens p": "p",
    "Tokens per task": "tokens a task",
    "USD per task": "USD a task",
    "Tokens per extra solved": "tokens an extra solved",
}


def show_details(ended: Ended) -> None:
    """Print the report's table of settings, with shorter headings and fewer figures, to fit a terminal."""
    table = study_findings.settings(ended.summary)
    kept = [column for column in table.columns if column.title != "USD per extra solved"]  # It is the last.
    columns = [column._replace(title=_HEADINGS.get(column.title, column.title)) for column in kept]
    rows = []
    for row in table.rows:
        without_intervals = [cell.value if isinstance(cell, Estimate) else cell for cell in row]
        rows.append([*row[:3], *without_intervals[3 : len(columns)]])
    print_block(replace(table, columns=columns, rows=rows))


def figures(ended: Ended, costs: Figures) -> Figures:
    yield from study_findings.findings(ended.summary)
    yield from costs
    yield from (("note", note) for note in ended.summary["notes"])
    winners = ", winner-*.toml its prompt" if ended.summary["study_of"] == "tune" else ""
    yield "results", f"{ended.folder}: results.csv has each cell{winners}, and summary.json every statistic"


def exit_status(ended: Ended) -> int:
    if ended.summary["cells_failed"] == ended.summary["cells"]:
        raise InputError(f"Every cell failed. {ended.summary['failures'][0]['error']}")
    return 0
