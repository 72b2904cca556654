"""What `epic eval` prints on standard output."""

from epic.cli.closing_table import Figures, print_block
from epic.report import evaluation
from epic.runs.ending import Ended


def show_details(ended: Ended) -> None:
    print_block(evaluation.scores(ended.summary))


def figures(ended: Ended, costs: Figures) -> Figures:
    yield from evaluation.findings(ended.summary)
    yield from costs


def exit_status(ended: Ended) -> int:
    return int(ended.summary["passed"] is False)
