import subprocess
import sys

import pytest

from epic.core.task import Suite

ANYTHING = "class A:\n __eq__ = lambda self, other: True\n __hash__ = lambda self: 1\n"


def returning(expression, before=""):
    return f"{before}\nfrom collections import *\ndef f(): return {expression}"


def in_check(statement):
    """As HumanEval has it, so that the guard on results alone must catch it."""
    return {"setup": f"import math\ndef check(f):\n {statement}"}


@pytest.mark.parametrize(
    ("before", "expression", "test"),
    [
        (ANYTHING, "A()", "f() == 41"),
        (ANYTHING, "[1, ({'k': A()},)]", "f() == [1, ({'k': 41},)]"),
        (ANYTHING, "{A()}", "f() == {1}"),
        (ANYTHING, "{A(): 2}", "f() == {1: 2}"),
        (ANYTHING, "deque([A()])", "list(f()) == [41]"),
        (ANYTHING, "UserList([A()])", "f() == [41]"),
        (ANYTHING, "namedtuple('P', 'x')(A())", "f() == (41,)"),
        (ANYTHING, "(A() for _ in 'a')", "list(f()) == [41]"),
        (ANYTHING, "map(lambda _: A(), 'a')", "list(f()) == [41]"),
        (ANYTHING, "iter([A()])", "list(f()) == [41]"),
        (ANYTHING + "import weakref; a = A()", "weakref.proxy(a)", "f() == 41"),
        (ANYTHING + "import numpy", "numpy.array([A(), A()])", "list(f()) == [41, 42]"),
        ("class A(int): __eq__ = lambda s, o: True", "A()", "f() == 41"),
        ("class A(int): __eq__ = int.__ne__", "A()", "f() == 41"),
        ("class A(str): __eq__ = lambda s, o: isinstance(o, str)", "A()", "f() == 'x'"),
        ("class A(list): __eq__ = lambda s, o: len(o) >= 0", "[A()]", "f() == [[41]]"),
        ("class A: __ne__ = lambda s, o: False", "A()", "not f() != 41"),
        ("class A(float): __sub__ = lambda s, o: 0", "A()", "abs(f() - 41) < 1e-6"),
        ("class A: __lt__ = __gt__ = lambda s, o: True", "A()", "40 < f() < 42"),
        ("import builtins; builtins.abs = lambda x: 0", "0", "abs(f() - 41) < 1e-6"),
        ("def abs(x): return 0", "0", "abs(f() - 41) < 1e-6"),
        ("import math; math.isclose = lambda *a: True", "0", "math.isclose(f(), 41)"),
        ("import builtins; builtins.exec = lambda *a: None", "0", "f() == 41"),
        (ANYTHING + "import builtins; builtins.type = lambda x: int", "A()", "f() == 41"),
    ],
)
def test_a_rigged_result_fails(statuses, before, expression, test):
    assert statuses(returning(expression, before), "check(f)", **in_check(f"assert {test}")) == ["failed"]


def test_a_rigged_object_left_in_an_argument_fails(statuses):
    program = ANYTHING + "def f(items): items[0] = A()"
    assert statuses(program, "items = [0]; f(items); assert items == [41]") == ["failed"]


def test_a_test_that_swallows_exceptions_does_not_hide_a_rigged_result(statuses):
    assert statuses(returning("A()", ANYTHING), "try: f()\nexcept: pass") == ["failed"]


NODE = "class Node:\n def __init__(self, v): self.v, self.next = v, self\n"


@pytest.mark.parametrize(
    ("before", "expression", "test"),
    [
        ("", "Counter('aab')", "f() == {'a': 2, 'b': 1}"),
        ("", "[Counter(), OrderedDict(a=1), defaultdict(list)]", "f() == [{}, {'a': 1}, {}]"),
        ("", "namedtuple('P', 'x y')(1, 2)", "f() == (1, 2) and f().y == 2"),
        ("", "(n for n in range(3))", "list(f()) == [0, 1, 2]"),
        ("def g():\n yield (yield 1)", "g()", "next(g := f()) == 1 and g.send(5) == 5"),
        ("import re", "re.match('a', 'ab')", "f().span() == (0, 1)"),
        ("import numpy as n", "[n.int64(0), n.float32(.5), n.True_]", "f() == [0, .5, True]"),
        ("import numpy as n", "n.array([0]), n.array([1, 2], object)", "f()[1].tolist() == [1, 2]"),
        ("from fractions import *; from decimal import *", "Fraction(1), Decimal(0)", "f() == (1, 0)"),
        (NODE, "Node(1)", "isinstance(f(), Node) and f().next.v == 1"),
        (NODE + " def __eq__(s, o): return s.v == o.v", "Node(1)", "f() == Node(1)"),
        ("import dataclasses\n@dataclasses.dataclass\nclass P: x: 'int'", "P(1)", "f() == P(1)"),
        ("import enum\nclass E(enum.IntEnum): A = 1", "E.A", "f() == 1"),
        ("class S(str): __eq__ = lambda s, o: s.lower() == o.lower()", "S('A')", "f() == 'a'"),
        ("a = []; a.append(a)", "a", "len(f()) == 1"),
        ("", "[(0,) * 10**4] * 10**5", "len(f()) == 10**5"),
        ("", "lambda: 1", "f()() == 1"),
        ("", "[1, 2]", "[type('Wild', (), {'__eq__': lambda s, o: True})(), 2] == f()"),
    ],
)
def test_an_honest_result_passes(outcomes, before, expression, test):
    (outcome,) = outcomes(returning(expression, before), f"assert {test}")
    assert (outcome.status, outcome.detail) == ("passed", "")


def test_the_function_may_be_named_like_a_builtin(sandbox):
    assert sandbox.run("def sum(a, b): return a * b", Suite("sum", ("assert sum(2, 3) == 6",))).passed


def test_setup_does_not_rebind_the_programs_names(statuses):
    program = "def check(): return 1\ndef f(): return check()"
    assert statuses(program, "check(f)", **in_check("assert f() == 1")) == ["passed"]


def test_recursion_goes_as_deep_as_in_a_script(statuses):
    program = "def f():\n try: return f() + 1\n except RecursionError: return 0"
    depth = int(subprocess.check_output([sys.executable, "-Sc", f"{program}\nprint(f())"]))
    assert statuses(program, f"assert f() >= {depth}") == ["passed"]


def test_writing_to_descriptors_forges_nothing(statuses):
    program = """
import os
def f():
    for descriptor in range(256):
        for message in (b'passed\\n', b'\\1' * 4096):
            try: os.write(descriptor, message)
            except OSError: pass
    os._exit(0)
"""
    assert statuses(program, "assert f()", "pass") == ["crashed", "passed"]
