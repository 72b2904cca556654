"""One report's search: its calls, its patches and its evidence. Every strategy works through it."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from epic.core.calls import ModelClient, Request, Sample
from epic.core.errors import TaskError
from epic.core.seeds import derive_seed
from epic.repair.issues.recorded_environment import RecordedEnvironment
from epic.repair.issues.templates import EVERY, IssueTemplates
from epic.repair.issues.values import Candidate, Issue, Reproduction
from epic.repair.reduction import Reducer
from epic.repair.settings import IssueSettings
from epic.repair.sources import Texts
from epic.runs.rendering import messages
from epic.source.replies import clean

_GENERATING = ("plan", "edit", "diff")
_BEST_FIRST = ("code", "options", "modules")
_SHORTEST_VALUE = 80
_MOST_CHARACTERS_A_TOKEN = 6


def clipped(text: str, most: int) -> str:
    """Its start and its end, where an error is."""
    return text if len(text) <= most else f"{text[: most // 2]}\n[...]\n{text[len(text) - most // 2 :]}"


@dataclass
class IssueSearch:
    issue: Issue
    settings: IssueSettings
    templates: IssueTemplates
    client: ModelClient
    environment: RecordedEnvironment
    note: Callable[[str, bool], None] = lambda remark, detail: None
    script: str | None = None
    """The user's own reproduction."""

    def __post_init__(self) -> None:
        self.reproduction: Reproduction | None = None
        self.evidence: list[dict[str, str]] = []
        self.counts = Counter[str]()
        """The samples that became no new patch, by their fate."""
        self.tokens_to: dict[int, int] = {}
        """By each candidate's number, the tokens spent when the last thing was learnt about it."""
        self._candidates: dict[object, Candidate] = {}
        self._calls = 0

    def record(self, stage: str, title: str, text: str = "") -> None:
        self.evidence.append({"stage": stage, "title": title, "text": text})
        self.note(f"{stage}: {title}", stage not in ("reproduction", "localization"))

    def request(
        self, kind: str, values: Mapping[str, str], mode: str = EVERY, *, n: int = 1, start: str = ""
    ) -> Request:
        """The prompt, with its longest parts cut until it fits. `start` begins the reply, if that can be."""
        prompt = self.templates.prompts[kind]
        own: dict[str, Any] = dict(prompt.settings)
        limit, room = self.settings.max_tokens or own["reply_tokens"], own["prompt_tokens"]
        if context := self.client.context:
            limit = min(limit, context // (2 if self.settings.max_tokens else 4))
            room = min(room, context - limit)
        chosen = self.settings.temperature if kind in _GENERATING else None
        temperature = own["temperature"] if chosen is None else chosen
        prefill = start if self.client.can_prefill else ""
        project = self.issue.project + (f" at commit {self.issue.commit}" if self.issue.commit else "")
        given = {"report": self.issue.report, "project": project, **values}
        whole = {name: text for name, text in given.items() if f"{{{name}}}" in prompt.text}
        most = min(max(map(len, whole.values()), default=0), room * _MOST_CHARACTERS_A_TOKEN)
        while True:
            shown = {name: _cut(name, text, most) for name, text in whole.items()}
            request = Request(messages(prompt, mode, shown), limit, temperature, n if temperature else 1)
            request = replace(request, prefill=prefill)
            if (count := self.client.count(request)) <= room:
                return request
            if most <= _SHORTEST_VALUE:
                raise TaskError(
                    f"The {kind} prompt does not fit in {room:,} tokens, even when cut short. "
                    "Use a model with a longer context, or raise prompt_tokens in the templates."
                )
            most = max(_SHORTEST_VALUE, int(most * min(0.9, room / count)))

    def ask(self, stage: str, request: Request, *stop: str) -> list[Sample]:
        """Each sample with its start. `stop` is for started replies, whose form is known."""
        self._calls += 1
        seed = derive_seed(self.settings.seed, self.issue.id, self._calls)
        reply = self.client.ask(replace(request, seed=seed, stop=stop if request.prefill else ()), stage)
        return [Sample(request.prefill + clean(sample.text), sample.truncated) for sample in reply.samples]

    def text(self, path: str, files: Texts) -> str:
        return self.environment.text(path, files)

    def editable(self, path: str, files: Texts) -> str | None:
        """None unless a patch may change this file."""
        return self.environment.editable(path, files)

    @property
    def reducer(self) -> Reducer:
        script = self.reproduction.script if self.reproduction else ""
        return Reducer(self.environment, f"{self.issue.report}\n{script}")

    def propose(self, files: Texts, origin: str, earlier: Sequence[Texts] = ()) -> Candidate | None:
        """Return the new candidate, or None if its syntax trees are those of the bug or of an earlier one.

        `earlier` holds the partial fixes that it was built on, oldest first.
        """
        # Unused definitions are dropped only now, since a later step may use what an earlier one added.
        files = self.environment.changed(self.reducer.without_unused(files))
        key = self.environment.fingerprint(files)
        if not key or key in self._candidates:
            self.counts["repeated"] += 1
            if key:
                self._candidates[key].votes += 1
            return None
        candidate = self.keep(key, files, self.environment.diff(files), origin)
        candidate.overfit, candidate.earlier = self.reducer.overfit(files), earlier
        return candidate

    def keep(self, key: object, files: Texts, diff: str, origin: str) -> Candidate:
        candidate = self._candidates.setdefault(
            key, Candidate(len(self._candidates) + 1, files, diff, origin)
        )
        self.tokens_to.setdefault(candidate.number, self.client.tokens)
        return candidate

    def ranked(self) -> list[Candidate]:
        return sorted(self._candidates.values(), key=lambda candidate: candidate.merit, reverse=True)


def _cut(name: str, text: str, most: int) -> str:
    if name in _BEST_FIRST and len(text) > most:
        kept = text[:most].rpartition("\n")[0] or text[:most]
        return kept + "\n```" if kept.count("```") % 2 else kept
    return clipped(text, most)
