"""Says in words why a tuning chose its winner, or kept the default."""

from collections.abc import Mapping
from typing import Any

NOUNS = {"repair": "bug", "solve": "task", "prompt": "row", "system": "case", "table": "case"}
"""What the items are called, by what is tuned."""


def verdict(outcome: Mapping[str, Any], noun: str) -> str:
    """Return the reason for the choice, or "" if there is nothing to say."""
    if outcome.get("withdrawn"):
        return f"the default stands: {outcome['withdrawn']}"
    if outcome.get("prompts_measured") == 1 and outcome["search_stop"] == "allowance":
        return "the default stands: the allowance ended before any other prompt was measured"
    rivals = {one["number"]: one["validation"] for one in outcome["templates"][1:] if one["validation"]}
    if outcome["margin"] is None or not rivals:
        kept = not outcome["improved"] and (rivals or not outcome.get("unvalidated"))
        return "nothing beat the default, so the default stands" if kept else ""
    judged = rivals.get(outcome["winner"]) or max(rivals.values(), key=lambda one: one["fitness"])
    split = f"{judged['tasks']} {'cross-validated' if outcome.get('folds') else 'validation'} {noun}s"
    claim = "better than the default"
    if judged.get("least_gain", 0) <= 0 and judged.get("cheaper", True):
        claim = f"no worse than the default, within {100 * outcome['margin']:.3g} points"
    claim += f", with {outcome['confidence']:.0%} confidence"
    if outcome["improved"]:
        subject = "the search finds prompts that are" if outcome.get("folds") else f"#{outcome['winner']} is"
        return f"{split} show that {subject} {claim}"
    if judged["fitness"] > outcome["templates"][0]["validation"]["fitness"]:
        return f"the default stands: {split} do not show that the best finalist is {claim}"
    return f"the default stands: nothing beat it on {split}"
