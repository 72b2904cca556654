"""The sections for `epic repair` on bug reports."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from epic.report import common, headlines, pairs, parts
from epic.report.blocks import Block, Cell, Column, Headline, PageSection, Panel, Status, Table, Tile
from epic.report.listing import listing
from epic.report.parts import Part
from epic.report.reading import Record, RunView
from epic.report.scores import RunScore, TaskOutcome, curve

_PROJECT = "project"
_STAGES = (
    *("reproduction", "localization", "planning", "voting", "generation", "validation", "refinement"),
    *("scoring", "verification"),
)
_MEANINGS = {
    "validated": "the script shows the fix, and no test breaks",
    "unvalidated": "nothing shows that it fixes the bug",
    "failing": "the script still shows a fault",
    "regression": "it breaks tests",
    "overfitted": "it only tricks the script",
}
_GRADES = {True: "resolved", False: "not resolved", None: "not graded"}
_COLUMNS: dict[Column, Callable[[Record], Cell]] = {
    Column("Hidden tests"): lambda r: Status(_GRADES[r["resolved"]], r["resolved"]),
    Column("Patch"): lambda r: "error" if r["error"] else r["status"],
    Column("Script"): lambda r: "yes" if r["script"] else "no",
    Column("Tokens", ","): lambda r: r["tokens"],
}


def sections(runs: Sequence[RunView]) -> list[PageSection]:
    scores = [_score(run) for run in runs]
    projects = [run for run in runs if _is_project(run)]
    sets = [(run, _ids(run)) for run in runs if not _is_project(run)]
    panels = [([parts.heading(run.label)] if runs[1:] else []) + details(run, _PROJECT) for run in projects]
    caption = "Open a report for its patches, and each stage's evidence and tokens."
    return [
        PageSection("Results", _results(scores)),
        PageSection("Evidence", [Panel(panel) for panel in panels if panel]),
        common.spending(runs, scores, "report"),
        PageSection("Reports", [listing("report", caption, sets, _COLUMNS, details)] if sets else []),
        common.settings(runs),
    ]


def details(run: RunView, issue_id: str) -> list[Part]:
    issue, result = run.record("issue", issue_id), run.results.get(issue_id)
    found = [parts.folded("The report", [parts.code("", issue["report"])])] if issue else []
    if not result:
        return found
    samples = ", ".join(f"{count} {fate}" for fate, count in result["samples"].items())
    facts = {"Patches": samples, "Tests that could break": result["tests"], "Hidden tests": result["grade"]}
    found.append(parts.facts(facts | {"Ended by": result["stop_reason"], "Error": result["error"]}))
    best, others = result["patches"][:1], result["patches"][1:]
    found += [part for patch in best for part in _patch(patch)]
    if others:
        found.append(parts.folded(f"{len(others)} more", [part for p in others for part in _patch(p)]))
    return [*found, *_stages(result)]


def _patch(patch: Record) -> Iterator[Part]:
    title = f"Patch {patch['number']} ({patch['origin']}), {patch['status']}"
    if patch["status"] == "invalid":
        yield parts.code(title, patch["diff"])
        return
    for diff in re.split(r"^(?=--- .*\n\+\+\+ .*\n@@)", patch["diff"], flags=re.M)[1:]:
        path = diff.partition("\n")[0].removeprefix("--- a/")
        yield parts.patch(f"{title}: {path}", diff)
    if patch["findings"]:
        yield parts.code("What it does", patch["findings"])


def _stages(result: Record) -> Iterator[Part]:
    for stage in _STAGES:
        entries = [entry for entry in result["evidence"] if entry["stage"] == stage]
        if entries or stage in result["tokens_by_purpose"]:
            yield parts.heading(f"{stage.title()}: {result['tokens_by_purpose'].get(stage, 0):,} tokens")
        for entry in entries:
            title = entry["title"][:1].upper() + entry["title"][1:]
            yield (
                parts.folded(title, [parts.code("", entry["text"])])
                if entry["text"]
                else parts.facts({"Step": title})
            )


def _is_project(run: RunView) -> bool:
    return "project checksum" in run.identity or bool(run.summary.get("project"))


def _ids(run: RunView) -> list[str]:
    return run.keys("issue") or list(run.results)


def _score(run: RunView) -> RunScore:
    outcomes = {
        name: TaskOutcome(result["solved"], result["tokens"], result["tokens_to_first"] or result["tokens"])
        for name, result in run.results.items()
    }
    measure = "has a validated patch" if _is_project(run) else "passes the hidden tests"
    return RunScore(run, outcomes, len(_ids(run)), measure, "issue")


def _counts(run: RunView) -> Counter[str]:
    counts = Counter[str]()
    for result in run.results.values():
        counts.update(Scripts=bool(result["script"]), Applied=result["status"] != "no patch")
        counts.update(Validated=result["status"] == "validated", Ungraded=result["resolved"] is None)
    return counts


def _results(scores: Sequence[RunScore]) -> list[Block]:
    runs = [score.run for score in scores]
    blocks: list[Block] = (
        [Headline([*_tiles(scores[0]), *common.cost_tiles(runs[0])])] if len(runs) == 1 else []
    )
    blocks += common.notes(runs)
    graded = [score for score in scores if not _is_project(score.run)]
    if graded or len(runs) > 1:
        blocks.append(_table(scores))
    if any(score.outcomes for score in graded):
        figures, comparisons = pairs.compare(graded, "report")
        blocks += [
            curve(graded, "report", "whose resolving patch was written by then"),
            *figures,
            *comparisons,
        ]
    return blocks


def _tiles(score: RunScore) -> list[Tile]:
    if _is_project(score.run):
        status = score.run.results.get(_PROJECT, {}).get("status", "unfinished")
        return [Tile("Result", status, _MEANINGS.get(status, ""))]
    return list(headlines.resolving(list(score.run.results.values()), score.tasks))


def _table(scores: Sequence[RunScore]) -> Table:
    columns, costs = common.cost_columns([score.run for score in scores])
    names = ("Scripts", "Applied", "Validated")
    rows: list[list[Cell]] = []
    for score, cost in zip(scores, costs, strict=True):
        run, counts = score.run, _counts(score.run)
        graded: list[Cell] = [score.solved, counts["Ungraded"], score.share() or "unfinished"]
        own = [run.label, run.identity.get("strategy"), score.tasks, *(int(counts[name]) for name in names)]
        rows.append([*own, *([None] * 3 if _is_project(run) else graded), *cost])
    numbers = [Column(name, ",") for name in ("Reports", *names, "Resolved", "Not graded")]
    caption = (
        "Validated is the search's own opinion, from its script and the visible tests. Resolved is that of "
        "the hidden tests; its share has a 95% Wilson interval, and counts what was not graded as unresolved."
    )
    headings = [Column("Run"), Column("Strategy"), *numbers, Column("Share", ".1%"), *columns]
    return Table("results", "Results", caption, headings, rows)
