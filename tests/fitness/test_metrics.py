import pytest

from epic.fitness.metrics import contains, exact, number


def test_exact_forgives_case_space_and_a_final_full_stop_only():
    assert exact("  Very\n GOOD. ", "very good") and exact("u.s", "U.S.")
    assert not exact("good!", "good") and not exact("It is good", "good") and not exact("1.5", "15")


@pytest.mark.parametrize(
    ("reply", "label", "right"),
    [
        ("It is **Good**, I think.", "good", True),
        ("goodness", "good", False),
        ("very good", "good", False),
        ("very good", "very good", True),
        ("bad or good", "good", False),
        ("3.5", "5", False),
        ("这是体育新闻", "体育", True),
    ],
)
def test_contains_wants_the_label_whole_and_before_any_other(reply, label, right):
    assert contains(reply, label, classes=["good", "very good", "bad"]) is right


@pytest.mark.parametrize(
    ("reply", "label", "right"),
    [
        ("3 times 400 is $1,200.", "1200.0", True),
        ("It falls to -$5", "-5", True),
        ("10-5", "5", True),
        ("about .5", "0.5", True),
        ("12, or rather 13", "12", False),
        ("none", "0", False),
    ],
)
def test_number_takes_the_last_one(reply, label, right):
    assert number(reply, label) is right
