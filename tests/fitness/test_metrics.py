"""The built-in metrics, on replies as models write them."""

import json
from statistics import fmean

import pytest

from epic.fitness.metrics.classes import contains, named_class
from epic.fitness.metrics.exact import exact
from epic.fitness.metrics.fields import json_fields
from epic.fitness.metrics.macro import credit_for_mistake, macro_f1, pseudo_values
from epic.fitness.metrics.numbers import number

CALL = {"name": "refund", "arguments": {"order": 7, "full": True}}
OPENAI_CALL = {"id": "c", "type": "function", "function": CALL | {"arguments": json.dumps(CALL["arguments"])}}


@pytest.mark.parametrize(
    ("reply", "label", "right"),
    [
        ("  Very\n GOOD. ", "very good", True),
        ("u.s", "U.S.", True),
        ("good!", "good", False),
        ("It is good", "good", False),
        ("1.5", "15", False),
        ("pier 4", '["Pier 4", "the fourth pier"]', True),
        ("the fourth pier", "['Pier 4', 'the fourth pier']", True),
        ("Pier 5", '["Pier 4", "the fourth pier"]', False),
        ("18", "3 times 6 is 18.\n#### 18", True),
        ('{"b":[1,2],"a":true}', '{"a": true, "b": [1, 2]}', True),
        ('{"a":1,"b":2}', '{"a": 1}', False),
        ('{"a":1}', '{"a": true}', False),
        ("{'a':1}", '{"a": 1}', False),
        (json.dumps(CALL), "refund", True),
        (json.dumps(CALL), json.dumps([OPENAI_CALL]), True),
        (json.dumps(CALL), "cancel", False),
    ],
)
def test_exact_forgives_only_how_the_same_answer_is_spelt(reply, label, right):
    score, feedback = exact(reply, label)
    assert score == right and bool(feedback) != right


QUALITY, LETTERS, SPAM = ["good", "very good", "bad"], list("ABCDI"), ["spam", "not_spam"]


@pytest.mark.parametrize(
    ("reply", "classes", "named"),
    [
        ("It is **Good**, I think.", QUALITY, "good"),
        ("goodness", QUALITY, None),
        ("very good", QUALITY, "very good"),
        ("bad or good", QUALITY, "bad"),
        ("It isn't bad. It is good.", QUALITY, "good"),
        ("Neither good nor bad", QUALITY, None),
        ("The start is bad, the rest fine.\n\n**Verdict:** good", QUALITY, "good"),
        ("That is a hard one, but B fits.", LETTERS, "B"),
        ("A cell has a wall, so I pick C.", LETTERS, "C"),
        ("A looks close, and C too.\nAnswer: B", LETTERS, "B"),
        ("A is wrong, e.g. in D.C., and I'd say (b)", LETTERS, "B"),
        ("The answer is A because of the wall.", LETTERS, "A"),
        ("The answer is a hard one. D", LETTERS, "D"),
        ("A is right", LETTERS, "A"),
        ("A) the wall", LETTERS, "A"),
        ("answer: c", LETTERS, "C"),
        (r"Not B, so \boxed{D}", LETTERS, "D"),
        ("This is **not** spam.", SPAM, "not_spam"),
        ("non-spam", SPAM, "not_spam"),
        ("It doesn't look like spam", SPAM, "not_spam"),
        ("__spam__", SPAM, "spam"),
        ("This is not spam.", ["spam", "ham"], None),
        ("There is no doubt: yes.", ["yes", "no"], "yes"),
        ("No, it does not.", ["yes", "no"], "no"),
        ("3.5, -5, 1,500 or 5/6", ["5", "1", "6"], None),
        ("It was -5 degrees", ["5", "-5"], "-5"),
        ("In der Stra\u00dfe", ["Stra\u00dfe"], "Stra\u00dfe"),
        ("这是体育新闻", ["体育"], "体育"),
        ("anything", [], None),
    ],
)
def test_the_class_that_a_reply_names(reply, classes, named):
    assert named_class(reply, classes) == named


