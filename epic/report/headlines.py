"""The main figures of a run over many tasks, stated once: the page has them as tiles, the terminal as lines.

Each function takes the results of the items that have finished, and the number of all items.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from epic.report.blocks import Tile
from epic.stats.intervals import wilson

Results = Sequence[dict[str, Any]]


def solving(results: Results, tasks: int) -> Iterator[Tile]:
    """For `epic solve`. Easy tasks finish first, so an unfinished run has no pass@1."""
    from epic.solve.results import passes_generated  # The other jobs need not wait for this import.

    graded = [result["solved"] for result in results if result["solved"] is not None]
    if len(results) < tasks or not results:
        yield Tile("Finished", f"{len(results):,} of {tasks:,}", f"tasks, {sum(graded):,} solved")
    elif graded:
        low, high = wilson(sum(graded), len(graded))
        share = f"{sum(graded):,} of {len(graded):,}; 95% interval {low:.0%} to {high:.0%}"
        yield Tile("pass@1", f"{sum(graded) / len(graded):.1%}", f"on hidden tests ({share})")
    else:
        yield Tile("pass@1", "unknown", "(these tasks have no hidden tests)")
    trusted = [result["verified"] for result in results if result["tests_from"] != "generated"]
    if trusted:
        yield Tile("Verified", _of(trusted), "pass all their examples, or your tests")
    generated = [passes_generated(result) for result in results if result["tests_from"] == "generated"]
    if generated:
        yield Tile("Generated", _of(generated), "pass all the tests that the model wrote")


def repairing(results: Results, tasks: int) -> Iterator[Tile]:
    """For `epic repair` on a set of bugs with failing tests."""
    if len(results) < tasks:
        yield Tile("Finished", f"{len(results):,} of {tasks:,}", "bugs")
    yield Tile(
        "Plausible", _of([result["solved"] for result in results]), "have a patch that passes the tests"
    )
    ranks = [result["correct_rank"] for result in results if result["correct_rank"]]
    remark = f"have one with the true fix's syntax tree; {ranks.count(1):,} rank it first"
    yield Tile("Correct", f"{len(ranks):,}", remark)


def resolving(results: Results, tasks: int) -> Iterator[Tile]:
    """For `epic repair` on a set of bug reports."""
    if len(results) < tasks:
        yield Tile("Finished", f"{len(results):,} of {tasks:,}", "reports")
    scripts = [bool(result["script"]) for result in results]
    yield Tile("Scripts", _of(scripts), "were accepted as reproducing the bug")
    statuses = [result["status"] for result in results]
    remark = f"apply, and {statuses.count('validated'):,} are validated by a script"
    yield Tile("Patches", _of([status != "no patch" for status in statuses]), remark)
    remark = "pass the tests that the search never saw"
    if ungraded := sum(result["resolved"] is None for result in results):
        remark += f"; {ungraded:,} could not be graded here, see tasks.jsonl"
    yield Tile("Resolved", _of([result["solved"] for result in results]), remark)


def _of(flags: Sequence[bool]) -> str:
    return f"{sum(flags):,} of {len(flags):,}"
