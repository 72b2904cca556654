"""How a tuning searched: the Pareto front, the template's changes and its lineage."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

from epic.core.prompt import Prompt
from epic.fitness.pareto import front
from epic.report import charts, parts
from epic.report.blocks import Block, Cell, Column, Estimate, Figure, PageSection, Panel, Status, Table
from epic.report.charts import GREY, Axis
from epic.report.parts import Part
from epic.report.reading import Record, RunView
from epic.store.run import IndividualRecord

_SCOPE = "templates"
Scores = Mapping[int, Mapping[str, float]]
"""By template number: its `tasks`, `solved`, `tokens` and `fitness` in training."""


def sections(run: RunView, outcome: Record, noun: str) -> list[PageSection]:
    raced, kept = run.individuals(_SCOPE), outcome.get("templates", [])
    # A template that left its race early may have been finished later, for the Pareto front.
    scores: Scores = {one.number: one.evidence for one in raced} | {t["number"]: t["training"] for t in kept}
    if not scores:
        return []
    # The default is first, and meets the whole training split. Others may leave their race early.
    proven = {n: score for n, score in scores.items() if score["tasks"] == scores[min(scores)]["tasks"]}
    prompts, winner = {one.number: one.prompt for one in raced}, outcome.get("winner")
    search: list[Block] = [_front(proven, winner, noun)]
    if len(raced) > 1:
        search.append(_progress(raced, proven, noun))
    if kept:
        search.append(_templates(outcome, prompts, noun))
    if outcome.get("operators"):
        search.append(_operators(outcome["operators"]))
    won = next((t for t in kept if t["number"] == winner and outcome["improved"]), None)
    nodes = [_node(one, noun) for one in raced]
    return [
        PageSection("The winner's changes", [Panel(list(_changes(won, prompts)))] if won else []),
        PageSection("Search", search),
        PageSection(
            "Lineage", [Panel([parts.lineage(nodes, winner, "share solved")])] if len(raced) > 1 else []
        ),
    ]


def _front(scores: Scores, winner: int | None, noun: str) -> Figure:
    def mark(number: int, label: str = "") -> charts.Mark:
        score = scores[number]
        return charts.Mark(
            score["tokens"] / score["tasks"], Estimate(score["solved"] / score["tasks"]), label
        )

    best = front(list(scores), lambda n: scores[n]["solved"], lambda n: scores[n]["tokens"])
    default, marks = min(scores), [mark(number) for number in best]
    steps = [(m.x, level.y.value) for i, m in enumerate(marks) for level in marks[max(i - 1, 0) : i + 1]]
    special = {default: "default"} | ({} if winner in (None, default) else {winner: "winner"})
    series = [
        charts.Series("dominated", GREY, marks=[mark(n) for n in scores if n not in (*best, *special)]),
        charts.Series("Pareto front", 0, steps, [mark(n, f"#{n}") for n in best if n not in special]),
        *(
            charts.Series(name, i, marks=[mark(n, f"#{n}")])
            for i, (n, name) in enumerate(special.items(), 1)
            if n is not None
        ),
    ]
    return Figure(
        "pareto-front",
        "Solved against tokens, in training",
        "Each template that finished its race. No cheaper one solves as many as one on the front. "
        "The search chose them on this split, so expect less on new ones.",
        charts.plot(
            [s for s in series if s.marks or s.line],
            Axis(f"Mean tokens per {noun}", from_zero=False),
            Axis(f"{noun.title()}s solved", "share"),
        ),
    )


def _progress(raced: Sequence[IndividualRecord], proven: Scores, noun: str) -> Figure:
    spent = Counter[int]()
    for one in raced:
        spent[one.generation] += one.evidence["tokens"]
    ends = dict(zip(sorted(spent), accumulate(spent[number] for number in sorted(spent)), strict=True))
    finished = [
        one for one in raced if one.number in proven and one.evidence["tasks"] == proven[one.number]["tasks"]
    ]
    marks = [
        charts.Mark(ends[one.generation], Estimate(one.evidence["solved"] / one.evidence["tasks"]))
        for one in finished
    ]
    tops = [(x, max((mark.y.value for mark in marks if mark.x <= x), default=0)) for x in ends.values()]
    steps = [(x, y) for i, (x, _) in enumerate(tops) for _, y in tops[max(i - 1, 0) : i + 1]]
    return Figure(
        "best-against-search-tokens",
        "Best score against search tokens",
        "In training, after each generation. Tokens for reflection and validation are left out.",
        charts.plot(
            [charts.Series("finished a race", GREY, marks=marks), charts.Series("best so far", 0, steps)],
            Axis("Search tokens", "count"),
            Axis(f"{noun.title()}s solved", "share"),
        ),
    )


def _operators(records: Sequence[Record]) -> Table:
    fields = {"children": "Children", "survived": "Survived", "led": "Took the lead", "tokens": "Tokens"}
    return Table(
        "operators",
        "Operators",
        "A child survives if no test drops it before the end of its race. The more of an operator's children "
        "survive or take the lead, the greater its chance to make the next. The forms are tried first, once.",
        [
            Column("Operator"),
            *(Column(title, ",") for title in fields.values()),
            Column("Chance at the end", ".0%"),
        ],
        [[one["name"], *(one[field] for field in fields), one["share"]] for one in records],
    )


def _templates(outcome: Record, prompts: Mapping[int, Prompt], noun: str) -> Table:
    kept = outcome["templates"]

    def cells(score: Record | None) -> list[Cell]:
        if not score:
            return [None] * 3
        return [
            f"{round(score['solved'], 1):g} of {score['tasks']}",
            score["tokens"] / score["tasks"],
            score["fitness"],
        ]

    def role(t: Record) -> Status:
        named = {
            r.replace("_", " "): outcome.get(r) == t["number"]
            for r in ("winner", "most_accurate", "cheapest")
        }
        roles = {"default": t is kept[0], **named, "front": t["front"]}
        return Status(", ".join(filter(roles.get, roles)) or "finalist", roles["winner"] or None)

    columns = [Column("Template"), Column("Role")]
    for split in ("Training", "Validation"):
        columns += [
            Column(f"{split} solved", ","),
            Column(f"{split} tokens", ",.0f"),
            Column(f"{split} fitness", ".3f"),
        ]
    return Table(
        "templates",
        "Templates",
        f"Tokens are means per {noun}. Validation chose the winner. Open a template for its changes; "
        "templates-N.toml holds it.",
        columns,
        [[f"#{t['number']}", role(t), *cells(t["training"]), *cells(t["validation"])] for t in kept],
        [list(_changes(template, prompts)) for template in kept],
    )


def _changes(template: Record, prompts: Mapping[int, Prompt]) -> Iterator[Part]:
    yield parts.facts({"Changes": "; ".join(template["changes"]) or "none"})
    if not prompts:
        return
    default, prompt = prompts[min(prompts)], prompts[template["number"]]
    old, new = parts.texts(default), parts.texts(prompt)
    for name in old | new:
        if old.get(name) != new.get(name):
            yield parts.change(name, old.get(name, ""), new.get(name, ""))
    yield parts.folded("The whole template", [parts.code(name, text) for name, text in new.items()])


def _node(one: IndividualRecord, noun: str) -> Part:
    score = one.evidence
    node = parts.node(one, score["solved"] / score["tasks"], _remark(score, noun), [])
    node["prompt"]["order"] = ", ".join(section.name for section in one.prompt.sections)
    return node


def _remark(score: Mapping[str, float], noun: str) -> str:
    each = score["tokens"] / score["tasks"]
    solved = f"solves {round(score['solved'], 1):g} of {score['tasks']}"
    return f"{solved}, at {each:,.0f} tokens a {noun}; fitness {score['fitness']:.3f}"
