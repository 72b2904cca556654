"""The default for a project: the model reads the suspects a page at a time, asks for more, and edits."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from epic.core.calls import Request, Sample
from epic.core.registry import register
from epic.repair.asking import edit_request, whole_replies
from epic.repair.attempts import Attempt
from epic.repair.pages import Pages
from epic.repair.replies import intent_of
from epic.repair.search import CallsSpent, RepairSearch
from epic.repair.settings import EXPLORE
from epic.repair.strategies.cigar import cigar
from epic.repair.views import fenced
from epic.source.diffs import make_diff
from epic.source.edits import EditFailed
from epic.source.locations import Location
from epic.source.patching.explicit import SeveralPlaces
from epic.source.patching.hunks import replaced_line
from epic.source.patching.reply import NoEdit, read_edits
from epic.source.replies import clean

_DIFF_CHARACTERS = 1500
_MOST_PLACES = 6
"""A replaced line that occurs several times is tried at this many of its places."""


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
        self._tested = ""
        """The last edit that the present try had tested, and its result."""
        self._kept: list[dict[str, str]] = []
        """The partial fixes so far, oldest first."""
        # A small model has one try to show what it can do. Any other has two.
        self._credit = 0 if search.client.is_small else 1

    def run(self) -> bool:
        """False if the model cannot use this form. A round that brings no new patch is the last."""
        search = self._search
        while search.rounds < search.settings.rounds:
            tried = len(search.tried)
            self._pages.restart()
            while self._pages.showing and not search.satisfied:
                # Only a page's first reply is started, since a started edit cannot ask for other code.
                started = search.client.can_prefill and not self._tries
                if self._credit < 0 or not (request := self._pages.request(self._feedback, started=started)):
                    return False
                search.site = self._pages.title
                search.note(f"a look at {search.site}", False)
                self._ask(request)
            search.rounds += 1
            if search.satisfied or len(search.tried) == tried:
                break
        return search.satisfied or (not search.client.is_small and self._credit > 0)

    def _ask(self, request: Request) -> None:
        search, pages = self._search, self._pages
        likeliest = not self._tries and not search.rounds and request.n == 1
        request = replace(request, temperature=self._own["temperature" if likeliest else "retry_temperature"])
        self._feedback, self._tested, self._tries = "", "", self._tries + 1
        credit = self._credit
        if unused := self._use_any(request, "explore"):
            follow_up = edit_request(search, request, unused, pages.language, pages.reply_limit)
            if not follow_up or self._use_any(follow_up, "edit request"):
                self._credit -= 1
                self._feedback = "Your last reply had no whole edit. Write only the code that changes."
        # A try counts once, however many samples it has.
        self._credit = credit + 1 if self._tested else max(self._credit, credit - 1)
        self._feedback = self._tested or self._feedback
        if self._tries >= self._own["tries"]:
            self._turn()

    def _use_any(self, request: Request, purpose: str) -> Sample | None:
        """Act on the replies in turn, until one moves the search on. If none is of use, return the first."""
        search, unused, used = self._search, [], False
        for reply in whole_replies(search, request, purpose, self._pages.reply_limit):
            if self._use(reply):
                used = True
            else:
                unused.append(reply)
                search.count(Attempt(reply.text, "truncated" if reply.truncated else "explained"))
            if self._has_moved_on:
                break
        return None if used else unused[0]

    def _use(self, reply: Sample) -> bool:
        """Act on the reply. Return False if it was cut off, or has neither an edit nor any other move."""
        if reply.truncated:
            return False
        try:
            self._try_each_place(reply.text)
        except NoEdit:
            return self._follow(clean(reply.text))
        except EditFailed as error:
            self._search.count(Attempt(reply.text, "invalid"))
            self._credit -= 1
            self._feedback = f"Your last edit could not be used. {error}"
        return True

    @property
    def _has_moved_on(self) -> bool:
        """Whether the search has ended, or the code to be shown has changed since the last call."""
        return self._search.satisfied or not self._tries

    def _try_each_place(self, reply: str) -> None:
        """A replaced line has no context to place it by, so the tests decide among its matches."""
        try:
            self._try(self._edits(reply, self._pages.places))
        except SeveralPlaces as error:
            if not replaced_line(reply):
                raise
            for place in error.places[:_MOST_PLACES]:
                with suppress(EditFailed):
                    self._try(self._edits(reply, [place]))
                if self._has_moved_on:
                    break
            if not self._tested:
                raise

    def _edits(self, reply: str, places: Sequence[Location]) -> dict[str, str]:
        pages = self._pages
        files = pages.base | read_edits(reply, pages.editable, places, pages.unseen)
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
        self._tested = f"This edit was tried:\n{fenced(diff[:_DIFF_CHARACTERS], 'diff')}\n{verdict}"

    def _follow(self, reply: str) -> bool:
        """Show the code that the reply asks for, or the next page if it declines. Return whether it did."""
        names, asks, declines = intent_of(reply)
        if not asks and not declines:
            return False
        self._search.count(Attempt(reply, "request" if asks else "declined"))
        remarks = self._pages.add(names, beside=asks)
        if remarks is not None:
            self._feedback, self._tries = remarks, 0
        elif asks:
            self._feedback = f"There is nothing more to show of {', '.join(names)}."
        else:
            self._turn()
        return True

    def _turn(self) -> None:
        self._pages.turn()
        self._tries = 0
