import pytest

from epic.source.asserts import parse_asserts


def test_reads_asserts_however_they_are_wrapped():
    reply = (
        "<think>assert f(0) == 9</think>Tests:\n```python\nassert f(1) == 1  # one\n"
        "def test():\n    assert f([\n        2,\n    ]) == '''\n    a'''\n```\n"
        "1. `assert f(3) == 3`\n<test>assert f(4) == 4</test>\nassert f(5); assert not f(6), 'six'\n"
    )
    assert parse_asserts(reply, "f") == (
        "assert f(1) == 1",
        "assert f([\n        2,\n    ]) == '''\n    a'''",
        "assert f(3) == 3",
        "assert f(4) == 4",
        "assert f(5)",
        "assert not f(6), 'six'",
    )


@pytest.mark.parametrize(
    "line",
    [
        "assert f(1) ==",
        "assert f(1, == 2",
        "assert g(1) == 1",
        "assert 'f(1)'",
        "assert f",
        "assert True, f(1)",
        "assert (f(1) == 1, 'message')",
        "assert f(1) == 1 or True",
        "assert f(1) == f(1)",
        "assert (f(x) for x in [1])",
        "data = [1]\nassert f(data) == 1",
        "for x in [1]:\n    assert f(x) == 1",
        "assert f(input_1) == expected",
        "assert f(" + "1+" * 2000 + "1) == (" + "(" * 500,
        "assert f('\0')",
    ],
)
def test_leaves_out_what_tests_nothing(line):
    assert parse_asserts(f"{line}\nassert f(7) == 7\n", "f") == ("assert f(7) == 7",)


def test_the_stubs_names_may_be_used():
    reply = "assert math.isclose(poly(f([1])), 0)\nassert all(f(x) for x in range(3))"
    assert len(parse_asserts(reply, "f")) == 2


def test_the_limit_counts_distinct_asserts():
    reply = "assert f('a')==1\nassert f(\"a\") == 1, 'again'\nassert f(2)\nassert f(3)"
    assert parse_asserts(reply, "f", limit=2) == ("assert f('a')==1", "assert f(2)")


def test_only_an_unfinished_line_is_dropped_when_truncated():
    reply = "assert f(1) == 1\nassert f(2) == 12"
    assert parse_asserts(reply, "f", truncated=True) == ("assert f(1) == 1",)
    assert len(parse_asserts(reply + "\nasse", "f", truncated=True)) == 2
    assert len(parse_asserts(reply, "f")) == 2
