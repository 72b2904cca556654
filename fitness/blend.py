"""The fitness of a template: its progress on the tests, discounted by the tokens that it spends."""

from collections.abc import Sequence
from statistics import fmean

PARTIAL_CREDIT = 0.5
REGRESSION = -0.25


def patch_progress(status: str, mended: int, failing: int) -> float:
    """Measured from the buggy state, so tests that passed before earn nothing."""
    if status == "plausible":
        return 1.0
    if status in ("regression", "broken", "fewer tests"):
        return REGRESSION
    return PARTIAL_CREDIT * min(mended, failing) / failing if status == "failing" else 0.0


def bug_progress(patches: Sequence[float]) -> float:
    """One fix is all that a bug needs. Without one, every sample counts."""
    return 1.0 if 1.0 in patches else fmean(patches or [0.0])


def blend(progress: float, solved: int, tokens: float, weight: float) -> float:
    """`progress` and `tokens` are means over the bugs. Thrift earns nothing until something is fixed."""
    if not solved or progress <= 0:
        return min(progress, 0.0)
    return float(progress / (max(tokens, 1) / 1000) ** weight)