def test_contains_takes_any_accepted_answer_and_says_what_was_named_instead():
    assert contains("It docks at the fourth pier.", '["Pier 4", "the fourth pier"]').score == 1
    assert contains("bad or good", "good", classes=QUALITY) == (0, 'The reply answers "bad".')


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ("3 times 400 is $1,200.", "1200.0"),
        ("It falls to -$5", "-5"),
        ("It falls to \u20135", "-5"),
        ("10-5", "5"),
        ("about .5", "0.5"),
        ("12, or rather 13", "13"),
        ("The area is 24 cm\u00b2.", "24"),
        (r"$24 \text{ cm}^{2}$", "24"),
        ("24 tonnes of CO2", "24"),
        ("It is 3/4", "0.75"),
        (r"-\frac{3}{4}", "-3/4"),
        ("1 1/2 cups", "1.5"),
        ("1\u00bd cups", "1.5"),
        (r"\boxed{1{,}234} after 3 steps", "1234"),
        ("1\u202f234", "1234"),
        (r"1.5 \times 10^{3}", "1500"),
        ("1e-3", "0.001"),
        ("$1.2 million", "1200000"),
        ("50%", "0.5"),
        ("50%", "50"),
        ("**Answer:** 18\n\nThat took 3 steps.", "18"),
        ("The answer is 3 + 4 = 7 apples in 2 boxes.", "7"),
        ("The result is 5.\nTwice that is 10.", "10"),
        ("Each class is $10, so four cost $40.", "40"),
        ("#### 1. Add\nThat makes 18", "18"),
        ("She has twenty-one.", "21"),
        ("There are 18.", "3 trays of 6 make 18.\n#### 18"),
        ("0.3", "0.30000000000000004"),
        ("4", "[3, 4]"),
    ],
)
def test_number_reads_the_answer(reply, value):
    assert number(reply, value) == (1, "")
    assert number(reply, "2").score == 0


@pytest.mark.parametrize(
    ("reply", "label"),
    [("none", "0"), ("3/4", "4"), ("2147483647", "2147483648"), ("2 billion", "2 million"), ("9e999", "9")],
)
def test_number_refuses_a_near_miss(reply, label):
    score, feedback = number(reply, label)
    assert score == 0 and feedback


@pytest.mark.parametrize(
    ("reply", "score", "feedback"),
    [
        ('Sure [1]:\n```json\n{"tags":{"b":false,"a":true},"urgency":"High","more":1}\n```', 1, ""),
        (
            '{"urgency": "low", "tags": {"a": true, "b": false}}',
            0.5,
            'urgency is "low", but should be "high".',
        ),
        ('{"urgency": "high", "tags": {"a": 1}}', 0.5, "tags.b is absent"),
        ('{"urgency": "high", "tags": {"a": true, "b": true}}', 0.75, "tags.b is true"),
        ('{"x": {"urgency": "high"}, "tags": ', 0, "no valid JSON object"),
        ("[" * 5000, 0, "no valid JSON object"),
    ],
    ids=range(6),
)
def test_json_scores_the_share_of_fields_that_are_right(reply, score, feedback):
    grade = json_fields(reply, '{"urgency": "high", "tags": {"a": true, "b": false}}')
    assert grade.score == score and feedback in grade.feedback


def test_json_counts_a_lists_extra_items_and_a_tool_calls_arguments():
    assert json_fields("[1, 2, 3, 4]", "[1, 2]").score == 0.5
    wrong_order = json.dumps(CALL | {"arguments": {"order": 8, "full": True}})
    assert json_fields(wrong_order, json.dumps({"tool_calls": [OPENAI_CALL]})).score == 0.75
    assert json_fields(json.dumps(CALL), json.dumps([CALL, CALL])).score == 0.5


def test_macro_f1_gives_a_rare_class_as_much_weight_as_a_common_one():
    labels = ["ok"] * 9 + ["fraud"]
    assert macro_f1(labels, ["OK"] * 10) == pytest.approx((18 / 19 + 0) / 2)
    assert macro_f1(labels, [None, *labels[1:]]) == pytest.approx((16 / 17 + 1) / 2)


def test_pseudo_values_average_to_macro_f1_and_blame_the_rare_miss_most():
    labels, named = ["ok"] * 17 + ["fraud"] * 3, [None] + ["ok"] * 17 + ["fraud"] * 2
    values = pseudo_values(labels, named)
    assert fmean(values) == pytest.approx(macro_f1(labels, named))
    assert values[17] < values[0] < values[1] < values[19]


def test_a_mistake_costs_the_more_the_rarer_its_classes_are():
    counts = {"ok": 90, "fraud": 10}
    assert credit_for_mistake("fraud", "ok", counts) == 0 < credit_for_mistake("ok", "fraud", counts) < 0.5
    assert credit_for_mistake("a", "b", {"a": 5, "b": 5, "c": 5}) == 0
