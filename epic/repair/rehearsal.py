"""Finds out what a search would send, without a call."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from epic.core.calls import Reply, Request, Sample, TokenCounter, Usage
from epic.core.errors import AllowanceSpent


@dataclass
class Rehearsal:
    """A `ModelClient` that calls no model. It keeps up to `most` requests, and answers with plans."""

    counter: TokenCounter
    most: int
    requests: list[Request] = field(default_factory=list)
    stages: list[str] = field(default_factory=list)
    tokens: int = 0
    spent: int = 0

    @property
    def can_prefill(self) -> bool:
        return self.counter.can_prefill

    @property
    def is_small(self) -> bool:
        return self.counter.is_small

    @property
    def in_process(self) -> bool:
        return self.counter.in_process

    @property
    def context(self) -> int | None:
        return self.counter.context

    def count(self, request: Request) -> int:
        return self.counter.count(request)

    def ask(self, request: Request, purpose: str) -> Reply:
        self.requests.append(request)
        self.stages.append(purpose)
        if len(self.requests) >= self.most:
            raise AllowanceSpent
        return Reply(tuple(Sample(f"\n1. Plan {n}.\n2. Go on.\n3. End.") for n in range(request.n)), Usage())

    def run(self, search: Callable[[], object]) -> list[Request]:
        with suppress(AllowanceSpent):
            search()
        return self.requests
