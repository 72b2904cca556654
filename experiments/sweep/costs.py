"""What a study's cells cost, whatever was cached before."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from epic.core.calls import Usage
from epic.core.ledger import DISCARDED, Ledger
from epic.models.budget import counted

COLUMNS = ("prompt_tokens", "output_tokens", "reasoning_tokens", "usd_uncached", "seconds")
Row = Mapping[str, Any]
"""A cell's row of results.csv."""


def cell_costs(ledger: Ledger) -> dict[str, Any]:
    """Calls that were made again with more room are left out, since a warm cache spares those."""
    replies = [call.reply for call in ledger.calls() if call.reply and call.purpose != DISCARDED]
    usage = sum(map(counted, replies), Usage())
    dollars = [reply.usd_uncached for reply in replies if reply.usd_uncached is not None]
    return {
        "prompt_tokens": usage.prompt_tokens,
        "output_tokens": usage.output_tokens,
        "reasoning_tokens": usage.reasoning_tokens,
        "usd_uncached": round(sum(dollars), 10) if dollars and len(dollars) == len(replies) else None,
    }


def setting_costs(own: Sequence[Row], reference: Sequence[Row]) -> dict[str, Any]:
    """From the finished cells of a setting, and of the one that it is compared with.

    The cost of each extra task solved is the EPiC paper's measure: the added cost over the added solutions.
    A setting that solves more for less has none. A tuning's search is paid for once, so it is kept apart
    from the cost of a task, which is that of using the winner.
    """

    def added(figure: Callable[[Row], float | None]) -> float | None:
        ours, theirs = _mean(map(figure, own)), _mean(map(figure, reference))
        return None if ours is None or theirs is None else ours - theirs

    gain = round(added(lambda cell: cell["solved"] / cell["tasks"]) or 0, 12)
    costs = {"tokens_per_extra_solved": added(_tokens_per_task), "usd_per_extra_solved": added(_usd_per_task)}
    found = {"usd_per_task": _mean(map(_usd_per_task, own))}
    for name, cost in costs.items():
        found[name] = cost / gain if gain > 0 and cost is not None and cost >= 0 else None
    if own and "search_tokens" in own[0]:
        found["search_tokens"] = _mean(cell["search_tokens"] for cell in own)
    return found


def _tokens_per_task(cell: Row) -> float:
    return float(cell["tokens_per_task"] if "search_tokens" in cell else cell["tokens"] / cell["tasks"])


def _usd_per_task(cell: Row) -> float | None:
    dollars = cell["winner_usd" if "search_tokens" in cell else "usd_uncached"]
    return None if dollars is None else dollars / cell["tasks"]


def _mean(values: Iterable[float | None]) -> float | None:
    """None if there are no values, or one is unknown."""
    listed = list(values)
    known = [value for value in listed if value is not None]
    return fmean(known) if known and len(known) == len(listed) else None
