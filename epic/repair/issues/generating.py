"""Asks for plans, edits and diffs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from epic.core.calls import Sample
from epic.repair.issues import patching, reading
from epic.repair.issues.excerpts import excerpts
from epic.repair.issues.reproducing import shown
from epic.repair.issues.search import IssueSearch
from epic.repair.issues.spans import Span
from epic.repair.sources import Texts
from epic.source.edits import EditFailed
from epic.source.locations import Location
from epic.source.patching.elisions import restored

EDIT_TRIES = 2
_STARTED_SAMPLES = 8
"""A small model often copies the lines unchanged, and a sample costs far less than its prompt."""
Edited = Texts | EditFailed


def numbered(steps: Sequence[str]) -> str:
    return "\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1))


@dataclass
class Writer:
    """Writes patches for some places, on top of the last of the `earlier` ones."""

    search: IssueSearch
    stage: str
    places: Sequence[Location]
    earlier: Sequence[Texts] = ()
    feedback: str = ""
    turn: int = 0
    """Counts patches, so that started replies go through the places and their lines."""

    @property
    def base(self) -> Texts:
        return self.earlier[-1] if self.earlier else {}

    def plans(self, aim: str, count: int, outline: str = "") -> list[list[str]]:
        search, script = self.search, self.search.reproduction
        values = {
            "code": excerpts(search, self.places, self.base),
            "output": shown(script.run) if script and not self.feedback else "",
            "feedback": self.feedback,
            "outline": outline,
            "most": str(search.settings.steps),
        }
        request = search.request("plan", values, aim, n=count, start="1.")
        samples = search.ask(self.stage, request, f"\n{search.settings.steps + 1}.", "```")
        return [reading.steps(sample.text, search.settings.steps) for sample in samples]

    def step_by_step(self, steps: Sequence[str]) -> list[Texts]:
        """A patch for each sample of the last edit. A step whose edit cannot be used is passed over."""
        files, patches = self.base, list[Texts]()
        for step, place in self._work(steps):
            values = {"plan": numbered(steps) if len(steps) > 1 else "", "step": step}
            for _ in range(EDIT_TRIES):
                edits = self.edits(files, values, _STARTED_SAMPLES if place else 1, place)
                if usable := [edit for edit in edits if not isinstance(edit, EditFailed)]:
                    files, patches = usable[0], usable
                    break
                values["problem"] = str(edits[0])
            else:
                self.search.record(self.stage, f"an edit could not be used. {values['problem']}", step)
        self.turn += 1
        return patches

    def edits(
        self, files: Texts, values: Mapping[str, str], count: int, place: Location | None
    ) -> list[Edited]:
        """With a place, the reply is started with the code before the lines to replace."""
        search = self.search
        values = {**values, "code": excerpts(search, [place] if place else self.places, files)}
        values["feedback"] = self.feedback
        if place is None:
            samples = search.ask(self.stage, search.request("edit", values, "blocks", n=count))
            return [self._read(sample, files) for sample in samples]
        text = search.text(place.path, files)
        now = place.moved(search.text(place.path, {}), text)
        span = Span.within(now, text, self.turn // len(self.places))
        request = search.request("edit", values, "started", n=count, start=span.start)
        request = replace(request, max_tokens=min(request.max_tokens, span.most_tokens))
        samples = search.ask(self.stage, request, "```", "\n\n\n", "\ndef ", "\nclass ")
        return [self._placed(span, sample, files) for sample in samples]

    def diffs(self, plan: str | None, count: int) -> list[Sample]:
        """Ask for `count` unified diffs. Each sample holds its diff alone, without the words around it."""
        search = self.search
        values = {"code": excerpts(search, self.places, {}), "plan": plan or ""}
        mode = "alone" if plan is None else "planned"
        request = search.request("diff", values, mode, n=count, start="```diff\n--- a/")
        samples = search.ask(self.stage, request, "```")
        return [replace(one, text="\n".join(reading.blocks(one.text)) or one.text) for one in samples]

    def place_for(self, words: str) -> Location | None:
        """For a small model: the place that the words name, or the next in turn."""
        if not self.search.client.is_small:
            return None
        return self._named(words) or self.places[self.turn % len(self.places)]

    def _named(self, words: str) -> Location | None:
        said = set(re.findall(r"\w+", words))
        return next((place for place in self.places if place.name.rpartition(".")[2] in said), None)

    def _work(self, steps: Sequence[str]) -> list[tuple[str, Location | None]]:
        """A started reply rewrites its lines whole, so the steps for one place go together."""
        place = self.place_for(" ".join(steps))
        if place is None or not steps:
            return [(step, place) for step in steps or [""]]
        groups: dict[Location, list[str]] = {}
        for step in steps:
            place = self._named(step) or place
            groups.setdefault(place, []).append(step)
        return [("\n".join(own), place) for place, own in groups.items()]

    def _read(self, sample: Sample, files: Texts) -> Edited:
        try:
            return (
                CUT_OFF
                if sample.truncated
                else patching.apply_edits(self.search, files, self.places, sample.text)
            )
        except EditFailed as error:
            return error

    def _placed(self, span: Span, sample: Sample, files: Texts) -> Edited:
        try:
            text = restored(self.search.text(span.path, files), span.filled(sample))
            return patching.checked(self.search, {**files, span.path: text}, files)
        except EditFailed as error:
            return error


CUT_OFF = EditFailed("The reply was cut off.")
