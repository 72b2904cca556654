"""Tree of Thoughts for bug reports (La Rosa et al., 2024), and the one prompt that it was compared with."""

import re
from collections.abc import Iterator, Sequence

from epic.core.calls import Sample
from epic.core.registry import register
from epic.repair.issues import patching, reading
from epic.repair.issues.generating import CUT_OFF, Edited, Writer, numbered
from epic.repair.issues.localizing import localize
from epic.repair.issues.reproducing import fenced, reproduce
from epic.repair.issues.search import IssueSearch
from epic.repair.issues.validating import leaders, validate, vote
from epic.repair.settings import AS_PUBLISHED, SEARCHING
from epic.repair.sources import Texts
from epic.source.edits import EditFailed, split_lines

_HUNK = re.compile(r"@@(?: -(\d{1,7}))?")


@register(
    "report_strategy",
    "tot",
    uses=(*SEARCHING, "preset", "plans", "depth", "breadth", "show_code", "edits"),
    defaults={"candidates": 5},
)
def tot(search: IssueSearch) -> None:
    """Breadth first: every level but the last is a plan, and the last is a patch."""
    settings = search.settings
    reproduce(search)
    places = localize(search) if settings.show_code else []
    plans = [""]
    for level in range(1, settings.depth):
        planner = Writer(search, "planning", places)
        thoughts = [numbered(s) for plan in plans for s in planner.plans("standard", settings.plans, plan)]
        plans = _elected(search, level, list(dict.fromkeys(filter(None, thoughts)))) or plans
    for number, plan in enumerate(plans):
        _write(Writer(search, "generation", places, turn=number), plan)
        if not settings.verify and any(candidate.status == "validated" for candidate in search.ranked()):
            break
    _score(search)


@register("report_strategy", "io", uses=["show_code"], defaults={"candidates": 1, **AS_PUBLISHED})
def io(search: IssueSearch) -> None:
    """One prompt with five examples, and one reply."""
    _write(Writer(search, "generation", localize(search) if search.settings.show_code else []), None)


def _elected(search: IssueSearch, level: int, plans: Sequence[str]) -> list[str]:
    settings = search.settings
    votes = (
        vote(search, "voting", plans, settings.votes) if len(plans) > settings.breadth else [0] * len(plans)
    )
    order = sorted(range(len(plans)), key=lambda at: -votes[at])
    for rank, at in enumerate(order):
        fate = "kept" if rank < settings.breadth else "dropped"
        search.record("planning", f"level {level}, plan {at + 1}: {votes[at]} votes, {fate}", plans[at])
    return [plans[at] for at in order[: settings.breadth]]


def _write(writer: Writer, plan: str | None) -> None:
    search, settings = writer.search, writer.search.settings
    patches: list[tuple[str, Edited]]
    if settings.edits:
        edits = writer.edits({}, {"plan": plan or ""}, settings.candidates, writer.place_for(plan or ""))
        patches = [("", edit) for edit in edits]
    else:
        patches = [(diff.text, _patched(search, diff)) for diff in writer.diffs(plan, settings.candidates)]
    for diff, files in patches:
        if not isinstance(files, EditFailed):
            if candidate := search.propose(files, "an edit" if settings.edits else "a diff"):
                validate(search, candidate)
            continue
        search.record(writer.stage, f"a patch does not apply. {files}", diff)
        if settings.edits or settings.validation:
            search.counts["invalid"] += 1
        else:  # As published, nothing is checked, so such a diff is scored and may win.
            search.keep(diff, {}, diff, "a diff")


def _score(search: IssueSearch) -> None:
    """The model's scores order only what the tests could not."""
    best = leaders(search)
    for candidate in best if len(best) > 1 else ():
        request = search.request(
            "score", {"patch": fenced(candidate.diff, "diff")}, start="From 1 to 10, the score is"
        )
        [sample] = search.ask("scoring", request, "\n", ".")
        candidate.rating = reading.conclusion(sample.text, "score", 10) or 0
        search.record(
            "scoring", f"patch {candidate.number} scores {candidate.rating or 'nothing'}", sample.text
        )


def _patched(search: IssueSearch, diff: Sample) -> Edited:
    """The files with this diff applied, or the reason why it does not apply."""
    if diff.truncated:
        return CUT_OFF
    try:
        if search.settings.preset:  # As published, a diff must match exactly.
            return patching.checked(search, apply_diff(search, diff.text), {})
        return patching.apply_edits(search, {}, (), diff.text)
    except EditFailed as error:
        return error


def apply_diff(search: IssueSearch, diff: str) -> Texts:
    """Each hunk's old lines must be in its file exactly. Its numbers only choose among several matches."""
    files: dict[str, str] = {}
    for path, line, old, new in _hunks(diff):
        if search.environment.contents(path) is None:
            raise EditFailed(f"{path} is no file that a patch may change.")
        lines = split_lines(search.text(path, files))
        starts = [at for at in range(len(lines)) if old and lines[at : at + len(old)] == old]
        if not starts:
            raise EditFailed(f"A hunk does not match {path}.")
        _, start = min((abs(at + 1 - line), at) for at in starts)
        files[path] = "\n".join([*lines[:start], *new, *lines[start + len(old) :], ""])
    if not files:
        raise EditFailed("It is not a unified diff.")
    return files


def _hunks(diff: str) -> Iterator[tuple[str, int, list[str], list[str]]]:
    pieces = re.split(r"^--- .*\n\+\+\+ (?:b/)?([^\t\n]*).*\n", diff + "\n", flags=re.M)
    for path, body in zip(pieces[1::2], pieces[2::2], strict=True):
        for hunk in re.split(r"^(?=@@)", body, flags=re.M)[1:]:
            head, *rows = re.split(r"^diff ", hunk, flags=re.M)[0].rstrip("\n").split("\n")
            old = [row[1:] for row in rows if row[:1] in ("", " ", "-")]
            new = [row[1:] for row in rows if row[:1] in ("", " ", "+")]
            found = _HUNK.match(head)
            yield path.strip(), int(found[1] or 0) if found else 0, old, new
