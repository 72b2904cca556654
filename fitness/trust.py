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
_FLOOR = 0.02
"""Keeps a factor of zero from erasing the other factor."""
_SHARPNESS = 4
"""Two programs that differ on a sixth of the probes give each other half support."""
_ALIKE = 0.9
_LEAD_WITH_EXAMPLES, _LEAD_WITHOUT = 2, 4


@dataclass(frozen=True, slots=True)
class Judgement:
    ranking: tuple[int, ...]
    """The candidates' indices, best first. The earlier wins a tie."""
    fitness: tuple[float, ...]
    """In 0..1, in the candidates' order. It is relative to the others, so it changes as they come."""
    verified: bool
    """There are examples, and the best passes them all without being a constant function."""
    settled: bool
    """More samples are unlikely to change the choice."""
    agreeing: int
    """The candidates that behave as the best does, itself included. 0 if it gives no useful output."""
    lead: int
    """`agreeing`, less the largest group that passes as many examples and behaves otherwise."""

    @property
    def best(self) -> int:
        return self.ranking[0]


def judge(candidates: Sequence[Observation], votes: Sequence[int] = ()) -> Judgement:
    """Takes one or more observations of one trial, and that trial's `votes`. Pass repeats too: they agree."""
    examples = _passes([candidate.examples for candidate in candidates])
    tests = _passes([candidate.tests for candidate in candidates])
    constant = np.array([is_constant(candidate.outputs) for candidate in candidates])
    alike = similarities([candidate.outputs for candidate in candidates])
    passed = examples.sum(axis=1)
    voice = np.where(constant, 0.0, _VOICE_PER_FAILED_EXAMPLE ** (passed.max() - passed))
    strength = _strength(tests, np.array(votes or [1] * tests.shape[1], dtype=float), alike, voice)
    runs = np.array([_runs(candidate) for candidate in candidates])
    strength *= np.where(constant, _FLOOR, 1.0) * runs
    # Rounding makes ties of scores that differ only by the order of a sum.
    fitness = ((passed + strength) / (examples.shape[1] + 1)).round(12)
    ranking = tuple(map(int, np.lexsort((-fitness, -passed))))
    best = ranking[0]
    passes_all = bool(examples[best].all())
    verified = passes_all and examples.size > 0 and not constant[best]
    agreeing, lead = _standing(alike, passed == passed[best], best)
    settled = passes_all and lead >= (_LEAD_WITH_EXAMPLES if verified else _LEAD_WITHOUT)
    return Judgement(ranking, tuple(map(float, fitness)), verified, settled, agreeing, lead)


def _passes(rows: Sequence[Sequence[Outcome]]) -> Numbers:
    return np.array([[outcome.status == "passed" for outcome in row] for row in rows], dtype=float)


def _runs(candidate: Observation) -> bool:
    outcomes = (*candidate.examples, *candidate.tests)
    return any(o.status in ("passed", "failed") for o in outcomes) or any(
        o is not None for o in candidate.outputs
    )


def _strength(tests: Numbers, votes: Numbers, alike: Numbers, voice: Numbers) -> Numbers:
    voice = voice * _share(tests, votes)
    total = voice.sum() or 1.0
    trust = np.sqrt(voice @ tests / total)
    support = (alike**_SHARPNESS @ voice + _FLOOR**2 * total) / ((1 + _FLOOR**2) * total)
    return _share(tests, votes * trust) * np.sqrt(support)


def _share(tests: Numbers, weights: Numbers) -> Numbers:
    """The weight that each candidate passes, against the most that any does."""
    scores = tests @ weights
    if not scores.any():
        return np.ones(len(tests))
    return np.asarray((scores / scores.max() + _FLOOR) / (1 + _FLOOR))


def _standing(alike: Numbers, peers: NDArray[np.bool_], best: int) -> tuple[int, int]:
    # Against its own share, since a right program may refuse a probe that is invalid.
    own = alike.diagonal()
    same = (alike > 0) & (alike >= _ALIKE * np.maximum.outer(own, own)) & peers
    others = peers & ~same[best]
    agreeing = int(same[best].sum())
    return agreeing, agreeing - int((same & others)[others].sum(axis=1).max(initial=0))
