"""How a tuning searched: the Pareto front, the template's changes and its lineage."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate

from epic.core.prompt import Prompt
from epic.fitness.pareto import front
from epic.report import charts, parts, tune_findings
from epic.report.blocks import Block, Column, Estimate, Figure, PageSection, Panel, Table
from epic.report.charts import GREY, Axis
from epic.report.parts import Part
from epic.report.reading import Record, RunView
from epic.store.run import IndividualRecord

_SCOPE = "templates"
Scores = Mapping[int, Mapping[str, float]]
"""By template number: the `tasks` that it met in training, and its `solved` and `tokens` on those."""


def sections(run: RunView, summary: Record) -> list[PageSection]:
    """`summary` has no `templates` until the search has ended."""
    tried, kept = run.individuals(_SCOPE), summary.get("templates", [])
    noun = tune_findings.words(summary).item
    # A template may have met more items after it was recorded.
    known = {one.number: one.evidence for one in tried} | {one["number"]: one["training"] for one in kept}
    scores: Scores = {number: score for number, score in known.items() if score and score.get("tasks")}
    winner = next((one["number"] for one in kept if tune_findings.is_winner(summary, one)), None)
    search: list[Block] = []
    if scores:
        # A template that met few items has too rough a score to draw, unless the tuning kept it.
        enough = max(score["tasks"] for score in scores.values()) / 2
        always = {min(scores), *(one["number"] for one in kept)}
        drawn = {n: score for n, score in scores.items() if score["tasks"] >= enough or n in always}
        search.append(_front(drawn, winner, noun))
        if len(tried) > 1:
            search.append(_progress(tried, scores, drawn, noun))
    if kept:
        prompts = _prompts(run)
        details = [list(_changes(template, prompts)) for template in kept]
        table = tune_findings.templates(summary)
        caption = f"{table.caption} Open a template for its changes; templates-N.toml holds it."
        search.append(replace(table, caption=caption, details=details))
    if summary.get("operators"):
        search.append(_operators(summary["operators"]))
    lineage = parts.lineage(
        [_node(one, scores.get(one.number), noun) for one in tried], winner, "share solved"
    )
    return [PageSection("Search", search), PageSection("Lineage", [Panel([lineage])] if tried[1:] else [])]


def winners_changes(run: RunView, summary: Record) -> PageSection:
    """The winner against the default, section by section."""
    won = [one for one in summary["templates"] if summary["improved"] and one["number"] == summary["winner"]]
    return PageSection("The winner's changes", [Panel(list(_changes(one, _prompts(run)))) for one in won])


def _prompts(run: RunView) -> dict[int, Prompt]:
    return {one.number: one.prompt for one in run.individuals(_SCOPE)}


def _front(scores: Scores, winner: int | None, noun: str) -> Figure:
    def mean(number: int, name: str) -> float:
        return scores[number][name] / scores[number]["tasks"]

    def mark(number: int, label: str = "") -> charts.Mark:
        return charts.Mark(mean(number, "tokens"), Estimate(mean(number, "solved")), label)

    best = front(list(scores), lambda n: mean(n, "solved"), lambda n: mean(n, "tokens"))
    default, marks = min(scores), [mark(number) for number in best]
    steps = [(m.x, level.y.value) for i, m in enumerate(marks) for level in marks[max(i - 1, 0) : i + 1]]
    special = {default: "default"}
    if winner is not None and winner != default and winner in scores:
        special[winner] = "winner"
    series = [
        charts.Series("dominated", GREY, marks=[mark(n) for n in scores if n not in (*best, *special)]),
        charts.Series("Pareto front", 0, steps, [mark(n, f"#{n}") for n in best if n not in special]),
        *(charts.Series(name, i, marks=[mark(n, f"#{n}")]) for i, (n, name) in enumerate(special.items(), 1)),
    ]
    fewest, most = (pick(score["tasks"] for score in scores.values()) for pick in (min, max))
    met = f"{most:g}" if fewest == most else f"{fewest:g} to {most:g}"
    return Figure(
        "pareto-front",
        "Solved against tokens, in training",
        f"The best measured templates, each on the {met} {noun}s that it met. No cheaper one solves as large "
        f"a share as one on the front. The search chose them on this split, so expect less on new {noun}s.",
        charts.plot(
            [s for s in series if s.marks or s.line],
            Axis(f"Mean tokens per {noun}", from_zero=False),
            Axis(f"{noun.title()}s solved", "share"),
        ),
    )


def _progress(tried: Sequence[IndividualRecord], scores: Scores, drawn: Scores, noun: str) -> Figure:
    spent = Counter[int]()
    for one in tried:
        spent[one.generation] += int(scores.get(one.number, {}).get("tokens", 0))
    ends = dict(zip(sorted(spent), accumulate(spent[number] for number in sorted(spent)), strict=True))
    marks = [
        charts.Mark(ends[one.generation], Estimate(drawn[one.number]["solved"] / drawn[one.number]["tasks"]))
        for one in tried
        if one.number in drawn
    ]
    tops = [(x, max((mark.y.value for mark in marks if mark.x <= x), default=0)) for x in ends.values()]
    steps = [(x, y) for i, (x, _) in enumerate(tops) for _, y in tops[max(i - 1, 0) : i + 1]]
    return Figure(
        "best-against-search-tokens",
        "Best score against search tokens",
        "In training. All of a template's tokens count in the generation that made it. Tokens for reflection "
        "and validation are left out.",
        charts.plot(
            [charts.Series("a template", GREY, marks=marks), charts.Series("best so far", 0, steps)],
            Axis("Search tokens", "count"),
            Axis(f"{noun.title()}s solved", "share"),
        ),
    )


def _operators(records: Sequence[Record]) -> Table:
    """Each search keeps its own counts, so only the columns that it recorded are shown."""
    known = {
        "children": Column("Children", ","),
        "survived": Column("Survived", ","),
        "led": Column("Took the lead", ","),
        "tokens": Column("Tokens", ","),
        "share": Column("Chance at the end", ".0%"),
    }
    fields = [name for name in known if any(name in one for one in records)]
    return Table(
        "operators",
        "Operators",
        "How many templates each operator made, and what became of them.",
        [Column("Operator"), *(known[name] for name in fields)],
        [[one["name"], *map(one.get, fields)] for one in records],
    )


def _changes(template: Record, prompts: Mapping[int, Prompt]) -> Iterator[Part]:
    yield parts.facts({"Changes": "; ".join(template["changes"]) or "none"})
    if template["number"] not in prompts:
        return
    default, prompt = prompts[min(prompts)], prompts[template["number"]]
    old, new = parts.texts(default), parts.texts(prompt)
    for name in old | new:
        if old.get(name) != new.get(name):
            yield parts.change(name, old.get(name, ""), new.get(name, ""))
    yield parts.folded("The whole template", [parts.code(name, text) for name, text in new.items()])


def _node(one: IndividualRecord, score: Mapping[str, float] | None, noun: str) -> Part:
    share, remark = None, "not measured"
    if score:
        share, each = score["solved"] / score["tasks"], score["tokens"] / score["tasks"]
        remark = f"solves {round(score['solved'], 1):g} of {score['tasks']}, at {each:,.0f} tokens a {noun}"
    node = parts.node(one, share, remark, [])
    node["prompt"]["order"] = ", ".join(section.name for section in one.prompt.sections)
    return node
