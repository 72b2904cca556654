import pytest

from epic.experiments.benchmarks.selection import accuracy, compare, dual_agreement, pass_rate
from tests.fitness.test_trust import seen


def test_the_rivals_filter_by_examples_and_then_apply_their_formulas():
    pool = [seen("-", "+++"), seen("+", "+++"), *[seen("+", "++-")] * 4]
    assert pass_rate(pool)[:3] == [(0, 3), (1, 3), (1, 2)]
    assert dual_agreement(pool)[:3] == [(0, 3), (1, 3), (1, 4)]


def test_ties_are_shared():
    assert accuracy([(1,), (2,), (2,)], [True, True, False]) == 0.5


def test_samples_are_cut_into_pools():
    pool = [seen("", "+"), seen("", "-")] * 2
    result = compare([pool], [[True, False, False, False]], 2)
    assert (result["pass_rate"], result["random"], result["ceiling"]) == pytest.approx((50, 25, 50))
