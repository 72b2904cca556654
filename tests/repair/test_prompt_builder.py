from dataclasses import dataclass

import pytest

from epic.core.calls import Sample
from epic.core.suites import Failure
from epic.repair.prompt_builder import RepairPromptBuilder, TooLong
from epic.repair.sites import Site
from epic.repair.templates import Templates
from tests.repair.kit import block

TEXT = '''import os


class Box:
    @staticmethod
    def total(items):
        """Sum {code} them.

        Quickly."""
        result = 0
        for item in items:
            result -= item
        return result
'''
FIXED = TEXT.replace("-=", "+=")
WHOLE = "def total(items):\n    result = 0\n    for item in items:\n        result += item\n    return result"
LINE, HUNK, GAP, FUNCTION = (
    Site("box.py", "Box.total", mode, first, last, 5, 13)
    for mode, first, last in [("line", 12, 12), ("hunk", 11, 12), ("hunk", 13, 12), ("function", 6, 13)]
)


@dataclass
class Gauge:
    can_prefill: bool
    is_small = property(lambda self: self.can_prefill)
    context: int | None = None

    def count(self, request):
        return (sum(len(message.content) for message in request.messages) + len(request.prefill)) // 4


def phrase(site, *, prefill=False, context=None, text=TEXT, **options):
    failure = Failure("test_total", "AssertionError", "assert total([1]) == 1")
    return RepairPromptBuilder(site, text, failure, Templates.load(), Gauge(prefill, context), **options)


def read(site, reply, **options):
    builder = phrase(site, **options)
    return builder.read(builder.initiation(), Sample(reply))[1]


@pytest.mark.parametrize(
    "reply",
    [
        "result += item",
        "result += item\n```",
        "Use `result += item` there.",
        "The fix is:\n\n    result += item",
        block("            result += item"),
        block("for item in items:\n    result += item\nreturn result"),
        block(WHOLE),
        block(FIXED),
        f"<think>{block('result *= item')}</think>{block('result += item')}",
        f"{block('result *= item')}\nNo, rather:\n{block('result += item')}<|endoftext|>",
        f"{block('result += item')}\ninstead of\n{block('result -= item')}",
        f"{block('result += item')}\nTry it:\n{block('print(Box.total([1]))')}",
        "```diff\n-result -= item\n+result += item\n```",
    ],
)
def test_a_line_is_read_however_it_is_given(reply):
    assert read(LINE, reply) == FIXED


@pytest.mark.parametrize("reply", ["", "I cannot help with that.", block("result +="), block("[INFILL]")])
def test_a_reply_without_valid_code_gives_no_patch(reply):
    assert read(LINE, reply) is None


def test_a_function_keeps_its_docstring_and_decorator_and_loses_its_demo():
    assert read(FUNCTION, block(f"import os\n\n{WHOLE}\n\nprint(total([1]))")) == FIXED


def test_a_function_brings_the_imports_and_helpers_that_it_needs():
    reply = (
        "import math\n\ndef add(xs):\n    return math.fsum(xs)\n\ndef total(items):\n    return add(items)"
    )
    names = {}
    exec(read(FUNCTION, block(reply)), names)
    assert names["Box"].total([1, 2]) == 3
    assert names["Box"].total.__doc__.startswith("Sum")


@pytest.mark.parametrize(
    "reply",
    [
        block("def add(xs):\n    return sum(xs)")
        + "\nThen:\n"
        + block("def total(items):\n    return add(items)"),
        block("T = {}\nfor i in range(3):\n    T[i] = i + 1\ndef total(items):\n    return T[2]\ntotal(T)"),
        block("class C:\n    k = 3\ndef total(items):\n    return C.k"),
        block("    return sum(items)"),
        block("def total(items):\n    return '''\n```\n'''.count('`')"),
    ],
)
def test_a_function_is_read_with_what_it_rests_on(reply):
    names = {}
    exec(read(FUNCTION, reply), names)
    assert names["Box"].total([1, 2]) == 3


@pytest.mark.parametrize(
    ("site", "sample"),
    [
        (LINE, " result += item"),
        (LINE, " result += item\n        return 5"),
        (HUNK, " for item in items:\n            result += item\n        return result\n```"),
        (HUNK, " for item in items:\n            result += item\n    def other(self): pass"),
        (FUNCTION, "\n" + FIXED.partition('Quickly."""\n')[2] + "\nprint(1"),
    ],
)
def test_a_started_reply_is_continued(site, sample):
    assert read(site, sample, prefill=True) == FIXED


@pytest.mark.parametrize("margin", [8, 12])
def test_the_reply_chooses_the_block_of_a_missing_line(margin):
    line = " " * margin + "result += 1"
    wanted = TEXT.replace("        return", f"{line}\n        return")
    assert read(GAP, f"\n{line}\n        return result", prefill=True) == wanted
    assert read(GAP, block(line)) == wanted


def test_a_started_reply_skips_the_docstring_and_sees_the_faulty_line_every_other_round():
    first, second = (phrase(LINE, prefill=True, visit=visit).initiation() for visit in (0, 1))
    assert first.prefill.endswith(
        "def total(items):\n        result = 0\n        for item in items:\n" + " " * 11
    )
    assert first.stop == ("\n",)
    assert "result -= item" not in first.messages[-1].content
    assert "result -= item" in second.messages[-1].content
    assert "Sum {code} them" in first.messages[-1].content


def test_a_started_function_has_one_line_of_its_docstring():
    prefill = phrase(FUNCTION, prefill=True).initiation().prefill
    assert prefill == '```python\n    def total(items):\n        """Sum {code} them."""'


def test_the_example_is_never_the_function_under_repair():
    site = Site("a.py", "is_even", "line", 2, 2, 1, 2)
    prompt = phrase(site, text="def is_even(n):\n    return n % 2\n").initiation().messages[-1].content
    assert "last_item" in prompt
    assert "n % 2 == 0" not in prompt


def test_the_example_goes_first_when_the_context_is_short():
    full = phrase(LINE, max_tokens=20).initiation()
    tight = phrase(LINE, max_tokens=20, context=Gauge(False).count(full) + 19).initiation()
    assert full.messages[-1].content.endswith(tight.messages[-1].content)
    assert "Example" not in tight.messages[-1].content
    with pytest.raises(TooLong, match=r"box\.py:12"):
        phrase(LINE, context=50).initiation()
