"""What `epic sweep` prints on standard output."""

from collections.abc import Iterator
from typing import Any

from epic.cli.closing_table import Figures, print_table
from epic.cli.progress import printable
from epic.core.errors import InputError
from epic.core.notices import counted
from epic.runs.ending import Ended

_MOST_NAMED = 3
_COSTS = {
    "usd_per_task": ("USD a task", ".5f"),
    "tokens_per_extra_solved": ("tokens an extra solved", ",.0f"),
}
_WORDING = {"solved": ("solves {} tasks", "tasks solved"), "tokens": ("takes {} tokens", "tokens")}


def show_details(ended: Ended) -> None:
    costs = ended.summary["costs"]
    headings = ["setting", "seeds", "solved", "95% interval", "sd", "p", "tokens a task", "p"]
    shown = {name: one for name, one in _COSTS.items() if any(own[name] for own in costs.values())}
    rows = []
    for setting in ended.summary["settings"]:
        own = costs[setting["setting"]]
        more = ("" if own[name] is None else format(own[name], spec) for name, (_, spec) in shown.items())
        rows.append([setting["setting"], *_row(setting), *more])
    print_table([*headings, *(title for title, _ in shown.values())], rows, numbers=7 + len(shown))


def figures(ended: Ended, costs: Figures) -> Figures:
    s = ended.summary
    size = f"{counted(len(s['settings']), 'setting')}, {counted(len(s['seeds']), 'seed')}"
    yield "cells", f"{s['cells_done']} of {s['cells']} done ({size})"
    for failure in s["failures"][:_MOST_NAMED]:
        yield "failed", printable(f"{failure['setting']}, seed {failure['seed']}: {failure['error']}")
    if (more := s["cells_failed"] - _MOST_NAMED) > 0:
        yield "failed", f"and {more} more; see results.csv"
    if s["errors"]:
        yield (
            "errors",
            f"{counted(s['errors'], 'task')}, counted as unsolved; see tasks.jsonl",
        )
    if compared := [setting for setting in s["settings"] if setting["versus"]]:
        yield from (("finding", printable(line)) for line in _findings(s["reference"], compared))
    if ranked := [factor for factor in s["factors"] if factor["effect"]["solved"] is not None]:
        yield from (("effect", printable(_effect(factor))) for factor in ranked)
    yield from costs
    yield from (("note", note) for note in s["notes"])
    yield "results", f"{ended.folder}: results.csv has each cell, and summary.json every statistic"


def exit_status(ended: Ended) -> int:
    if ended.summary["cells_failed"] == ended.summary["cells"]:
        raise InputError(f"Every cell failed. {ended.summary['failures'][0]['error']}")
    return 0


def _row(setting: dict[str, Any]) -> list[str]:
    solved, versus = setting["solved"], setting["versus"]
    if solved is None:
        return ["0", "failed"]
    p = [_p(versus and versus[measure]["paired_p_holm"]) for measure in ("solved", "tokens")]
    interval = "{:.0%} to {:.0%}".format(*solved["task_interval"]) if solved["task_interval"] else ""
    spread = "" if solved["sd"] is None else f"{100 * solved['sd']:.1f}"
    tokens = f"{setting['tokens']['mean']:,.0f}"
    return [str(setting["seeds"]), f"{solved['mean']:.1%}", interval, spread, p[0], tokens, p[1]]


def _findings(reference: str, compared: list[dict[str, Any]]) -> Iterator[str]:
    for measure, (claim, noun) in _WORDING.items():
        apart = [setting for setting in compared if setting["versus"][measure]["told_apart"]]
        apart.sort(key=lambda setting: -abs(setting["versus"][measure]["difference"]))
        for setting in apart[:_MOST_NAMED]:
            found = setting["versus"][measure]
            evidence = f"{_amount(measure, abs(found['difference']))}, p {_p(found['paired_p_holm'])}"
            yield f"{setting['setting']} {claim.format(found['verdict'])} than {reference} ({evidence})."
        if len(apart) > _MOST_NAMED:
            yield f"In {noun}, {len(apart) - _MOST_NAMED} more differ from {reference}."
        if rest := len(compared) - len(apart):
            which = f"the other {counted(rest, 'setting')}" if apart else "any setting"
            yield f"In {noun}, the data cannot tell {which} from {reference}."
    yield "Each p is a paired test's, with Holm's correction. A difference not found may still exist."


def _effect(factor: dict[str, Any]) -> str:
    gaps = (
        _amount(measure, gap) + (" (may be chance)" if gap and not factor["told_apart"][measure] else "")
        for measure, gap in factor["effect"].items()
    )
    return f"{factor['name']}: {', '.join(gaps)}"


def _amount(measure: str, gap: float) -> str:
    return f"{100 * gap:.1f} points" if measure == "solved" else f"{gap:,.0f} tokens a task"


def _p(value: float | None) -> str:
    return "" if value is None else "<0.001" if value < 0.001 else f"{value:.3f}"
