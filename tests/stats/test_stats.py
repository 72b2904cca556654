from itertools import combinations

import pytest

from epic.stats.intervals import paired_difference, paired_gain, wilson
from epic.stats.pass_at_k import pass_at_k


def test_pass_at_k_is_the_share_of_draws_with_a_pass():
    for passes in range(8):
        for k in range(1, 8):
            draws = list(combinations(range(7), k))
            assert pass_at_k(7, passes, k) == sum(min(draw) < passes for draw in draws) / len(draws)


def test_pass_at_k_does_not_overflow():
    assert pass_at_k(10_000, 1, 5_000) == 0.5


@pytest.mark.parametrize("counts", [(5, 1, 6), (5, 6, 1), (5, -1, 1), (5, 1, 0)])
def test_impossible_counts_are_refused(counts):
    with pytest.raises(ValueError, match="pass@k"):
        pass_at_k(*counts)


def test_wilson():
    assert wilson(5, 10) == pytest.approx((0.2366, 0.7634), abs=1e-4)
    assert wilson(0, 10) == pytest.approx((0, 0.2775), abs=1e-4)
    assert wilson(0, 0) == (0, 1)


def test_four_wins_against_none_in_41_pairs_prove_nothing():
    gain = paired_gain([True] * 11 + [False] * 30, [True] * 7 + [False] * 34)
    assert gain == pytest.approx((4 / 41, -0.015, 0.201), abs=1e-3)


def test_paired_difference_is_seeded_and_near_the_normal_interval():
    a, b = [n % 7 + 0.1 * n**0.5 for n in range(140)], [n % 7 for n in range(140)]
    mean, low, high = paired_difference(a, b, seed=1)
    assert (mean, low, high) == pytest.approx((0.784, 0.737, 0.831), abs=0.005)
    assert paired_difference(a, b, seed=1) == (mean, low, high) != paired_difference(a, b, seed=2)


def test_pairs_without_spread_and_unequal_lengths():
    assert paired_difference([True], [False], seed=0) == (1, 1, 1)
    with pytest.raises(ValueError, match="equally many"):
        paired_difference([1, 2], [1], seed=0)
