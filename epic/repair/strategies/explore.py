"""The default for a project: the model reads the suspects a page at a time, asks for more, and edits."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from epic.core.calls import Request, Sample
from epic.core.registry import register
from epic.repair.attempts import Attempt
from epic.repair.pages import Pages
from epic.repair.search import CallsSpent, RepairSearch
from epic.repair.settings import EXPLORE
from epic.repair.strategies.cigar import cigar
from epic.repair.views import fenced
from epic.source.diffs import make_diff
from epic.source.edits import EditFailed
from epic.source.patching.reply import NoEdit, read_edits
from epic.source.replies import clean

_SHOW = re.compile(r"^\W*SHOW\b[:*\s]*(.+)", re.M)
_NAME = re.compile(r"[\w/][\w./:-]*\w|\w")
_CODE_NAME = re.compile(r"`([\w./:]+)(?:\(\))?`|\b(\w+[._/][\w./]*\w|_\w+|\w+(?=\(\))|[A-Z][a-z]+[A-Z]\w*)")
_ASKS = re.compile(r"\b(?:show|see|share|provide|look at|need)\b", re.I)
_ELSEWHERE = re.compile(
    r"\belsewhere\b|\bsomewhere else\b|\b(?:not|isn't) (?:here|in (?:this|these|the code))", re.I
)
_MOST_NAMES, _SHORT_WORDS, _DIFF_CHARACTERS = 5, 60, 1500


@register("strategy", EXPLORE)
def explore(search: RepairSearch) -> None:
    """A model that proves unable to write edits fills in holes instead, as in CigaR."""
    search.settings = search.settings.model_copy(update={"patches": search.settings.patches or 1})
    search.most_calls = int(dict(search.templates.prompts["explore"].settings)["most_calls"])
    with suppress(CallsSpent):
        if search.settings.mode != "auto" or not Explorer(search).run():
            search.note("the search goes on with holes to fill in", False)
            cigar(search)


class Explorer:
    """Each call stands alone, so code that the model has passed over is paid for once."""

    def __init__(self, search: RepairSearch) -> None:
        self._search, self._pages = search, Pages(search)
        self._own: dict[str, Any] = dict(search.templates.prompts["explore"].settings)
        self._feedback, self._tries, self._fixed = "", 0, 0
        self._kept: list[dict[str, str]] = []
        """The partial fixes so far, oldest first."""
        # A small model has one reply to show what it can do. Any other has two.
        self._credit = 0 if search.client.is_small else 1

    def run(self) -> bool:
        """False if the model cannot use this form. A round that brings no new patch is the last."""
        search = self._search
        while search.rounds < search.settings.rounds:
            tried = len(search.tried)
            self._pages.restart()
            while self._pages.showing and not search.satisfied:
                if self._credit < 0 or not (request := self._pages.request(self._feedback)):
                    return False
                search.site = self._pages.title
                search.note(f"a look at {search.site}", False)
                self._ask(request)
            search.rounds += 1
            if search.satisfied or len(search.tried) == tried:
                break
        return search.satisfied or (not search.client.is_small and self._credit > 0)

    def _ask(self, request: Request) -> None:
        first = not self._tries and not self._search.rounds
        request = replace(request, temperature=self._own["temperature" if first else "retry_temperature"])
        [sample] = self._search.sample(request, "explore")
        self._feedback, self._tries = "", self._tries + 1
        try:
            self._try(self._edits(sample))
        except NoEdit:
            self._follow(clean(sample.text))
        except EditFailed as error:
            self._search.count(Attempt(sample.text, "truncated" if sample.truncated else "invalid"))
            self._credit -= 1
            self._feedback = f"Your last edit could not be used. {error}"
        if self._tries >= self._own["tries"]:
            self._turn()

    def _edits(self, sample: Sample) -> dict[str, str]:
        pages = self._pages
        if sample.truncated:
            raise EditFailed("It was cut off. Quote only the lines that change.")
        files = pages.base | read_edits(sample.text, pages.editable, pages.places, pages.unseen)
        files = self._search.examiner.reducer.without_unused(files)
        if not files:
            raise NoEdit
        return files

    def _try(self, files: dict[str, str]) -> None:
        """A patch that mends some tests and breaks none is kept, and later edits build on it."""
        search, pages = self._search, self._pages
        diff = "".join(
            make_diff(path, pages.text(path).encode(), text.encode()).decode() for path, text in files.items()
        )
        attempt = search.propose(files, diff, self._kept)
        self._credit += 1
        failure = next(iter(attempt.failures), None)
        if attempt.status == "plausible":
            verdict = "It passes the tests. Write a different fix."
        elif attempt.status == "failing" and failure and attempt.fixed > self._fixed:
            self._fixed, self._tries, verdict = attempt.fixed, 0, "It mends some tests, so it is kept."
            self._kept.append(files)
            pages.build_on(files, failure)
        elif attempt.status == "overfitted" and failure:
            verdict = f"{failure.message} It is undone. Fix the cause."
        elif failure is None:
            verdict = f"{attempt.complaint} It is undone."
        elif failure == pages.failure:
            verdict = "The test fails in the same way, so it is undone."
        else:
            verdict = (
                f"It is undone, as {failure.test} fails with it:\n{failure.assertion}\n{failure.message}"
            )
        self._feedback = f"This edit was tried:\n{fenced(diff[:_DIFF_CHARACTERS], 'diff')}\n{verdict}"

    def _follow(self, reply: str) -> None:
        """A reply with no edit asks for code, or passes over the code that it was shown."""
        search, demanded = (
            self._search,
            [name for line in _SHOW.findall(reply) for name in _NAME.findall(line)],
        )
        plain = "```" not in reply and len(reply.split()) <= _SHORT_WORDS and not search.client.is_small
        elsewhere = bool(_ELSEWHERE.search(reply))
        understood = bool(demanded) or elsewhere or (plain and bool(reply.strip()))
        names = list(dict.fromkeys(demanded or _mentioned(reply)))[:_MOST_NAMES] if understood else []
        asks = bool(demanded or _ASKS.search(reply)) and not elsewhere
        remarks = self._pages.add(names, beside=asks)
        search.count(
            Attempt(reply, "invalid" if not understood else "request" if names and asks else "declined")
        )
        self._credit += 0 if understood else -1
        if remarks is not None:
            self._feedback, self._tries = remarks, 0
        elif demanded and asks:
            self._feedback = f"There is nothing more to show of {', '.join(names)}."
        else:
            self._turn()

    def _turn(self) -> None:
        self._pages.turn()
        self._tries = 0


def _mentioned(reply: str) -> Iterator[str]:
    """The words of a sentence that look like names from the code."""
    return (quoted or bare for quoted, bare in _CODE_NAME.findall(reply))
