"""What `epic tune` prints on standard output."""

import shlex
from collections.abc import Iterator
from typing import Any

from epic.cli.closing_table import Figures, highlighted, print_table
from epic.runs.ending import Ended
from epic.tune.labelled.prompts import read_prompt
from epic.tune.verdict import NOUNS, verdict

_SOLVED = {"repair": "fixed", "prompt": "right", "solve": "solved"}


def show_details(ended: Ended) -> None:
    """Print each template, with the number that it solved and its tokens for each item."""
    rows = []
    for one in ended.summary["templates"]:
        roles = [r for r in ("winner", "most_accurate", "cheapest") if ended.summary.get(r) == one["number"]]
        name = ", ".join(roles or (["front"] if one["front"] else [])).replace("_", " ")
        changes = ", ".join(one["changes"]) or "the default"
        title = highlighted(f"#{one['number']} {name}".strip(), "winner" in roles)
        rows.append((title, _scored(one["training"]), _scored(one["validation"]), changes))
    print_table(("template", "training", "validation", "changes"), rows)


def figures(ended: Ended, costs: Figures) -> Iterator[tuple[str, str]]:
    s = ended.summary
    noun, solved = NOUNS[s["tunes"]], _SOLVED[s["tunes"]]
    if "test" not in s:
        yield from costs
        return
    test = s["test"]
    yield "test", f"{s['tasks']} {noun}s that the search never saw"
    for side in ("default", *(["winner"] if s["improved"] else []), *test.keys() & {"sequence"}):
        yield side, _result(test[side], s["tasks"], solved)
    if s["improved"]:
        yield from _comparison(test, f"{noun} {solved}")
    for origin, own in s.get("by_origin", {}).items():
        yield (
            origin,
            "of {bugs} such bugs the winner fixes {solved}, the default {default_solved}".format(**own),
        )
    if said := verdict(s, noun):
        yield "choice", said
    if left := ", ".join(f"#{number}" for number in s["unvalidated"]):
        yield "warning", f"{left} beat the default in training, but --allowance left no room to validate"
    repaid = f"; it pays for itself after {test['payback']:,} {noun}s {solved}" if test["payback"] else ""
    yield "tuning", f"{s['tuning_tokens']:,} tokens{repaid}"
    if s["errors"]:
        counts = "{} of the default's trials and {} of the winner's".format(
            *(test[side]["errors"] for side in ("default", "winner"))
        )
        yield "errors", f"{counts} count as not {solved}, which skews the comparison; see tasks.jsonl"
    yield from costs
    yield from _use(ended)


def _result(totals: dict[str, Any], count: int, solved: str) -> str:
    if not totals["solved"]:
        return f"0 {solved}"
    dollars = f" (${totals['usd'] / totals['solved']:.3g})" if "usd" in totals else ""
    each = f"{totals['tokens_per_solved']:,.0f} tokens{dollars} for each"
    return f"{round(totals['solved'], 1):g} {solved} ({totals['solved'] / count:.0%}), at {each}"


def _use(ended: Ended) -> Iterator[tuple[str, str]]:
    s, file = ended.summary, ended.folder / "templates.toml"
    if s["tunes"] == "prompt":
        settings = dict(read_prompt(file).settings)
        decoding = (
            f"{name}={settings[name]!r}"
            for name in ("max_tokens", "stop", "reasoning_effort")
            if settings.get(name)
        )
        yield "use", f"epic.render_prompt({str(file)!r}, row), sent with temperature=0, {', '.join(decoding)}"
    else:
        # A trial of a few calls leaves out the search for further patches.
        first = " --patches 1" if s["tunes"] == "repair" and s["settings"]["calls"] else ""
        if s["tunes"] == "repair" and s["settings"].get("strategy", "cigar") != "explore":
            first += f" --strategy {s['settings'].get('strategy', 'cigar')}"
        yield "use", f"epic {s['tunes']} ...{first} --templates {shlex.quote(str(file))}"
    if len(s["templates"]) > 1:
        named = "most-accurate.toml, cheapest.toml and " if s.get("cheapest") is not None else ""
        yield "others", f"{named}templates-N.toml for template #N, in the same folder"


def exit_status(ended: Ended) -> int:
    return 0


def _scored(score: dict[str, Any] | None) -> str:
    return (
        f"{round(score['solved'], 1):g}/{score['tasks']} at {score['tokens'] / score['tasks']:,.0f}"
        if score
        else ""
    )


def _comparison(test: dict[str, Any], unit: str) -> Iterator[tuple[str, str]]:
    if gain := test["solved_gain"]:
        value, low, high = (f"{100 * share:+.1f}" for share in gain)
        yield "gain", f"{value} points (paired 95% interval {low} to {high})"
    if saving := test["saving"]:
        value, low, high = ("unbounded" if share is None else f"{share:.0%}" for share in saving)
        spent = "cost" if "usd" in test["default"] else "tokens"
        if saving[0] >= 0:
            yield "saving", f"{value} of the {spent} for each {unit} (paired 95% interval {low} to {high})"
        else:
            yield "dearer", f"{1 - saving[0]:.2f} times the default's {spent} for each {unit}"
    bounds = [interval[1] for interval in (gain, saving) if interval and interval[1] is not None]
    if gain and gain[2] < 0:
        yield "result", "the winner solves fewer than the default. A lower --token-weight favours solving"
    elif not any(bound > 0 for bound in bounds):
        yield "result", "the test does not show that the winner is better than the default"
