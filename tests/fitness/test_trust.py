import pytest
from hypothesis import given
from hypothesis import strategies as st

from epic.core.observation import Observation
from epic.core.verdict import Outcome
from epic.fitness.trust import judge

_STATUSES = {"+": "passed", "-": "failed", "!": "error", "~": "timeout"}


def seen(examples="", tests="", outputs=""):
    """Each output is a letter, or "!" for no result, or "_" for None."""
    outcomes = (tuple(Outcome(_STATUSES[mark]) for mark in marks) for marks in (examples, tests))
    return Observation(*outcomes, tuple({"!": None, "_": ""}.get(mark, mark) for mark in outputs))


def test_examples_outrank_any_majority_and_any_generated_tests():
    judgement = judge([seen("+-", "+++", "abcd")] * 9 + [seen("++", "---", "axyz")])
    assert (judgement.best, judgement.verified) == (9, True)


def test_an_example_that_nobody_passes_leaves_the_choice_to_the_others():
    judgement = judge([seen("+--", "", "axyz"), seen("++-", "", "abcd"), seen("++-", "", "abcd")])
    assert (judgement.ranking, judgement.verified, judgement.settled) == ((1, 2, 0), False, False)


def test_a_test_that_few_pass_counts_for_less():
    loner, others = seen("", "++--", "abcd"), [seen("", "--++", "abcd")] * 3
    assert judge([loner, *others]).best == 1


def test_outputs_decide_where_one_example_cannot():
    odd, usual = seen("+", "", "axyz"), seen("+", "", "abcd")
    assert judge([odd, usual]).best == 0
    assert judge([odd, usual, usual]).ranking == (1, 2, 0)


@pytest.mark.parametrize(
    "useless",
    [
        seen("", "!", "!!!!"),
        seen("", "~", "!!!!"),
        seen("", "-", "____"),
        seen("", "+", "aaaa"),
        seen("", "-", "a___"),
    ],
)
def test_failing_alike_is_no_agreement(useless):
    judgement = judge([useless] * 11 + [seen("", "+", "abcd")])
    assert (judgement.best, judgement.settled) == (11, False)


def test_a_constant_that_passes_the_only_example_is_not_verified():
    judgement = judge([seen("+", "", "aaaa")] * 5)
    assert (judgement.verified, judgement.settled, judgement.agreeing) == (False, False, 0)


def test_three_examples_settle_the_choice_at_once_even_for_a_procedure():
    assert judge([seen("+++", "", "abcd")]).settled
    assert judge([seen("+++", "", "____")]).settled
    assert not judge([seen("+++", "", "abcd"), seen("+++", "", "axyz")]).settled


def test_the_choice_settles_with_a_lead_over_its_rivals():
    one, other = seen("+", "", "abcd"), seen("+", "", "axyz")
    order = [one, other, one, one]
    assert [judge(order[:n]).settled for n in (1, 2, 3, 4)] == [False, False, False, True]


@pytest.mark.parametrize(
    "candidates",
    [
        [seen()],
        [seen("", "+", "abcd")] * 5,
        [seen("+-", "+-", "abcd"), seen("-+", "-+", "xbcd")],
        [seen("!", "!", "!!!!")] * 3,
    ],
)
def test_no_examples_contradictions_and_crashes_end_unverified(candidates):
    judgement = judge(candidates)
    assert (judgement.best, judgement.verified) == (0, False)


def _marks(alphabet, size):
    return st.text(alphabet, min_size=size, max_size=size)


@given(
    st.lists(st.builds(seen, _marks("+-!", 2), _marks("+-~", 3), _marks("ab!_", 4)), min_size=1, max_size=12)
)
def test_fitness_is_bounded_and_follows_the_ranking(candidates):
    judgement = judge(candidates)
    ranked = [judgement.fitness[index] for index in judgement.ranking]
    assert sorted(judgement.ranking) == list(range(len(candidates)))
    assert ranked == sorted(ranked, reverse=True)
    assert 0 <= ranked[-1] <= ranked[0] <= 1
