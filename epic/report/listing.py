"""A table with a row for each task, which opens to show what every run did with it."""

from collections.abc import Callable, Mapping, Sequence

from epic.report import parts
from epic.report.blocks import Cell, Column, Status, Table
from epic.report.parts import Part
from epic.report.reading import Record, RunView


def listing(
    noun: str,
    caption: str,
    runs: Sequence[tuple[RunView, Sequence[str]]],
    columns: Mapping[Column, Callable[[Record], Cell]],
    details: Callable[[RunView, str], list[Part]],
) -> Table:
    """`runs` come with their tasks. Side by side, only the result (first) and tokens (last) are kept."""
    several = len(runs) > 1
    first, *middle, last = columns
    chosen = [first, last] if several else [first, *middle, last]
    rows: dict[str, list[Cell]] = {task: [task] for _, tasks in runs for task in tasks}
    opened: dict[str, list[Part]] = {task: [] for task in rows}
    titles = [Column(noun.title())]
    for run, tasks in runs:
        titles += (
            [first._replace(title=run.label), last._replace(title=f"{run.label} tokens")]
            if several
            else chosen
        )
        own = set(tasks)
        for task, row in rows.items():
            if result := run.results.get(task):
                row += [columns[column](result) for column in chosen]
            else:
                state = Status("unfinished" if task in run.spending else "not started")
                row += [state if task in own else None, *[None] * (len(chosen) - 1)]
            if task in own and (found := details(run, task)):
                opened[task] += [parts.heading(run.label), *found] if several else found
    return Table(f"{noun}s", f"Each {noun}", caption, titles, list(rows.values()), list(opened.values()))
