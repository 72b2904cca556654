"""Judge a task's candidates, knowing that tests differ in how far they can be trusted.

Examples rank first. Among candidates that pass as many, two things multiply: the generated tests passed, each
weighed by how many good candidates pass it, and the support of candidates with like outputs.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from epic.core.observation import Observation
from epic.core.verdict import Outcome
from epic.fitness.agreement import is_constant, similarities

Numbers = NDArray[np.float64]

_VOICE_PER_FAILED_EXAMPLE = 0.1
_TEST_FLOOR, _SUPPORT_FLOOR = 0.3, 0.0004
"""A factor of zero would erase the other factor, and every generated test may be wrong."""
_CONSTANT_PENALTY = 0.001
_ALIKE = 0.9
_AMPLE_EXAMPLES = 3
"""A program that passes this many examples seldom does so by luck."""


@dataclass(frozen=True, slots=True)
class Judgement:
    ranking: tuple[int, ...]
    """The candidates' indices, best first. The earlier wins a tie."""
    fitness: tuple[float, ...]
    """In 0..1, in the candidates' order. It is relative to the others, so it changes as they come."""
    verified: bool
    """There are examples, and the best passes them all. A constant function needs at least three."""
    settled: bool
    """More samples are unlikely to change the choice."""
    agreeing: int
    """The candidates that behave as the best does, itself included. 0 if it gives no useful output."""
    lead: int
    """`agreeing`, less the largest group that passes as many examples and behaves otherwise."""

    @property
    def best(self) -> int:
        return self.ranking[0]


def judge(candidates: Sequence[Observation]) -> Judgement:
    """Rank a task's candidates, given what each did on the same examples, generated tests and probes.

    Identical candidates should all be passed, since they count as agreeing. There must be at least one.
    """
    examples = _passes([candidate.examples for candidate in candidates])
    tests = _passes([candidate.tests for candidate in candidates])
    constant = np.array([is_constant(candidate.outputs) for candidate in candidates])
    alike = similarities([candidate.outputs for candidate in candidates])
    passed = examples.sum(axis=1)
    voice = np.where(constant, 0.0, _VOICE_PER_FAILED_EXAMPLE ** (passed.max() - passed))
    strength = _strength(tests, alike, voice)
    runs = np.array([_runs(candidate) for candidate in candidates])
    strength *= np.where(constant, _CONSTANT_PENALTY, 1.0) * runs
    # Rounding makes ties of scores that differ only by the order of a sum.
    fitness = ((passed + strength) / (examples.shape[1] + 1)).round(12)
    ranking = tuple(map(int, np.lexsort((-fitness, -passed))))
    best = ranking[0]
    count = examples.shape[1]
    verified = bool(passed[best] == count >= (_AMPLE_EXAMPLES if constant[best] else 1))
    agreeing, lead = _standing(alike, passed == passed[best], best)
    settled = (verified or not count) and lead >= _lead_needed(count, agreeing)
    return Judgement(ranking, tuple(map(float, fitness)), verified, settled, agreeing, lead)


def _lead_needed(examples: int, agreeing: int) -> int:
    if examples >= _AMPLE_EXAMPLES:
        return min(1, agreeing)  # A procedure has no outputs to agree on.
    return 2 if examples else 3


def _passes(rows: Sequence[Sequence[Outcome]]) -> Numbers:
    return np.array([[outcome.status == "passed" for outcome in row] for row in rows], dtype=float)


def _runs(candidate: Observation) -> bool:
    outcomes = (*candidate.examples, *candidate.tests)
    return any(o.status in ("passed", "failed") for o in outcomes) or any(
        o is not None for o in candidate.outputs
    )


def _strength(tests: Numbers, alike: Numbers, voice: Numbers) -> Numbers:
    """CodeT's dual agreement (Chen et al., 2022), with weighted tests and with agreement by degrees."""
    voice = voice / (voice.sum() or 1.0)
    scores = tests @ np.sqrt(voice @ tests)
    share = scores / scores.max() if scores.any() else np.ones(len(tests))
    return np.asarray(_raised(share, _TEST_FLOOR) * np.sqrt(_raised(alike @ voice, _SUPPORT_FLOOR)))


def _raised(shares: Numbers, floor: float) -> Numbers:
    return (shares + floor) / (1 + floor)


def _standing(alike: Numbers, peers: NDArray[np.bool_], best: int) -> tuple[int, int]:
    # Against its own share, since a right program may refuse a probe that is invalid.
    own = alike.diagonal()
    same = (alike > 0) & (alike >= _ALIKE * np.maximum.outer(own, own)) & peers
    others = peers & ~same[best]
    agreeing = int(same[best].sum())
    return agreeing, agreeing - int((same & others)[others].sum(axis=1).max(initial=0))
