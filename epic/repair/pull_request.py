"""A short account of a project's repair in Markdown, for the body of a pull request."""

import re
from collections.abc import Sequence

from epic.core.notices import counted
from epic.models.budget import Totals

_MOST_LINES = 80


def describe(diff: bytes | None, evidence: Sequence[str], model: str, totals: Totals) -> str:
    """`evidence` has a Markdown sentence for each thing that the tests showed."""
    dollars = "" if totals.usd is None else f", billed at ${totals.usd:.4f}"
    cost = f"{totals.tokens:,} tokens in {counted(totals.calls, 'call')} to {code(model)}{dollars}."
    facts = "".join(f"- {fact}\n" for fact in (*evidence, cost))
    if not diff:
        return f"## EPiC found no patch\n\n{facts}"
    lines = diff.decode(errors="replace").splitlines()
    shown = "\n".join(lines[:_MOST_LINES])
    rest = (
        f"\n{counted(len(lines) - _MOST_LINES, 'more line')} in `patch.diff`.\n"
        if lines[_MOST_LINES:]
        else ""
    )
    fence = _ticks(shown, 3)
    return (
        f"## EPiC proposes a patch\n\n{facts}\n{fence}diff\n{shown}\n{fence}\n{rest}"
        "\nA model wrote this patch. Tests can miss things, so read it before you merge.\n"
    )


def code(text: str) -> str:
    """Inline code, in which no text can become a link, a mention or a tag."""
    text = " ".join(text.split())
    ticks = _ticks(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
