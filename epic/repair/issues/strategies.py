"""The ways to search from a report. Each returns at its own limits, or raises AllowanceSpent."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from epic.core.calls import Reply, Request, Sample, Usage
from epic.core.errors import AllowanceSpent
from epic.repair.issues.patchpilot import patchpilot
from epic.repair.issues.search import Search
from epic.repair.issues.tree import io, tot
from epic.repair.phrasing import Gauge

STRATEGIES: dict[str, Callable[[Search], None]] = {"patchpilot": patchpilot, "tot": tot, "io": io}


@dataclass
class Rehearsal:
    """An `Asker` that calls no model. It keeps the first `most` requests, and answers each with a plan."""

    gauge: Gauge
    most: int
    requests: list[Request] = field(default_factory=list)
    stages: list[str] = field(default_factory=list)
    tokens: int = 0

    @property
    def can_prefill(self) -> bool:
        return self.gauge.can_prefill

    @property
    def context(self) -> int | None:
        return self.gauge.context

    def count(self, request: Request) -> int:
        return self.gauge.count(request)

    def ask(self, request: Request, purpose: str) -> Reply:
        self.requests.append(request)
        self.stages.append(purpose)
        if len(self.requests) >= self.most:
            raise AllowanceSpent
        return Reply(tuple(Sample(f"\n1. Plan {n}.\n2. Go on.\n3. End.") for n in range(request.n)), Usage())

    def run(self, search: Search) -> list[Request]:
        with suppress(AllowanceSpent):
            STRATEGIES[search.settings.strategy](search)
        return self.requests
