"""PatchPilot (Li et al., 2025): reproduce, localize, generate, validate and refine, in that fixed order."""

from collections import Counter
from collections.abc import Iterator

from epic.core.registry import register
from epic.repair.issues.generating import Writer, numbered
from epic.repair.issues.localizing import localize
from epic.repair.issues.reproducing import fenced, reproduce
from epic.repair.issues.search import IssueSearch
from epic.repair.issues.templates import AIMS
from epic.repair.issues.validating import findings, majority_vote, validate
from epic.repair.issues.values import Candidate
from epic.repair.settings import SEARCHING
from epic.source.locations import Location

_NO_PROGRESS = (0, 0, 0, 0)


@register(
    "report_strategy",
    "patchpilot",
    uses=(*SEARCHING, "planning", "plan_prompts", "steps", "refinement", "batch_size", "patches"),
)
def patchpilot(search: IssueSearch) -> None:
    settings = search.settings
    reproduce(search)
    places = localize(search)
    tried = list(places)
    writer = Writer(search, "generation", places)
    for done in range(0, settings.candidates, settings.batch_size):
        before = _progress(search)
        _batch(writer, done, min(settings.batch_size, settings.candidates - done))
        if _satisfied(search) or done + settings.batch_size >= settings.candidates:
            break
        best = next(iter(search.ranked()), None)
        # A patch with nothing against it gives refinement nothing to go by.
        if settings.refinement and (best is None or best.status in ("failing", "regression", "overfitted")):
            if _progress(search) <= before:
                places = list(dict.fromkeys([*localize(search, tried), *_changed(tried, best)]))
                tried += [place for place in places if place not in tried]
            writer = _refiner(writer, places, best)
    majority_vote(search)


def _batch(writer: Writer, done: int, size: int) -> None:
    search = writer.search
    for aim, steps in _plans(writer, done, size):
        if steps:
            search.record(writer.stage, f"a {aim} plan", numbered(steps))
        if not (patches := writer.step_by_step(steps)):
            search.counts["invalid"] += 1
        for files in patches:
            if candidate := search.propose(files, f"{writer.stage}, {aim} plan", writer.earlier):
                validate(search, candidate)
                if _satisfied(search) and not search.settings.verify:  # CrossHair needs rivals to compare.
                    return


def _plans(writer: Writer, done: int, size: int) -> Iterator[tuple[str, list[str]]]:
    """The three prompts take turns. Each is sent once a batch, and only if the search gets that far."""
    settings = writer.search.settings
    if not settings.planning:
        yield from [("no", list[str]())] * size
        return
    aims = AIMS if settings.plan_prompts == "all" else (settings.plan_prompts,)
    for aim, count in Counter(aims[number % len(aims)] for number in range(done, done + size)).items():
        yield from ((aim, steps) for steps in writer.plans(aim, count))


def _refiner(last: Writer, places: list[Location], best: Candidate | None) -> Writer:
    """It knows the best patch and its results, and nothing else of the past."""
    if best is None:
        return Writer(last.search, "refinement", places, turn=last.turn)
    builds = best.progress > _NO_PROGRESS
    state = (
        "The code above has this patch, which is not enough" if builds else "This patch was tried and undone"
    )
    feedback = f"{state}:\n{fenced(best.diff, 'diff')}\n{findings(best)}"
    last.search.record(
        "refinement", f"the next batch {'builds on' if builds else 'avoids'} patch {best.number}"
    )
    earlier = [*best.earlier, best.files] if builds else []
    return Writer(last.search, "refinement", places, earlier, feedback, last.turn)


def _changed(places: list[Location], best: Candidate | None) -> list[Location]:
    return [place for place in places if best and best.progress > _NO_PROGRESS and place.path in best.files]


def _progress(search: IssueSearch) -> tuple[int, ...]:
    return max([_NO_PROGRESS, *(candidate.progress for candidate in search.ranked())])


def _satisfied(search: IssueSearch) -> bool:
    return sum(c.status == "validated" for c in search.ranked()) >= (search.settings.patches or 1)
