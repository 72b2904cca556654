"""What a study's cells cost, whatever was cached before."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from epic.core.calls import Usage
from epic.core.ledger import DISCARDED, Ledger
from epic.models.budget import counted

COLUMNS = ("prompt_tokens", "output_tokens", "reasoning_tokens", "usd_uncached", "seconds")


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


def setting_costs(own: Sequence[Mapping[str, Any]], reference: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """From the finished cells of a setting, and of the one that it is compared with.

    The cost of each extra task solved is the EPiC paper's measure: the added cost over the added solutions.
    """

    def per_task(cells: Sequence[Mapping[str, Any]], name: str) -> float | None:
        known = bool(cells) and all(cell[name] is not None for cell in cells)
        return fmean(cell[name] / cell["tasks"] for cell in cells) if known else None

    def added(name: str) -> float | None:
        ours, theirs = per_task(own, name), per_task(reference, name)
        return None if ours is None or theirs is None else ours - theirs

    gain = round(added("solved") or 0, 12)
    costs = {"tokens_per_extra_solved": added("tokens"), "usd_per_extra_solved": added("usd_uncached")}
    extra = {name: cost / gain if gain > 0 and cost is not None else None for name, cost in costs.items()}
    return {"usd_per_task": per_task(own, "usd_uncached"), **extra}
