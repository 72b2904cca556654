"""How far candidates give the same outputs on the same inputs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Outputs = Sequence[str | None]
"""A digest for each probe. None is no result, and "" is a result of None."""

_FEWEST_TO_BE_CONSTANT = 3


def is_constant(outputs: Outputs) -> bool:
    """Return whether a program gave one and the same result for three or more probes, and no other."""
    results = [output for output in outputs if output is not None]
    return len(results) >= _FEWEST_TO_BE_CONSTANT and len(set(results)) == 1


def similarities(outputs: Sequence[Outputs]) -> NDArray[np.float64]:
    """For each pair, the share of probes on which both gave one value.

    Failing alike is no agreement: neither no result, nor None, nor a constant function's value counts.
    Probes on which no candidate gave a value are left out, as probably invalid.
    """
    numbers: dict[str, int] = {}
    codes = np.zeros((len(outputs), len(outputs[0])), dtype=np.int32)
    for row, digests in zip(codes, outputs, strict=True):
        if not is_constant(digests):
            row[:] = [numbers.setdefault(digest, len(numbers) + 1) if digest else 0 for digest in digests]
    answered = max(1, int(codes.any(axis=0).sum()))
    return np.array([((codes == row) & (row > 0)).sum(axis=1) / answered for row in codes])
