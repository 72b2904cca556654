"""The fitness of a template: its progress on the tests, discounted by the tokens that it spends."""

from collections.abc import Sequence
from statistics import fmean

from epic.core.evaluation import Evaluation
from epic.core.registry import register

PARTIAL_CREDIT = 0.5
REGRESSION = -0.25


def patch_progress(status: str, mended: int, failing: int) -> float:
    """Return a patch's progress, given its status and how many of the `failing` tests it `mended`.

    Tests that passed before the patch earn nothing, and breaking one costs.
    """
    if status == "plausible":
        return 1.0
    if status in ("regression", "broken", "fewer tests"):
        return REGRESSION
    return PARTIAL_CREDIT * min(mended, failing) / failing if status == "failing" else 0.0


def bug_progress(patches: Sequence[float]) -> float:
    """Return 1 if any of a bug's patches fixes it, and otherwise the mean of their progress."""
    return 1.0 if 1.0 in patches else fmean(patches or [0.0])


@register("fitness", "blend")
def blend(results: Sequence[Evaluation], *, token_weight: float = 0.33) -> float:
    """Return mean progress divided by a power of mean tokens.

    Saving tokens earns nothing until something is solved, or an empty prompt would win.
    """
    progress, tokens = fmean(one.progress for one in results), fmean(one.tokens for one in results)
    if progress <= 0 or not any(one.solved for one in results):
        return min(progress, 0.0)
    return float(progress / (max(tokens, 1) / 1000) ** token_weight)
