"""One bug's search: the patches that it has tried, and what they cost. Both strategies work through it."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from epic.core.calls import ModelClient, Request, Sample
from epic.core.seeds import derive_seed
from epic.core.suites import Failure, PatchVerdict
from epic.repair.attempts import Attempt, Patch
from epic.repair.prompt_builder import RepairPromptBuilder, TokenCounter, TooLong
from epic.repair.settings import RepairSettings
from epic.repair.sites import Site
from epic.repair.templates import Templates
from epic.source.edits import EditFailed
from epic.source.textfile import TextFile
from epic.source.trees import tree_digest

Judge = Callable[[str, bytes], PatchVerdict]
"""Runs the tests with new contents for one file."""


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

    def __post_init__(self) -> None:
        self.plausible: list[Attempt] = []
        self.closest: Attempt | None = None
        self.tokens_to_first: int | None = None
        self.rounds = 0
        self.site: Site | None = None
        """Where the present round is."""
        self.counts = Counter[str]()
        """Samples by what became of them."""
        self._calls = 0
        self._files = {path: TextFile.of(data) for path, data in self.case.sources.items()}
        self._seen = {
            (path, tree_digest(path, file.text)): Attempt("", "failing", None, (self.case.failure,))
            for path, file in self._files.items()
        }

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
        self._calls += 1
        seed = derive_seed(self.settings.seed, self.case.id, self._calls)
        request = within(request, self.settings.allowance - self.client.tokens - self.client.count(request))
        return self.client.ask(replace(request, seed=seed), purpose).samples

    def ask(self, builder: RepairPromptBuilder, request: Request, purpose: str) -> list[Attempt]:
        samples = self.sample(request, purpose)
        return [self.attempt(builder, request, sample) for sample in samples if not self.satisfied]

    def attempt(self, builder: RepairPromptBuilder, request: Request, sample: Sample) -> Attempt:
        """Run the tests, unless the patch does not parse or its syntax tree was seen."""
        path = builder.site.path
        code, text = builder.read(request, sample)
        if sample.truncated or text is None:
            return self._count(Attempt(code, "truncated" if sample.truncated else "invalid"))
        file, key = self._files[path], (path, tree_digest(path, text))
        if seen := self._seen.get(key):
            self.counts["repeated"] += 1
            return replace(seen, code=code)
        try:
            verdict = self.judge(path, file.encode(text))
        except EditFailed:
            return self._count(Attempt(code, "invalid"))
        patch = Patch.between(path, file.text, text)
        self._seen[key] = Attempt(code, verdict.status, patch, verdict.failures[:1], verdict.fixed)
        self._keep(self._seen[key])
        return self._count(self._seen[key])

    def ranked(self) -> list[Patch]:
        """The plausible patches: the smallest change first, and of equals the earliest."""
        patches = (attempt.patch for attempt in self.plausible if attempt.patch)
        return sorted(patches, key=lambda patch: patch.size(self._files[patch.path].text))

    def _keep(self, attempt: Attempt) -> None:
        if attempt.status != "plausible":
            if self.closest is None or attempt.nearness > self.closest.nearness:
                self.closest = attempt
            return
        if not self.plausible:
            self.tokens_to_first = self.client.tokens
            self.note(f"a patch passes the tests, after {self.client.tokens:,} tokens", False)
        self.plausible.append(attempt)

    def _count(self, attempt: Attempt) -> Attempt:
        self.counts[attempt.status] += 1
        self.note(f"{attempt.status}: {' '.join(attempt.code.split())[:100]}", True)
        return attempt
