"""What a tuning found, stated once for the terminal and the report. It is all read from the summary."""

from collections.abc import Iterator
from math import ceil
from typing import Any, NamedTuple

from epic.report.blocks import Cell, Column, Finding, Status, Table
from epic.tune.verdict import NOUNS, verdict

Record = dict[str, Any]
_SOLVED = {"repair": "fixed", "prompt": "right"}


class Words(NamedTuple):
    """What a tuning's items are called."""

    item: str
    solved: str
    unit: str
    """What a user pays for each time: a call of their own prompt, or else a whole item."""


def words(summary: Record) -> Words:
    tunes = summary.get("tunes", "")
    item = NOUNS.get(tunes, "task")
    return Words(item, _SOLVED.get(tunes, "solved"), "call" if tunes == "prompt" else item)


def sides(summary: Record) -> list[str]:
    """The entries of `test` that are worth showing. Where the default stands, it is also the winner."""
    winner = ["winner"] if summary["improved"] else []
    return ["default", *winner, *summary["test"].keys() & {"sequence"}]


def score(summary: Record, side: str) -> str:
    """Such as "55 right (92%)"."""
    solved = summary["test"][side]["solved"]
    f1 = summary["test"][side].get("macro_f1")
    counted = f"{round(solved, 1):g} {words(summary).solved} ({solved / summary['tasks']:.0%})"
    return counted if f1 is None else f"macro-F1 {f1:.3f}, {counted}"


def price(summary: Record, side: str) -> str:
    """Such as "140 tokens ($0.00002) a call"."""
    totals, count = summary["test"][side], summary["tasks"]
    if summary.get("tunes") == "system" and not totals["tokens"]:
        return "a cost that was not reported"
    dollars = f" ({_dollars(totals['usd'] / count)})" if "usd" in totals else ""
    return f"{totals['tokens'] / count:,.0f} tokens{dollars} a {words(summary).unit}"


def cost_ratio(summary: Record) -> float | None:
    """The winner's bill over the default's, on the same items. None if the default cost nothing."""
    default = _bill(summary, "default")
    return _bill(summary, "winner") / default if default else None


def saving(summary: Record) -> list[float | None] | None:
    """The share of a solved item's cost that the winner saves, and its interval.

    A winner that solves more can cost less for each solved item while every bill rises. That is no saving.
    """
    ratio, found = cost_ratio(summary), summary["test"]["saving"]
    return found if found and found[0] > 0 and ratio is not None and ratio < 1 else None


def findings(summary: Record) -> Iterator[Finding]:
    """The score and the cost first, then the judgement, then how it was reached. Empty until it has ended."""
    if "improved" not in summary:
        return
    if "test" not in summary:
        yield Finding("test", "none, so nothing shows how the winner does on new items", warning=True)
        yield from _choice(summary)
        yield Finding("tuning", f"{summary['tuning_tokens']:,} tokens")
        return
    item, solved, unit = words(summary)
    yield Finding("test", f"{summary['tasks']} {item}s that the search never saw")
    for side in sides(summary):
        each = summary["test"][side]["tokens_per_solved"]
        in_all = f", or {each:,.0f} for each {solved}" if each and unit != "call" else ""
        yield Finding(side, f"{score(summary, side)}, at {price(summary, side)}{in_all}")
    if summary["improved"]:
        yield from _comparison(summary)
    for origin, own in summary.get("by_origin", {}).items():
        counts = "of {bugs} such bugs the winner fixes {solved}, the default {default_solved}".format(**own)
        yield Finding(origin, counts)
    yield from _choice(summary)
    yield Finding("tuning", f"{summary['tuning_tokens']:,} tokens{_payback(summary)}")
    errors = [summary["test"][side]["errors"] for side in ("default", "winner")]
    if any(errors):
        counts = "{} of the default's trials and {} of the winner's".format(*errors)
        skew = f"count as not {solved}, which skews the comparison; see tasks.jsonl"
        yield Finding("errors", f"{counts} {skew}", warning=True)


def templates(summary: Record) -> Table:
    """The default, the finalists and the Pareto front. They need not have met the same items."""

    def scored(split: Record | None) -> Cell:
        if not split or not split["tasks"]:
            return None
        return f"{round(split['solved'], 1):g}/{split['tasks']} at {split['tokens'] / split['tasks']:,.0f}"

    rows: list[list[Cell]] = []
    for one in summary.get("templates", ()):
        changes = ", ".join(one["changes"]) or "the default"
        title = Status(f"#{one['number']} {role(summary, one)}".strip(), is_winner(summary, one) or None)
        rows.append([title, scored(one["training"]), scored(one["validation"]), changes])
    unit = words(summary).unit
    caption = f"How many of the items that it met each one solved, at how many tokens a {unit}."
    columns = list(map(Column, ("Template", "Training", "Validation", "Changes")))
    return Table("templates", "Templates", caption, columns, rows)


