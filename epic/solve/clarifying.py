"""Rewrites a task's description when its samples share a mistake, after SpecFix (Jia et al., 2025)."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import TypeVar

from epic.core.calls import Request
from epic.core.seeds import derive_seed
from epic.engine.individual import Score
from epic.operators.rewriting import Rewriter
from epic.solve.search import SolveSearch

T = TypeVar("T")
_FEWEST_PROGRAMS = 4
_ONE_CLUSTER, _TWO_CLUSTERS = 0.7, 0.9
"""The share of all programs that the largest cluster, or else the two largest, must hold."""
_ASK = """Programmers keep misreading this description of the Python function `{signature}`:

{description}

{failures}

Rewrite the description as one clear paragraph, so that it rules out this mistake. Do not write code."""


def large_clusters(programs: Sequence[tuple[Hashable | None, T]]) -> list[T]:
    """One member of each cluster, if one or two hold nearly all programs. None stands for a crash."""
    clusters = defaultdict(list)
    for behaviour, program in programs:
        if behaviour is not None:
            clusters[behaviour].append(program)
    largest = sorted(clusters.values(), key=len, reverse=True)
    for count, share in ((1, _ONE_CLUSTER), (2, _TWO_CLUSTERS)):
        if len(programs) >= _FEWEST_PROGRAMS and sum(map(len, largest[:count])) >= share * len(programs):
            return [cluster[0] for cluster in largest[:count]]
    return []


def shared_mistakes(programs: Sequence[Score]) -> list[Score]:
    """A program for each wrong reading of the task. None if a program passes, or if the mistakes vary."""
    if any(one.objectives["pass_rate"] == 1 for one in programs):
        return []
    return large_clusters([(_answers(one), one) for one in programs])


def clarified(search: SolveSearch, mistakes: Sequence[Score]) -> str:
    """The new description. Raises TaskError if the model gives none."""
    client, builder = search.rewriter
    failures = "\n\n".join(builder.failure(m.evidence["completion"], search.failures(m)) for m in mistakes)

    def request(description: str) -> Request:
        asked = _ASK.format(signature=builder.signature, description=description, failures=failures)
        return builder.paragraph_request(asked, 0.3)

    search.require_a_try()
    description = search.original.section("description").text
    rewriter = Rewriter(client, request, "rewrite", tries=1)
    return rewriter.reword(description, derive_seed(search.seed, "clarify"))


def _answers(program: Score) -> tuple[str, ...] | None:
    """What it returned in the tests that it failed."""
    outcomes = program.evidence["outcomes"]
    ran = all(outcome["status"] in ("passed", "failed") for outcome in outcomes)
    return tuple(outcome["detail"] for outcome in outcomes) if ran else None
