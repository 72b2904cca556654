import pytest

from epic.core.task import Task
from epic.source.examples import docstring_examples


def examples(docstring, signature="(a, b=0)"):
    text = docstring.replace("\n", "\n    ")
    return docstring_examples(Task("t", f'def f{signature}:\n    """Do it.\n\n    {text}\n    """\n', "f"))


def passes(cases, function):
    assert cases
    try:
        for case in cases:
            exec(case, {"f": function})
    except AssertionError:
        return False
    return True


@pytest.mark.parametrize(
    "docstring",
    [
        ">>> f(1, 2)\n[3]",
        ">>> f(1, 2)\n[3]\nThat is all.",
        ">>> f(1,\n...   2)  # why\n[3]",
        ">>> f(1, 2) == [3]",
        ">>> f(1, 2) == [3]\nTrue",
        ">>> f(1, 2) => [3]",
        *(f"f(1, 2) {sign} [3]" for sign in ["==", "=", "=>", "==>", "->", "➞", "returns", "# =>"]),
        "* f(1, 2) should return [3].",
        *(f"f(1, 2) {words} [3]" for words in ["Returns", "gives", "would return"]),
        "For example, `f(1, 2)` returns `[3]` because it adds.",
        "f(1,\n  2) -> [3]  # why",
        "assert f(1, 2) == [3]",
        "Input: a = 1, b = 2\nOutput: [3]",
        "Input:\n    a : 1\n    b : 2\nOutput: [3]",
        "Input: 1, 2\nOutput:\n[3]",
        "For a = 1, b = 2, the result should be [3]",
    ],
)
def test_forms(docstring):
    assert examples(docstring) == ("assert f(1, 2) == [3]",)


@pytest.mark.parametrize(
    ("docstring", "expected"),
    [
        ("f(1) => true", "assert f(1) == True"),
        ("f(1) -> 9 - 1 = 8", "assert f(1) == 8"),
        ("f(1) -> 1, 2", "assert f(1) == (1, 2)"),
        ("f(')') -> 'a. b' (the reason)", "assert f(')') == 'a. b'"),
        (">>> f([])", "assert f([]) is None"),
        ('>>> f("a\\nb")\n1', 'assert f("a\\nb") == 1'),
        ('>>> f("a\\\\nb")\n1', 'assert f("a\\nb") == 1'),
        (">>> f(1)\nFraction(1, 2)", "assert repr(f(1)) == 'Fraction(1, 2)'"),
    ],
)
def test_values(docstring, expected):
    assert examples(docstring) == (expected,)


@pytest.mark.parametrize(
    "docstring",
    [
        "f(n) == f(n - 1) + 1",
        "f(abc) => False",
        "g(1) == 2",
        "f(1, 2, 3) == 2",
        "f() returns 2",
        "f(1) returns 3 items",
        "f(1) == 2, if it is even",
        "f(1) returns 2 or 3",
        "f(1) -> [1, 2, ...]",
        "f(1) -> 2^3",
        "1 + f(1) == 3",
        "f(2) - f(1) == 3",
        "If f(1) returns 2, stop.",
        "f(1) = 3\nf(n) = f(n - 1) + 1",
        "Input: a list\nOutput: 3",
        "Input: c = 1\nOutput: 3",
        ">>> f(1)  # doctest: +SKIP\n2",
        ">>> f(1)\n<Thing at 0x...>",
        ">>> f(1)\n1\n2",
        ">>> f(unknown)\n1",
        ">>> f(1)  # two",
        ">>> f(" + "1+" * 900 + "x)\n1",
    ],
)
def test_doubtful_examples_are_left_out(docstring):
    assert examples(docstring) == ()


def test_output_of_a_function_that_returns_nothing_is_not_a_value():
    assert examples(">>> f(1)\n1", "(a) -> None") == ()


def test_floats_agree_as_far_as_printed():
    assert passes(examples(">>> f(1)\n0.3"), lambda a: 0.1 + 0.2)
    assert not passes(examples(">>> f(1)\n0.3"), lambda a: 0.31)
    assert passes(examples(">>> f(1)\n[0.333, 1]"), lambda a: [1 / 3, 1])
    assert not passes(examples("f(1) -> 1e-12"), lambda a: 0.0)


def test_expected_exceptions():
    cases = examples(">>> f('x')\nTraceback (most recent call last):\n  ...\nValueError: bad")
    assert passes(cases, int)
    assert not passes(cases, str)


def test_earlier_lines_set_up_later_ones():
    cases = examples(">>> xs = [2, 1]\n>>> f(xs)\n>>> xs\n[1, 2]")
    assert len(cases) == 2
    assert passes(cases, list.sort)
    assert not passes(cases, lambda xs: None)


def test_printed_results():
    cases = examples(">>> print(f(1))\na\nb")
    assert passes(cases, lambda a: "a\nb")
    assert not passes(cases, lambda a: "a")


def test_only_the_targets_docstring_counts():
    stub = 'def g():\n    """f(1) == 2"""\n\ndef f(a):\n    pass\n'
    assert docstring_examples(Task("t", stub, "f")) == ()
