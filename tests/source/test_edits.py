import random
import textwrap

import pytest

from epic.source.edits import EditFailed, replace_lines, search_replace

CODE = """\
class A:
    def f(self, items):
        total = 0
        for item in items:
            if item:
                total += item

            else:
                total -= 1
        return total
"""
TABS = CODE.replace("    ", "\t")


@pytest.mark.parametrize("text", [CODE, TABS], ids=["spaces", "tabs"])
@pytest.mark.parametrize(
    "new",
    [
        "if items:\n    total = 1\nother = 2",
        "\n  if items:\n      total = 1\n  other = 2\n\n",
        "        if items:\r\n            total = 1\r\n        other = 2\r\n",
        "if items:\n            total = 1\n        other = 2",
        "if items:\n\ttotal = 1\nother = 2",
        "\t\tif items:\n\t\t\ttotal = 1\n\t\tother = 2",
    ],
)
def test_new_lines_are_indented_to_fit(text, new):
    right = CODE.replace("total = 0", "if items:\n            total = 1\n        other = 2")
    assert replace_lines(text, 3, 3, new) == (right if text == CODE else right.replace("    ", "\t"))


def test_a_hunk_may_end_further_left_than_it_starts():
    assert replace_lines(CODE, 9, 10, "        total -= 2\nreturn -total") == CODE.replace(
        "-= 1\n        return ", "-= 2\n        return -"
    )


def test_a_docstring_moves_but_other_strings_keep_their_value():
    new = 'def f(self):\n    """One.\n    Two.\n    """\n    return """a\n  b"""'
    assert replace_lines(CODE, 2, 10, new) == (
        'class A:\n    def f(self):\n        """One.\n        Two.\n        """\n'
        '        return """a\n  b"""\n'
    )


def test_braces_and_comments_of_other_languages():
    text = "class A {\n\tint f() {\n\t\treturn 0;\n\t}\n}\n"
    assert replace_lines(text, 3, 3, "if (x) { // don't\n  return 1;\n}") == text.replace(
        "return 0;", "if (x) { // don't\n\t\t\treturn 1;\n\t\t}"
    )


def test_deleting_and_inserting():
    assert replace_lines("a\n  b\nc", 2, 2, "\n") == "a\nc"
    assert replace_lines("a\n  b\nc", 2, 1, "x") == "a\n  x\n  b\nc"


def test_repeated_lines_keep_their_trailing_space():
    assert replace_lines("a  \n \nb\n", 1, 3, "a\n\nc") == "a  \n \nc\n"
    assert search_replace("  a  \n \n  b\n", "a\n\nb", "a\n\nc") == "  a  \n \n  c\n"


@pytest.mark.parametrize(("first", "last"), [(0, 1), (5, 3), (10, 11)])
def test_lines_outside_the_file(first, last):
    with pytest.raises(EditFailed, match="10 lines"):
        replace_lines(CODE, first, last, "x")


@pytest.mark.parametrize("text", [CODE, TABS, CODE.replace(":\n", ":  \n")])
@pytest.mark.parametrize(
    "search",
    [
        "            if item:\n                total += item\n",
        "if item:   \n    total += item",
        "  if item:\n    total += item",
        "if item:\n                total += item",
        "if item:\r\n\r\n\ttotal += item",
        "+= item",
    ],
)
def test_spacing_may_differ_if_one_place_matches(text, search):
    assert search_replace(text, search, search.replace("+=", "*=")) == text.replace("+=", "*=")


def test_a_search_may_start_within_a_line():
    search = "item:\n    total += item"
    assert search_replace(CODE, search, search.replace("+=", "*=")) == CODE.replace("+=", "*=")


def test_blank_lines_that_the_search_forgot_stay():
    assert search_replace("a \n\nb\n\nc\n", "a\nb\nc  ", "a\nx\nc") == "a \n\nx\n\nc\n"


def test_a_change_of_indentation_is_an_edit():
    edited = search_replace(CODE, "    total -= 1\nreturn total", "    total -= 1\n    return total")
    assert edited == CODE.replace("        return", "                return")
    assert search_replace(CODE, "return total", "    return total") == CODE.replace("return", "    return")


@pytest.mark.parametrize(
    ("text", "search", "message"),
    [
        ("x = 1\nx = 1\n", "x = 1", "2 places"),
        ("  x = 1\n    x = 1\n", "x = 1", "2 places"),
        ("a\na\na\n", "a\na", "2 places"),
        ("f(x) + f(x)\n", "f(x)", "2 places"),
        ("max = 10\n", "x = 1", "nowhere"),
        ("a\nb\nc\n", "a\nc", "nowhere"),
        ("a\n", " \n", "empty"),
    ],
)
def test_no_single_match_fails(text, search, message):
    with pytest.raises(EditFailed, match=message):
        search_replace(text, search, "y")


def test_an_exact_match_wins_over_loose_ones():
    assert search_replace("  x\n    x\n", "    x", "    y") == "  x\n    y\n"


def test_any_hunk_at_any_margin_lands_where_it_came_from():
    chance = random.Random(0)
    lines = CODE.split("\n")
    for _ in range(300):
        first, last = sorted(chance.choices([2, 3, 4, 5, 6, 8, 9, 10], k=2))
        hunk = textwrap.dedent("\n".join(lines[first - 1 : last]))
        search = textwrap.indent(hunk, " " * chance.choice([0, 4, 8, 20]))
        new = search.replace("total", "count")
        right = "\n".join(
            x.replace("total", "count") if first <= n <= last else x for n, x in enumerate(lines, 1)
        )
        for unit in ("    ", "\t"):
            text = CODE.replace("    ", unit)
            assert search_replace(text, search, new) == right.replace("    ", unit)
            assert replace_lines(text, first, last, new) == right.replace("    ", unit)
