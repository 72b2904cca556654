"""One bug's search: the patches that it has tried, and what they cost. Every strategy works through it."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from epic.core.calls import ModelClient, Request, Sample, TokenCounter
from epic.core.errors import EpicError
from epic.core.seeds import derive_seed
from epic.core.suites import Failure
from epic.repair.attempts import Attempt, Patch
from epic.repair.codebase import Codebase
from epic.repair.examining import Examiner, Judge
from epic.repair.locating import Suspect
from epic.repair.prompt_builder import RepairPromptBuilder, TooLong
from epic.repair.reading import INFILL
from epic.repair.settings import RepairSettings
from epic.repair.sites import Site
from epic.repair.sources import Sources, Texts
from epic.repair.templates import Templates
from epic.source.edits import EditFailed
from epic.source.locations import Location
from epic.source.patching.elisions import CodeLeftOut, restored
from epic.source.patching.reply import read_edits
from epic.source.textfile import TextFile

_MORE_THAN_A_HOLE = re.compile(r"^\s*(?:<{5}|@@ |(?:async )?def )", re.MULTILINE)


@dataclass(frozen=True)
class Case:
    """All that a search knows of its bug."""

    id: str
    sources: Mapping[str, bytes]
    sites: Sequence[Site]
    """In the order of their rounds."""
    failure: Failure
    guessed: bool = False
    """The sites come from a ranking, so most of them are wrong."""
    failing: int = 1
    """How many tests fail with the bug. 1 where the validator stops at the first."""
    given: Sequence[Location] = ()
    """Where the fault is said to be. Their `lines` are those that were named."""
    suspects: Sequence[Suspect] = ()
    """Best first."""
    report: str = ""
    """The bug in words, if a person has described it."""

    def builders(
        self, templates: Templates, counter: TokenCounter, max_tokens: int | None
    ) -> Iterator[RepairPromptBuilder]:
        """One for each round, going through the sites for ever. Any too long for the model is left out."""
        sites, visits = list(self.sites), Counter[Site]()
        while True:
            site = sites.pop(0)
            text = TextFile.of(self.sources[site.path]).text
            builder = RepairPromptBuilder(
                site, text, self.failure, templates, counter, visit=visits[site], max_tokens=max_tokens
            )
            try:
                builder.initiation()
            except TooLong:
                if sites:
                    continue
                raise
            visits[site] += 1
            sites.append(site)
            yield builder


class CallsSpent(EpicError):
    """The search has made its `most_calls`."""


def within(request: Request, room: int) -> Request:
    """With no more samples than surely fit `room`. A second call for the rest would pay the prompt again."""
    return replace(request, n=max(1, min(request.n, room // request.max_tokens)))


@dataclass
class RepairSearch:
    case: Case
    settings: RepairSettings
    templates: Templates
    client: ModelClient
    judge: Judge
    note: Callable[[str, bool], None] = lambda remark, detail: None
    """Takes a remark, and whether it is a detail."""
    codebase: Codebase | None = None
    """None for a lone program."""

    def __post_init__(self) -> None:
        self.plausible: list[Attempt] = []
        self.closest: Attempt | None = None
        self.tokens_to_first: int | None = None
        self.rounds = 0
        self.site: Site | str | None = None
        """Where the present round is."""
        self.counts = Counter[str]()
        """Samples by what became of them."""
        self._calls = 0
        self.most_calls: int | None = None
        self.tried: dict[object, Attempt] = {}
        """Each distinct patch that was run, by its files' syntax trees."""
        self.sources = Sources(self._contents, self.codebase.mentions if self.codebase else lambda *_: False)
        self._read = cache(self.codebase.read if self.codebase else lambda path: None)
        self.examiner = Examiner(self.sources, self.judge, self.case.failure, self.test_text)

    def text(self, path: str) -> str:
        """Of a source file with the bug, or of a test. Empty if there is no such file."""
        return self.editable(path) or self.test_text(path) or ""

    def editable(self, path: str) -> str | None:
        """The text of a file that a patch may change."""
        return self.sources.editable(path)

    def test_text(self, path: str) -> str | None:
        found = None if path in self.case.sources else self._read(path)
        return TextFile.of(found.contents).text if found and found.protected else None

    def find(self, name: str) -> list[Location]:
        return self.codebase.find(name) if self.codebase else []

    @property
    def satisfied(self) -> bool:
        return self.settings.patches is not None and len(self.plausible) >= self.settings.patches

    def each_round(self, calls: int, rounds: int) -> Iterator[tuple[RepairPromptBuilder, int]]:
        """Each round's site, and the most calls it may make. Guessed sites first get one call each."""
        for builder in self.case.builders(self.templates, self.client, self.settings.max_tokens):
            self.site = builder.site
            if self.case.guessed and not builder.visit:
                self.note(f"a first look at {builder.site}", False)
                yield builder, 1
            elif self.rounds == rounds:
                return
            else:
                self.rounds += 1
                self.note(f"round {self.rounds} at {builder.site}", False)
                yield builder, calls

    def sample(self, request: Request, purpose: str) -> tuple[Sample, ...]:
        if self._calls == self.most_calls:
            raise CallsSpent
        self._calls += 1
        seed = derive_seed(self.settings.seed, self.case.id, self._calls)
        request = within(request, self.settings.allowance - self.client.spent - self.client.count(request))
        return self.client.ask(replace(request, seed=seed, up_to_n=True), purpose).samples

    def ask(self, builder: RepairPromptBuilder, request: Request, purpose: str) -> list[Attempt]:
        samples = self.sample(request, purpose)
        return [self.attempt(builder, request, sample) for sample in samples if not self.satisfied]

    def attempt(self, builder: RepairPromptBuilder, request: Request, sample: Sample) -> Attempt:
        """Read a reply about one site, and try its patch."""
        code, text = builder.read(request, sample)
        if sample.truncated:
            return self.count(Attempt(code, "truncated"))
        path = builder.site.path
        files = None if text is None else {path: text}
        try:
            files = self._beyond_the_site(builder.site, request, sample) or (
                files and {path: restored(self.text(path), files[path])}
            )
        except EditFailed:
            files = None
        return self.propose(files, code) if files else self.count(Attempt(code, "invalid"))

    def propose(self, files: Texts, code: str, earlier: Sequence[Texts] = ()) -> Attempt:
        """Run the tests with a patch, unless its syntax trees were seen. Reduce it if they pass.

        Args:
            files: The patch.
            code: The patch as later prompts should show it.
            earlier: The partial fixes that it was built on, oldest first.
        """
        key = self.sources.fingerprint(files)
        seen = self.tried.get(key) if key else Attempt("", "failing", None, (self.case.failure,))
        if seen:
            self.counts["repeated"] += 1
            return replace(seen, code=code)
        try:
            attempt = self.tried[key] = self.examiner.examine(self.sources.changed(files), code, earlier)
        except EditFailed:
            return self.count(Attempt(code, "invalid"))
        if any(attempt.patch == other.patch for other in self.plausible):  # Both reduce to the same.
            self.counts["repeated"] += 1
            return attempt
        self._keep(attempt)
        return self.count(attempt)

    def count(self, attempt: Attempt) -> Attempt:
        """Note what became of a sample."""
        self.counts[attempt.status] += 1
        self.note(f"{attempt.status}: {' '.join(attempt.code.split())[:100]}", True)
        return attempt

    def ranked(self) -> list[Patch]:
        """The plausible patches: the smallest change first, and of equals the earliest."""
        patches = (attempt.patch for attempt in self.plausible if attempt.patch)
        return sorted(patches, key=lambda patch: sum(part.size(self.text(part.path)) for part in patch.parts))

    def _beyond_the_site(self, site: Site, request: Request, sample: Sample) -> dict[str, str] | None:
        """The edits of a reply that does more than fill the hole. A reply that was started cannot."""
        if request.prefill or INFILL in sample.text or not _MORE_THAN_A_HOLE.search(sample.text):
            return None
        try:
            files = read_edits(
                sample.text, self.editable, [Location(site.path, site.name, site.top, site.bottom)]
            )
        except CodeLeftOut:
            raise
        except EditFailed:
            return None
        return self.examiner.reducer.without_unused(files)

    def _contents(self, path: str) -> bytes | None:
        if path in self.case.sources:
            return self.case.sources[path]
        found = self._read(path)
        return found.contents if found and not found.protected else None

    def _keep(self, attempt: Attempt) -> None:
        if attempt.status != "plausible":
            if self.closest is None or attempt.nearness > self.closest.nearness:
                self.closest = attempt
            return
        if not self.plausible:
            self.tokens_to_first = self.client.tokens
            self.note(f"a patch passes the tests, after {self.client.tokens:,} tokens", False)
        self.plausible.append(attempt)
