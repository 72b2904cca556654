import pytest

from epic.source.replies import clean


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("<think>It's \"hard.\n'''</think>Yes.", "Yes."),
        ("<think>a</think>One <thinking>b</thinking>two", "One two"),
        ("A draft.\n</think>Yes.", "Yes."),
        ("Yes.\n<think>cut off", "Yes.\n"),
        ("<think>x = '</think>'</think>Yes.", "Yes."),
        ("It's so.<|im_end|> It's junk.", "It's so."),
        ("    return a > b<|endoftext|>import os", "    return a > b"),
        ("Done.</s>\n", "Done."),
    ],
)
def test_drops_drafts_and_end_tokens(reply, expected):
    assert clean(reply) == expected


@pytest.mark.parametrize(
    "reply",
    [
        "x = '<|endoftext|>'",
        'x = rb"a\\"<think>" + "</think>"',
        'x = """\n<think>\n<|im_end|>\n"""',
        "x = 1  # strips <think> and </think>",
        "x = 1  # up to </think>\ny = 2",
        "Use <s>old</s> text, and the <think> tag.",
    ],
)
def test_leaves_mentions_alone(reply):
    assert clean(reply) == reply
