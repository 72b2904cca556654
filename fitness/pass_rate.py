"""The share of tests passed (EPiC, equation 2)."""

from collections.abc import Sequence
from statistics import fmean

from epic.core.evaluation import Evaluation
from epic.core.registry import register
from epic.core.verdict import Verdict


def pass_rate(verdict: Verdict) -> float:
    """Return the share of tests that passed. With no tests nothing was shown, so it is 0."""
    passed = sum(outcome.status == "passed" for outcome in verdict.outcomes)
    return passed / len(verdict.outcomes) if verdict.outcomes else 0.0


@register("fitness", "pass-rate")
def mean_pass_rate(results: Sequence[Evaluation]) -> float:
    """Return the mean progress on the tests, whatever it cost."""
    return fmean(one.progress for one in results)
