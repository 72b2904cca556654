"""What `epic tune` prints on standard output."""

import shlex
from collections.abc import Iterator
from typing import Any

from epic.cli.closing_table import Figures, highlighted, print_table
from epic.runs.ending import Ended


def show_details(ended: Ended) -> None:
    """Print each template, with the number that it solved and its tokens for each bug or task."""
    rows = []
    for one in ended.summary["templates"]:
        won = one["number"] == ended.summary["winner"]
        name = f"#{one['number']}{' front' if one['front'] else ''}{' winner' if won else ''}"
        changes = ", ".join(one["changes"]) or "the default"
        rows.append((highlighted(name, won), _scored(one["training"]), _scored(one["validation"]), changes))
    print_table(("template", "training", "validation", "changes"), rows)


def figures(ended: Ended, costs: Figures) -> Iterator[tuple[str, str]]:
    s = ended.summary
    noun, solved = ("bug", "fixed") if s["tunes"] == "repair" else ("task", "solved")
    if "test" not in s:
        yield from costs
        return
    test = s["test"]
    yield "test", f"{s['tasks']} {noun}s that the search never saw"
    for side in ("default", "winner")[: 1 + s["improved"]]:
        each = test[side]["tokens_per_solved"]
        yield side, f"{test[side]['solved']} {solved}" + (f", at {each:,.0f} tokens for each" if each else "")
    if s["improved"]:
        yield from _comparison(test, f"{solved} {noun}")
    elif not s["unvalidated"]:
        yield "result", "nothing beat the default, so it is kept"
    if left := ", ".join(f"#{number}" for number in s["unvalidated"]):
        yield "warning", f"{left} beat the default in training, but --allowance left no room to validate"
    repaid = "; the test shows no clear saving to repay them" * s["improved"]
    if test["payback"]:
        repaid = f"; it pays for itself after {test['payback']:,} {solved} {noun}s"
    yield "tuning", f"{s['tuning_tokens']:,} tokens{repaid}"
    if s["errors"]:
        counts = "{} of the default's trials and {} of the winner's".format(
            *(test[side]["errors"] for side in ("default", "winner"))
        )
        yield "errors", f"{counts} count as not {solved}, which skews the comparison; see tasks.jsonl"
    yield from costs
    first = " --patches 1" * (s["tunes"] == "repair")
    yield (
        "use",
        f"epic {s['tunes']} ...{first} --templates {shlex.quote(str(ended.folder / 'templates.toml'))}",
    )
    if len(s["templates"]) > 1:
        yield "others", "templates-N.toml, beside it, holds template #N"


def exit_status(ended: Ended) -> int:
    return 0


def _scored(score: dict[str, Any] | None) -> str:
    return f"{score['solved']}/{score['tasks']} at {score['tokens'] / score['tasks']:,.0f}" if score else ""


def _comparison(test: dict[str, Any], unit: str) -> Iterator[tuple[str, str]]:
    if gain := test["solved_gain"]:
        value, low, high = (f"{100 * share:+.1f}" for share in gain)
        yield "gain", f"{value} points (paired 95% interval {low} to {high})"
    if saving := test["saving"]:
        value, low, high = ("unbounded" if share is None else f"{share:.0%}" for share in saving)
        yield "saving", f"{value} of the tokens for each {unit} (paired 95% interval {low} to {high})"
    bounds = [interval[1] for interval in (gain, saving) if interval and interval[1] is not None]
    if gain and gain[2] < 0:
        yield "result", "the winner solves fewer than the default. A lower --token-weight favours solving"
    elif not any(bound > 0 for bound in bounds):
        yield "result", "the test does not show that the winner is better than the default"
