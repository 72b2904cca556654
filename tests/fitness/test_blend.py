import pytest

from epic import Evaluation
from epic.fitness.blend import blend as blend_results
from epic.fitness.blend import bug_progress, patch_progress
from epic.fitness.pareto import front


def blend(progress, solved, tokens, weight):
    return blend_results([Evaluation(n < solved, progress, tokens) for n in range(10)], token_weight=weight)


def test_progress_starts_from_the_buggy_state():
    assert patch_progress("failing", 0, 2) == patch_progress("timeout", 1, 2) == 0
    assert 0 < patch_progress("failing", 1, 2) < patch_progress("plausible", 2, 2) == 1
    assert patch_progress("regression", 2, 2) < 0


def test_one_fix_is_enough_and_otherwise_a_regression_costs():
    assert bug_progress([-0.25, 0, 1.0]) == 1
    assert bug_progress([0, -0.25]) < bug_progress([0, 0]) == bug_progress([])


@pytest.mark.parametrize("weight", [0, 0.33, 1, 4])
def test_a_short_template_that_fixes_nothing_never_wins(weight):
    assert blend(0.4, 0, 1, weight) < blend(0.01, 1, 100_000, weight)
    assert blend(-0.1, 1, 1, weight) == blend(-0.1, 1, 9999, weight) < 0


def test_the_weight_sets_what_tokens_are_worth():
    assert blend(0.4, 4, 500, 0) == blend(0.4, 4, 5000, 0)
    assert blend(0.2, 2, 500, 1) == pytest.approx(blend(0.4, 4, 1000, 1))
    assert blend(0.32, 3, 500, 0.33) == pytest.approx(blend(0.4, 4, 1000, 0.33), rel=0.01)


def test_the_front_has_no_dominated_or_useless_point():
    points = [(0, 1), (3, 50), (2, 10), (1, 10), (2, 20), (3, 40), (5, 90)]
    assert front(points, lambda p: p[0], lambda p: p[1]) == [(2, 10), (3, 40), (5, 90)]
