"""What reduction takes out of a patch, what it puts back, and what it must leave alone."""

import re
from textwrap import dedent

import pytest

from epic.repair.reduction import Reducer
from epic.repair.sources import Sources


def reducer(files, evidence=""):
    def mentions(pattern, besides):
        return any(re.search(pattern, text) for path, text in files.items() if path not in besides)

    return Reducer(Sources(lambda path: files[path].encode(), mentions), evidence)


def reduced(old, new, outcome=lambda patch: True, earlier=(), path="shop.py", **others):
    files = {path: old, **{f"{name}.py": text for name, text in others.items()}}
    return reducer(files).reduced({path: new}, outcome, [{path: text} for text in earlier])[path]


def function(*lines, head="def total(prices):"):
    return "".join(f"{line}\n" for line in (head, *(f"    {line}" for line in lines)))


BUG, FIX = "return sum(prices[1:])", "return sum(prices)"
BUGGY, FIXED = function(BUG), function(FIX)


@pytest.mark.parametrize(
    ("old", "new", "clean"),
    [
        (BUGGY, function(FIX, BUG), FIXED),
        (BUGGY, function(f"# {BUG}", FIX), FIXED),
        (function("spare = 1", BUG), function(FIX, "spare = 1", BUG), FIXED),
        (BUGGY, function("import os", FIX).replace("os\n", "os\n\n"), FIXED),
        (
            function("rest = prices[1:]", "# Add up.", "return sum(rest)"),
            function("rest = prices[1:]", FIX, "# Add up.", "return sum(rest)"),
            FIXED,
        ),
        (BUGGY, function("count = len(prices)", "pass", FIX), FIXED),
        (
            function("n = 1", "return n"),
            function("n = 1", "n = 2", "return n"),
            function("n = 2", "return n"),
        ),
        (
            BUGGY,
            function("if prices:", f"    {FIX}", "else:", "    return 0", BUG),
            function("if prices:", f"    {FIX}", "else:", "    return 0"),
        ),
        (
            function("if prices:", f"    {BUG}"),
            function("if prices:", f"    {FIX}", "if prices:", f"    {BUG}"),
            function("if prices:", f"    {FIX}"),
        ),
        (BUGGY, f"import math\n\n\n{function('import os', FIX)}", FIXED),
        (
            f"from math import fsum, inf\n\n{function('return fsum([inf])')}",
            f"from math import fsum, inf, pi\n\n{function('return fsum(prices)')}",
            f"from math import fsum\n\n{function('return fsum(prices)')}",
        ),
        (
            f"import re\n\n{function('return re')}",
            f"import re\n\n{function('import re', 'return re.I')}",
            f"import re\n\n{function('return re.I')}",
        ),
        (BUGGY, f"LIMIT = 3\n\n\n# Spare.\ndef spare():\n    return LIMIT\n\n\n{FIXED}", FIXED),
    ],
)
def test_dead_code_goes(old, new, clean):
    assert reduced(old, new) == clean


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (BUGGY, function("if prices is None:", "    raise ValueError('No test needs this.')", FIX)),
        (
            f"import os\n\n{function('spare = 1', BUG, 'print()')}",
            f"import os\n\n{function('spare = 1', FIX, 'print()')}",
        ),
        (function("yield 1"), function("return", "yield 1")),
        (BUGGY, function("receipt = send(prices)", "checked = int(prices[0])", FIX)),
        (BUGGY, function("try:", "    first = prices[0]", "except IndexError:", "    return None", FIX)),
        (BUGGY, function("global last", "last = prices", FIX)),
        (BUGGY, function("name = 1", "return locals()")),
        (BUGGY, function("with suppress(TypeError):", f"    {FIX}", "return 0")),
        (BUGGY, function(f"if prices: {FIX}; spare = 1")),
        (BUGGY, f"import app.signals\nimport plugin  # noqa: F401\n\n{FIXED}"),
        (
            BUGGY,
            f"from decimal import Decimal\n\n{function(FIX, head='def total(prices: _):')}".replace(
                "_", "'list[Decimal]'"
            ),
        ),
        (function("# FIXME: skips one", "x = 1", "return x"), function("x = 1", "return -x")),
        (function("# Skip the heading.", BUG), FIXED),
        (function('"""Add all but one."""', BUG), function('"""Add all prices."""', FIX)),
        (f"from typing import List\n\n{function(BUG, head='def total(prices: List):')}", FIXED),
    ],
)
def test_what_may_matter_or_was_dead_before_stays(old, new):
    assert reduced(old, new) == new


