import pytest
from hypothesis import given
from hypothesis import strategies as st

from epic.operators.words.guards import mask, placeholders, split_examples

PIECES = [*"\"'`{}[]()\n\r é", "```", ">>> ", "Example:", "f(1) == 2", "    ", "Return the list", "{code}"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)


def test_placeholders_are_listed_in_order_with_repeats():
    slots = ("{code}", "{{ x.y }}", "[INFILL]", "{% if a %}", "${name}", "%(n)s", "{0}", "{n:>3}", "{code}")
    assert placeholders(" then ".join(slots)) == slots


def test_literals_are_not_placeholders():
    assert placeholders("Return {'a': 1}, {1, 2}, {}, [1, 2], a[i] or [N] for $5.") == ()


@pytest.mark.parametrize(
    "example",
    [
        ">>> f('a')\nthe result of it\n",
        "Examples:\nFor n = 3 you get 4\n",
        "f(1) ==> 2\nf(2) ➞ 3\n",
        "assert f([1,\n  2]) == 3\n",
        "Input: [4, 2]\nOutput: 2\n",
        "```python\n# find the result\n\nreturn result\n```\n",
        "def g(x):\n    return result\n",
        "for x in items:\n    remove the element\n",
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_examples_are_split_from_the_prose_around_them(example, newline):
    before, after = "Return the sum, where f(x) is\nthe value.\n", "\nNote: the list is never empty.\n"
    prose, example, text = (
        t.replace("\n", newline) for t in (before + after, example, before + example + after)
    )
    assert split_examples(text) == (prose, example)


def test_prose_straight_after_examples_is_prose():
    sentence = "You are given a number and you have to return a list.\n"
    assert split_examples("For example:\nf(2) = 1\n" + sentence) == (sentence, "For example:\nf(2) = 1\n")


@given(TEXTS)
def test_splitting_loses_no_character(text):
    assert sorted("".join(split_examples(text))) == sorted(text)


@given(TEXTS)
def test_masking_keeps_every_position(text):
    assert all(masked in (original, "\0") for original, masked in zip(text, mask(text), strict=True))
