import pytest

from epic.core.errors import InputError
from epic.core.task import Task
from epic.source.extract import extract
from epic.source.stubs import complete_module

TWO = 'def f(n):\n    """F."""\n\n\ndef g(n):\n    """G."""\n'


def load(module, **solutions):
    names = {}
    exec(complete_module(module, solutions), names)
    return names


def test_the_users_text_is_kept():
    module = (
        '"""Mine."""\nimport functools\n\n\n# About f.\n@functools.cache\ndef f(n: int) -> int:  # note\n'
        '  """My words."""\n  # A hint.\n  raise NotImplementedError\n\n\nprint = print  # the end\n'
    )
    solution = (
        "import functools, math\n\ndef h(n):\n    return math.isqrt(n)\n\n"
        '@functools.cache\ndef f(n):\n    """Reworded."""\n    # Why.\n    return h(n)\n'
    )
    assert complete_module(module, {"f": solution}) == (
        '"""Mine."""\nimport functools\nimport math\n\n\ndef h(n):\n    return math.isqrt(n)\n\n\n'
        "# About f.\n@functools.cache\ndef f(n: int) -> int:  # note\n"
        '  """My words."""\n  # A hint.\n  # Why.\n  return h(n)\n\n\nprint = print  # the end\n'
    )


@pytest.mark.parametrize(
    "stub",
    ["def f(n): ...", 'def f(n): "Doc."  # why', "def f(n):\n\tpass", 'def f(n):\r\n    "Doc."; pass\r\n'],
)
@pytest.mark.parametrize(
    "solution",
    [
        "    return n * 2",
        "def f(m, k=2): return m * k",
        "f = lambda n: n * 2",
        "def d(g):\n    return lambda n: 2 * g(n)\n@d\ndef f(n):\n    return n",
        "def f(n):\n    return f.k * n\nf.k = 2",
        "def f(n):\n    return len('''\n    ''') * n - 9",
        "def f(n):\n    return 0\ndef f(n):\n    return n * 2",
    ],
)
def test_any_stub_takes_any_solution(stub, solution):
    assert load(stub, f=solution)["f"](3) == 6


@pytest.mark.parametrize(
    "template",
    [
        "def h():\n    return VALUE\ndef NAME(n):\n    return h()",
        "K = VALUE\ndef h():\n    return K\ndef NAME(n):\n    return h()",
        "K = VALUE\ndef NAME(n):\n    return int(f'''\n{K}''') + len(f'{K=}') - 3",
        "memo = {}\ndef NAME(n):\n    return memo.setdefault(n, VALUE)",
        "def h(x, seen=[]):\n    seen.append(x)\n    return seen[0]\ndef NAME(n):\n    return h(VALUE)",
        "K = 0\ndef NAME(n):\n    global K\n    K += VALUE\n    return K",
        "class A:\n    A = VALUE\ndef NAME(n):\n    return (lambda A: A)(A=A.A)",
        "def NAME(n):\n    return K[0]\nK = []\nfor i in [VALUE]:\n    K.append(i)",
    ],
)
def test_solutions_with_the_same_names_stay_apart(template):
    first, second = (template.replace("NAME", n).replace("VALUE", v) for n, v in ("f1", "g2"))
    names = load(TWO, f=first, g=second)
    assert (names["f"](0), names["g"](0)) == (1, 2)


def test_the_users_names_and_builtins_keep_their_meaning():
    module = "from cmath import sqrt\n" + TWO + "def mine():\n    return sqrt(-1), pow(2, 2, 3), max(1, 2)\n"
    solution = (
        "from math import *\ndef max(a):\n    return a\ndef g(n):\n    return 1\n"
        "def f(n):\n    return repr(max(sqrt(pow(n, 2))) * g(n))"
    )
    names = load(module, f=solution, g="    return max(n, 7)")
    assert (names["f"](3), names["g"](3), names["mine"]()) == ("3.0", 7, (1j, 1, 2))


def test_what_is_the_same_is_added_once():
    common = "import math\ndef h(n):\n    return math.isqrt(n) + mine()\ndef mine():\n    return 1\n"
    solutions = {name: f"{common}def {name}(n):\n    return h(n)" for name in "fg"}
    completed = complete_module('def mine():\n    """Doc."""\n    return 1\n' + TWO, solutions)
    assert [completed.count(text) for text in ("import math", "isqrt", "return 1")] == [1, 1, 1]


def test_a_table_waits_for_the_constant_it_needs():
    names = load(TWO + "LIMIT = 4\n", f="T = list(range(LIMIT))\ndef f(n):\n    return T[n]")
    assert names["f"](3) == 3


def test_line_ends_are_kept():
    completed = complete_module(TWO.replace("\n", "\r\n"), {"f": "    return 1"})
    assert completed.count("\n") == completed.count("\r\n") == TWO.count("\n") + 1


def test_an_unsolved_stub_stays():
    assert complete_module(TWO, {"f": extract("Sorry.", Task("f", TWO, "f")).completion}) == TWO


def test_a_missing_stub_is_bad_input():
    with pytest.raises(InputError, match="`h`"):
        complete_module(TWO, {"h": "    return 1"})