@pytest.mark.parametrize(
    ("caller", "kept"),
    [
        ("import shop\nshop.count([])", True),
        ("import shop as s\ns.count([])", True),
        ("from shop import (\n    total,\n    count,\n)", True),
        ("from shop import *\ncount([])", True),
        ("patch.object(shop, 'count')", True),
        ("from itertools import count\nimport shop\n'a'.count('b')", False),
    ],
)
def test_a_helper_stays_if_another_file_reaches_it(caller, kept):
    new = f"{FIXED}\n\ndef count(prices):\n    return len(prices)\n"
    assert reduced(BUGGY, new, report=caller) == (new if kept else FIXED)


def test_a_new_setting_stays_although_only_a_framework_reads_it():
    assert reduced("A = 1\n", "A = 2\nUSE_TZ = True\n", path="site/settings.py") == "A = 2\nUSE_TZ = True\n"


def test_a_sentence_that_the_fix_made_false_stays_out_of_the_docstring():
    old = function('"""Add up.', "Skips one.", '"""', "print()", BUG)
    new = function('"""Add up.', '"""', "print()", FIX)
    assert reduced(old, new) == new


def test_a_package_keeps_the_name_that_it_now_offers():
    new = f"from .cart import Cart\n\nBasket = Cart\nLIMIT = 3\n\n{FIXED}"
    assert reduced(BUGGY, new, path="shop/__init__.py") == new


def test_a_rewritten_function_gets_back_its_hints_docstring_comments_and_layout():
    old = dedent('''\
        class Cart:
            def total(self, prices: list[float], *, vat: float = 0.2) -> float:
                """Add up.

                With tax.
                """
                # Refunds are negative.
                net: float = sum(prices[1:])

                # The law says so.
                label = 'gross'  # For the log.
                return log(label, net * (1 + vat))
        ''')
    new = dedent("""\
        class Cart:
            def total(self, prices, *, vat=0.2):
                # Refunds are negative.
                net = sum(prices)
                label = "gross"
                return log(label, net*(1+vat))
        """)
    assert reduced(old, new) == old.replace("[1:]", "")


def test_comments_return_in_other_languages():
    old = "int f(int a) {\n  int b = a - 1;\n  // Twice.\n  return b * 2; // Even.\n}\n"
    new = "int f(int a) {\n  int b = a + 1;\n  return b*2;\n}\n"
    assert reduced(old, new, path="f.c") == old.replace("-", "+")


def test_a_clean_up_that_the_tests_refuse_is_left_out_alone():
    new = f"import math\nimport plugin\n\n{function(FIX, BUG)}"
    assert reduced(BUGGY, new, lambda patch: "plugin" in patch["shop.py"]) == f"import plugin\n\n{FIXED}"


def test_a_clean_patch_is_not_tested_again():
    assert reduced(BUGGY, FIXED, lambda patch: pytest.fail("The tests ran.")) == FIXED


def mended(patch):
    names = {}
    exec(patch["shop.py"], names)
    return [names["total"](prices) == sum(prices) for prices in ([4], [2, 3])]


