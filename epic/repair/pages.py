"""Which code the next prompt of the `explore` strategy shows, and that prompt, sized to the model."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from epic.core.calls import Request
from epic.core.suites import Failure
from epic.repair import listings
from epic.repair.asking import request_of
from epic.repair.failing_test import source_of, traceback_of
from epic.repair.search import RepairSearch
from epic.repair.views import fenced
from epic.source import regions
from epic.source.edits import split_lines
from epic.source.languages import language_of
from epic.source.locations import Location

_LEAST_REPLY = 300
"""Tokens of the allowance that a prompt leaves."""
_REPORT_CHARACTERS = 4000
_LATER_PART = 0.4
"""Each further part of a long place has this share of the suspicion of the one before."""
_TYPICAL_SIZE, _MOST_OTHERS, _MOST_HINTED = 400, 40, 12


class Pages:
    """Places are kept as they lie in the buggy files, and moved to where `base` has them when shown."""

    def __init__(self, search: RepairSearch) -> None:
        self._search, self._prompt = search, search.templates.prompts["explore"]
        self._own: dict[str, Any] = dict(self._prompt.settings)
        if context := search.client.context:  # A token has about four characters.
            for name, share in (("place_characters", 1), ("test_characters", 2), ("reply_tokens", 4)):
                self._own[name] = min(self._own[name], context // share)
        if search.client.is_small:  # It loses its way in a long page, and may well need holes.
            for name in ("code_characters", "test_characters", "reply_tokens"):
                self._own[name] //= 4
        self.reply_limit: int = search.settings.max_tokens or self._own["reply_tokens"]
        self.base: dict[str, str] = {}
        """The partial fix so far."""
        self.failure = search.case.failure
        self.evidence = self._evidence(0)["test"] + self.failure.message + self.failure.parameters
        """The text of the test and its failure."""
        self.showing: list[Location] = []
        self.unseen: Mapping[str, Sequence[range]] = {}
        self._waiting: list[Location] = []
        self._asked: set[str] = set()
        self._characters = 0

    @property
    def places(self) -> list[Location]:
        return [
            p.moved(self._search.text(p.path), self.base[p.path]) if p.path in self.base else p
            for p in self.showing
        ]

    @property
    def title(self) -> str:
        names = list(dict.fromkeys(p.path if p.name == regions.MODULE else p.name for p in self.showing))
        return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")

    @property
    def language(self) -> str:
        """The name that a code block of the first place has."""
        return language_of(self.showing[0].path)

    def text(self, path: str) -> str:
        return self.base[path] if path in self.base else self._search.text(path)

    def editable(self, path: str) -> str | None:
        return self.base.get(path) or self._search.editable(path)

    def restart(self) -> None:
        """Go back to the first page, which has every place that the user gave."""
        given = [
            part
            for place in self._search.case.given
            for part in self._parts(place)
            if any(part.first <= n <= part.last for n in place.lines)
        ]
        ranked = [
            (suspect.score * _LATER_PART**index / (self._size(part) + _TYPICAL_SIZE) ** 0.5, part)
            for suspect in self._search.case.suspects
            for index, part in enumerate(self._parts(suspect.place))
        ]
        # Short places are cheap to look at, so they go a little ahead of their rank.
        ranked.sort(key=lambda pair: -pair[0])
        self._waiting = list(dict.fromkeys([*given, *(part for _, part in ranked)]))
        self._characters = self._own["code_characters"]
        self._take(sum(map(self._size, dict.fromkeys(given))) or self._characters)

    def turn(self) -> None:
        """Each page is twice as long as the last, since the rest of the prompt is paid for every time."""
        self._characters = min(2 * self._characters, self._own["most_code_characters"])
        self._take(self._characters)

    def add(self, names: Sequence[str], *, beside: bool) -> str | None:
        """Show these next: `beside` this page or with the next. Returns remarks, or None if none is new."""
        found, remarks, room = list[Location](), [], self._own["most_code_characters"]
        for name in (name for name in names if name not in self._asked):
            self._asked.add(name)
            for place in self._search.find(name):
                left_out: list[Location] = []
                for part in (part for part in self._parts(place) if not self._is_showing(part)):
                    room -= self._size(part)
                    (found if room >= 0 or not found else left_out).append(part)
                if left_out:
                    remarks.append(
                        f"{name} is too long to show whole. It also has: {self._names_in(left_out)}"
                    )
        if not found:
            return None
        self._waiting = [place for place in self._waiting if place not in found]
        if not beside:
            self._take(self._own["code_characters"])
        self.showing[:0] = found
        return "\n".join(remarks)

    def build_on(self, files: Mapping[str, str], failure: Failure) -> None:
        """The page stays, and the search then starts over for the tests that still fail."""
        self.base, self.failure, showing = dict(files), failure, self.showing
        self.evidence += self._evidence(0)["test"] + failure.message
        self.restart()
        self._waiting = [place for place in (*self.showing, *self._waiting) if place not in showing]
        self.showing = showing

    def request(self, feedback: str, *, started: bool) -> Request | None:
        """What does not fit waits for the next page. None if the context is too short for one place."""
        search, client = self._search, self._search.client
        limit, samples = self.reply_limit, 1
        if started:
            limit = min(limit, self._own.get("max_tokens", limit))
            # A server may bill the prompt again for each sample, which would cost more than a new try.
            samples = self._own.get("samples", 1) if client.in_process else 1
        affordable = search.settings.allowance - client.spent - _LEAST_REPLY
        room = min(affordable, client.context - limit) if client.context else affordable
        for halvings in range(3):
            values = self._evidence(halvings) | {
                "feedback": feedback,
                "hint": self._hint(),
                "language": self.language,
            }
            while True:
                code, self.unseen = listings.listing(self.places, self.text)
                request = request_of(self._prompt, values | {"code": code}, limit, started=started)
                request = replace(request, n=samples)
                if (count := client.count(request)) <= room:
                    return request
                if len(self.showing) == 1:
                    break
                self._waiting.insert(0, self.showing.pop())
        return None if client.context and count + limit > client.context else request

    def _evidence(self, halvings: int) -> dict[str, str]:
        search, failure, own = self._search, self.failure, self._own
        test = source_of(failure, search.test_text, own["test_characters"] >> halvings)
        return {
            "name": failure.test[: own["failure_characters"]],
            "test": test or failure.assertion,
            "parameters": failure.parameters,
            "variables": failure.variables,
            "report": search.case.report[: _REPORT_CHARACTERS >> halvings],
            "example": "" if halvings else self._example(),
            "failure": failure.message[: own["failure_characters"]],
            "traceback": traceback_of(failure, self.text, own["traceback_frames"] >> halvings),
        }

    def _example(self) -> str:
        """Return an earlier fix. It is never that of a suspect, since it could show this bug's fix too."""
        case = self._search.case
        suspects = [one.name for one in case.given] + [one.name for one in case.suspects]
        example = self._search.templates.example_for(*suspects)
        return f"{fenced(example.buggy, '')}\nwas fixed as\n{fenced(example.fixed, '')}" if example else ""

    def _hint(self) -> str:
        given = [
            place
            for place in self._search.case.given
            if any(p.path == place.path and p.name == place.name for p in self.showing)
        ]
        lines = [split_lines(self._search.text(p.path))[n - 1] for p in given for n in p.lines[:_MOST_HINTED]]
        return "" if self.base else fenced("\n".join(lines), "")

    def _take(self, characters: int) -> None:
        self.showing = []
        while self._waiting and (not self.showing or self._size(self._waiting[0]) <= characters):
            place = self._waiting.pop(0)
            if not self._is_showing(place):
                self.showing.append(place)
                characters -= self._size(place)

    def _is_showing(self, place: Location) -> bool:
        return any(
            p.path == place.path and p.first <= place.first and place.last <= p.last for p in self.showing
        )

    def _parts(self, place: Location) -> list[Location]:
        words = set(re.findall(r"\w+", self.evidence.lower()))
        return listings.parts(place, self._search.text(place.path), self._own["place_characters"], words)

    def _size(self, place: Location) -> int:
        return listings.size(place, self._search.text(place.path))

    def _names_in(self, parts: Sequence[Location]) -> str:
        named = regions.named(parts[0].path, self._search.text(parts[0].path))
        inside = [region.name for region in named if any(p.first <= region.first <= p.last for p in parts)]
        return ", ".join(inside[:_MOST_OTHERS]) or "more lines"