def is_winner(summary: Record, template: Record) -> bool:
    """Whether it is the one to use. That is the default, unless the tuning improved on it."""
    chosen = summary["winner"] if summary["improved"] else summary["templates"][0]["number"]
    return bool(template["number"] == chosen)


def role(summary: Record, template: Record) -> str:
    roles = ["winner"] if is_winner(summary, template) else []
    roles += [name for name in ("most_accurate", "cheapest") if summary.get(name) == template["number"]]
    return ", ".join(roles).replace("_", " ") or ("front" if template.get("front") else "")


def _comparison(summary: Record) -> Iterator[Finding]:
    item, solved, unit = words(summary)
    gain, ratio, saved = summary["test"]["solved_gain"], cost_ratio(summary), saving(summary)
    spent = "cost" if "usd" in summary["test"]["default"] else "tokens"
    if gain:
        value, low, high = (f"{100 * share:+.1f}" for share in gain)
        yield Finding("gain", f"{value} points (paired 95% interval {low} to {high})")
    if ratio is not None and ratio > 1:
        amount = f"{ratio:.2f} times" if ratio >= 1.01 else "under 1% above"
        yield Finding("dearer", f"{amount} the default's {spent} for each {unit}")
    elif ratio is not None and ratio < 1:
        text = f"{1 - ratio:.0%} of the {spent} for each {unit}"
        if saved and unit != "call":
            value, low, high = ("unbounded" if share is None else f"{share:.0%}" for share in saved)
            text += f", and {value} for each {item} {solved} (paired 95% interval {low} to {high})"
        yield Finding("saving", text)
    yield _judgement(summary)


def _judgement(summary: Record) -> Finding:
    """It follows the intervals that are shown, so that a reader can check it."""
    _, low, high = summary["test"]["solved_gain"] or (0, 0, 0)
    if high < 0:
        worse = "the winner scores lower than the default. A lower --token-weight favours the score"
        return Finding("result", worse, warning=True)
    if low > 0:
        return Finding("result", "the test shows that the winner scores higher than the default")
    if _clearly_cheaper(summary):
        return Finding("result", "the winner is cheaper, and the test cannot tell the two scores apart")
    return Finding("result", "the test does not show that the winner is better than the default", True)


def _choice(summary: Record) -> Iterator[Finding]:
    if said := verdict(summary, words(summary).item):
        yield Finding("choice", said, warning=bool(summary.get("withdrawn")))
    effects = summary.get("effects", ()) if summary["improved"] else ()
    for effect in effects:
        gain = f"{effect['points']:+.1f} points (standard error {effect['error']:.1f})"
        cost = f"{round(effect['tokens']):+,} tokens a {words(summary).unit}"
        yield Finding("effect", f"{gain}, {cost}: {effect['change']}")
    if left := ", ".join(f"#{number}" for number in summary.get("unvalidated", ())):
        text = f"{left} beat the default in training, but --allowance left no room to validate"
        yield Finding("warning", text, warning=True)


def _clearly_cheaper(summary: Record) -> bool:
    saved = saving(summary)
    return bool(saved and (saved[1] or 0) > 0)


def _payback(summary: Record) -> str:
    test, (item, solved, unit) = summary["test"], words(summary)
    if not (summary["improved"] and _clearly_cheaper(summary) and test["payback"]):
        return ""
    if unit != "call":
        return f"; it pays for itself after {test['payback']:,} {item}s {solved}"
    # An application makes its calls whether or not they are right, so only cheaper calls repay anything.
    default, winner = _bill(summary, "default"), _bill(summary, "winner")
    if "usd" not in test["default"]:
        tuning = summary["tuning_tokens"]
    elif summary.get("usd_uncached"):
        tuning = summary["usd_uncached"] - default - winner
    else:
        return ""
    return f"; it pays for itself after {ceil(tuning * summary['tasks'] / (default - winner)):,} calls"


def _bill(summary: Record, side: str) -> float:
    """For the whole test split: in dollars if the prices are known, or else in tokens."""
    totals = summary["test"][side]
    return float(totals.get("usd", totals["tokens"]))


def _dollars(amount: float) -> str:
    """Three significant digits, without an exponent."""
    exponent = int(f"{amount:e}".partition("e")[2])
    return f"${amount:.{max(2, 2 - exponent)}f}"