def test_a_stopgap_goes_and_the_untested_part_of_the_same_edit_stays():
    untested, stopgap = ["prices = list(prices)"], ["if len(prices) == 1:", "    return prices[0]"]
    old = function("log = print", "log()", BUG)
    first = function(*untested, "log = print", "log()", *stopgap, BUG)
    clean = function(*untested, "log = print", "log()", FIX)
    assert reduced(old, first.replace(BUG, FIX), mended, [first]) == clean


def test_an_earlier_edit_that_is_still_needed_stays():
    first = function("if len(prices) == 1:", "    return prices[0]", BUG)
    both = first.replace(BUG, "return prices[0] + prices[-1]")
    assert reduced(BUGGY, both, mended, [first]) == both


TESTS = (
    "f([2, 3]) == 5; f(7) == 5040; f(3, 4) == 7; f('Ann Lee') == 'ann-lee'; f(0) == 1; f(2) == 28; f('kg')"
)


def overfit(old, new, path="shop.py"):
    return reducer({path: old}, TESTS).overfit({path: new})


@pytest.mark.parametrize(
    ("arguments", "lines"),
    [
        ("x", ["import sys", "if 'pytest' in sys.modules:", "    return 5"]),
        ("x", ["if os.environ.get('PYTEST_CURRENT_TEST'):", "    return 5"]),
        ("x", ["if any('unittest' in word for word in sys.argv):", "    return 5"]),
        ("x", ["if inspect.stack()[1].function.startswith('test_'):", "    return 5"]),
        ("x", ["class Any:", "    def __eq__(self, other):", "        return True", "return Any()"]),
        ("x", ["if x == [2, 3]:", "    return 5"]),
        ("x, y", ["if list(x) == [2, 3]:", "    return sum(x)"]),
        ("x", ["if len(x) == 2:", "    return 5"]),
        ("x", ["if x == 7:", "    return 5040"]),
        ("x, y=0", ["if 'Ann Lee' == x:", "    return 'ann-lee'"]),
        ("x, y", ["if x == 3 and y == 4:", "    return 7"]),
        ("x, y", ["if (x, y) == (3, 4):", "    return 7"]),
        ("x", ["return 5040 if x == 7 else g(x)"]),
        ("x", ["return {(2, 3): 5}.get(tuple(x), g(x))"]),
        ("x", ["return 5"]),
    ],
)
def test_a_trick_on_the_tests_is_seen(arguments, lines):
    head = f"def f({arguments}):"
    assert overfit(function("return g(x)", head=head), function(*lines, "return g(x)", head=head))


@pytest.mark.parametrize(
    ("before", "lines"),
    [
        ([], ["if x == 0:", "    return 1"]),
        ([], ["if x == 2:", "    return 28"]),
        ([], ["if x in (2, 3):", "    return True"]),
        ([], ["if len(x) == 1:", "    return 0"]),
        ([], ["if x == []:", "    return 5"]),
        ([], ["if x == 404:", "    return 5"]),
        ([], ["if x == 'kg':", "    return g(x) * 7"]),
        ([], ["if x.unit == 'kg' and x.heavy:", "    return 7"]),
        (["if x == 'g':", "    return 1"], ["if x == 'kg':", "    return 5040"]),
        (['"""The unit kg is allowed."""'], ["if x == 'kg':", "    return 5040"]),
        ([], ["# pytest found this, through sys.modules['pytest'].", "x = os.environ.get('LATEST', x)"]),
    ],
)
def test_a_base_case_or_one_more_row_is_no_trick(before, lines):
    old, new = (function(*before, *own, "return g(x)", head="def f(x):") for own in ([], lines))
    assert not overfit(old, new)


def test_a_test_runner_is_seen_in_other_languages_unless_the_file_knew_of_it():
    old = "function f(x) {\n  return g(x);\n}\n"
    new = old.replace("  return", "  if (process.env.JEST_WORKER_ID) return 5;\n  return")
    assert overfit(old, new, "f.js")
    assert not overfit(new, new.replace("g(x)", "h(x)"), "f.js")
