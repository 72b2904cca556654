"""The share of tests passed (EPiC, equation 2)."""

from epic.core.verdict import Verdict


def pass_rate(verdict: Verdict) -> float:
    """With no tests nothing was shown, so the rate is 0."""
    passed = sum(outcome.status == "passed" for outcome in verdict.outcomes)
    return passed / len(verdict.outcomes) if verdict.outcomes else 0.0
