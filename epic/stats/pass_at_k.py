"""The unbiased pass@k estimator of Chen et al. (2021)."""

from math import comb


def pass_at_k(n: int, c: int, k: int) -> float:
    """The chance that k samples, drawn without replacement from n of which c pass, include a pass."""
    if not (0 <= c <= n and 1 <= k <= n):
        raise ValueError(f"pass@k needs 0 <= c <= n and 1 <= k <= n, not n={n}, c={c}, k={k}")
    draws = comb(n, k)
    return (draws - comb(n - c, k)) / draws
