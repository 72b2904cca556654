"""What a study found, stated once for the terminal and the report. It is all read from the summary."""

from collections.abc import Iterator
from typing import Any

from epic.core.notices import counted
from epic.report.blocks import Cell, Column, Estimate, Finding, Status, Table

Record = dict[str, Any]
_MOST_NAMED = 3
_WORDING = {"solved": ("solves {} tasks", "tasks solved"), "tokens": ("takes {} tokens", "tokens")}
_COSTS = {
    "search_tokens": Column("Search tokens", ",.0f"),
    "usd_per_task": Column("USD per task", ".5f"),
    "tokens_per_extra_solved": Column("Tokens per extra solved", ",.0f"),
    "usd_per_extra_solved": Column("USD per extra solved", ".4f"),
}


def findings(summary: Record) -> Iterator[Finding]:
    """How much has run, what failed, which settings differ, and which factors matter."""
    size = f"{counted(len(summary['settings']), 'setting')}, {counted(len(summary['seeds']), 'seed')}"
    yield Finding("cells", f"{summary['cells_done']} of {summary['cells']} done ({size})")
    for failure in summary["failures"][:_MOST_NAMED]:
        yield Finding("failed", "{setting}, seed {seed}: {error}".format(**failure), warning=True)
    if (more := summary["cells_failed"] - _MOST_NAMED) > 0:
        yield Finding("failed", f"and {more} more; see results.csv", warning=True)
    if summary["errors"]:
        errors = f"{counted(summary['errors'], 'task')}, counted as unsolved; see tasks.jsonl"
        yield Finding("errors", errors, warning=True)
    # The first point of a Sobol sample is a corner, and no setting that anyone would compare with.
    compared = [setting for setting in summary["settings"] if setting["versus"]]
    if compared and summary["design"] != "sobol":
        yield from (Finding("finding", line) for line in _differences(summary["reference"], compared))
    for factor in summary["factors"]:
        if factor["effect"]["solved"] is not None:
            yield Finding("effect", _effect(factor))


def settings(summary: Record) -> Table:
    """A row for each setting, with its means, the corrected p-values against its reference, and its costs."""
    costs = summary.get("costs", {})
    shown = [name for name in _COSTS if any(own.get(name) is not None for own in costs.values())]
    rows: list[list[Cell]] = []
    for one in summary["settings"]:
        spread = one["solved"] and one["solved"]["sd"]
        p = {measure: one["versus"] and one["versus"][measure]["paired_p_holm"] for measure in _WORDING}
        solved, tokens = (mean(summary, one, measure) for measure in _WORDING)
        own = [costs.get(one["setting"], {}).get(name) for name in shown]
        rows.append([one["setting"], one["seeds"], solved, spread, p["solved"], tokens, p["tokens"], *own])
    columns = [Column("Setting"), Column("Seeds", ","), Column("Solved", ".1%"), Column("SD", ".1%")]
    columns += [Column("Solved p", ".2g"), Column("Tokens per task", ",.0f"), Column("Tokens p", ".2g")]
    caption = (
        f"Means over the seeds whose cells are done, with 95% intervals over {trials(summary)}. SD is the "
        "standard deviation of solved across seeds. Costs include cache hits. The p-values and the cost of "
        f"an extra solved task are against {summary['reference']}."
    )
    if "search_tokens" in shown:
        caption += " Search tokens are what one tuning took. Every other cost is that of using its winner."
    return Table("study", "Each setting", caption, [*columns, *(_COSTS[name] for name in shown)], rows)


def mean(summary: Record, one: Record, measure: str) -> Estimate | Status:
    """Of a setting or a level. One with no finished cell gets a word, never a zero."""
    if figures := one[measure]:
        low, high = figures["task_interval"] or (None, None)
        return Estimate(figures["mean"]) if low == high else Estimate(figures["mean"], low, high)
    failed = {failure["setting"] for failure in summary["failures"]}
    labels = one.get("settings") or [one["setting"]]
    return Status("failed", False) if failed.intersection(labels) else Status("unfinished")


def trials(summary: Record) -> str:
    """What the intervals of the means are over."""
    if not any(one["tasks"] > 1 for one in summary["settings"]):
        return "seeds"
    both = any("search_tokens" in own for own in summary.get("costs", {}).values()) and summary["seeds"][1:]
    return "seeds and tasks" if both else "tasks"


def _differences(reference: str, compared: list[Record]) -> Iterator[str]:
    for measure, (claim, noun) in _WORDING.items():
        apart = [setting for setting in compared if setting["versus"][measure]["told_apart"]]
        apart.sort(key=lambda setting: -abs(setting["versus"][measure]["difference"]))
        for setting in apart[:_MOST_NAMED]:
            found = setting["versus"][measure]
            p = "<0.001" if found["paired_p_holm"] < 0.001 else f"{found['paired_p_holm']:.3f}"
            evidence = f"{_amount(measure, abs(found['difference']))}, p {p}"
            yield f"{setting['setting']} {claim.format(found['verdict'])} than {reference} ({evidence})."
        if len(apart) > _MOST_NAMED:
            yield f"In {noun}, {len(apart) - _MOST_NAMED} more differ from {reference}."
        if rest := len(compared) - len(apart):
            which = f"the other {counted(rest, 'setting')}" if apart else "any setting"
            yield f"In {noun}, the data cannot tell {which} from {reference}."
    yield "Each p is a paired test's, with Holm's correction. A difference not found may still exist."


def _effect(factor: Record) -> str:
    gaps = []
    for measure, gap in factor["effect"].items():
        if gap is None:
            continue
        interval = factor.get("effect_interval", {}).get(measure)
        remarks = [" to ".join(_number(measure, end) for end in interval)] if gap and interval else []
        remarks += ["may be chance"] if gap and not factor["told_apart"][measure] else []
        gaps.append(_amount(measure, gap) + (f" ({'; '.join(remarks)})" if remarks else ""))
    return f"{factor['name']}: {', '.join(gaps)}"


def _amount(measure: str, gap: float) -> str:
    return f"{_number(measure, gap)} {'points' if measure == 'solved' else 'tokens a task'}"


def _number(measure: str, gap: float) -> str:
    return f"{100 * gap:.1f}" if measure == "solved" else f"{round(gap):,}"
