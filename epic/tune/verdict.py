"""Says in words why a tuning chose its winner, or kept the default."""

from collections.abc import Mapping
from typing import Any

NOUNS = {"repair": "bug", "solve": "task", "prompt": "row"}
"""What the items are called, by what is tuned."""


def verdict(outcome: Mapping[str, Any], noun: str) -> str:
    """Empty if there is nothing to say."""
    rivals = [one for one in outcome["templates"][1:] if one["validation"]]
    if outcome["margin"] is None or not rivals:
        kept = not outcome["improved"] and (rivals or not outcome.get("unvalidated"))
        return "nothing beat the default, so the default stands" if kept else ""
    split = f"{rivals[0]['validation']['tasks']} validation {noun}s"
    claim = (
        f"is no worse than the default, within {100 * outcome['margin']:.3g} points "
        f"and with {outcome['confidence']:.0%} confidence"
    )
    if outcome["improved"]:
        return f"{split} show that #{outcome['winner']} {claim}"
    default = outcome["templates"][0]["validation"]
    if any(one["validation"]["fitness"] > default["fitness"] for one in rivals):
        return f"the default stands: {split} do not show that any fitter template {claim}"
    return f"the default stands: nothing beat it on {split}"
