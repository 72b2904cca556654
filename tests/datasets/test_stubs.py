import pytest

from epic.core.errors import InputError
from epic.core.task import Suite
from epic.datasets.catalog import load_problems

MODULE = '''\
"""A shop."""
import functools
RATE = "é"; print("never")
SQUARES = {}
for n in range(3):
    SQUARES[n] = n * n

@functools.cache
def price(n: int) -> int:
    """The price."""
    raise NotImplementedError("later")

def name(n): "The name."; ...

def undocumented():
    pass

def twice(n):
    return 2 * price(n)

HANDLERS = {"price": price}
FIRST = HANDLERS["price"]
TEN = twice(5)

class Cart:
    def total(self):
        """The total."""

def tax(n):
    return n + 1  # Flat.

input()
if __name__ == "__main__":
    print(price(1))
'''


def test_stubs_hold_the_module_without_its_actions(write, sandbox, caplog):
    dataset = load_problems(write(MODULE.replace("\n", "\r\n").encode("utf-8-sig"), "shop.py"))
    price, name, total = (problem.task for problem in dataset.problems)
    assert (dataset.name, dataset.module, dataset.problems[0].hidden) == ("shop.py", MODULE, None)
    assert price.stub.endswith(
        '# Flat.\n\n\n@functools.cache\ndef price(n: int) -> int:\n    """The price."""\n'
    )
    assert name.stub.endswith('def name(n):\n    "The name."\n')
    assert not any(word in price.stub for word in ("print", "input", "def name", "FIRST", "TEN"))
    suite = Suite("price", ("assert twice(2) == 10 and RATE == 'é' and Cart",))
    assert sandbox.run(price.stub + "    return tax(SQUARES[n])\n", suite).passed
    assert sandbox.run(name.stub + "    return RATE\n", Suite("name", ("assert name(1) == 'é'",))).passed
    assert total.id == "Cart.total" and "def price" not in total.stub
    assert "line 15: undocumented is skipped" in caplog.text


def test_a_constant_that_reaches_a_stub_through_helpers_is_left_out(write, sandbox):
    source = 'def a(): return b()\ndef b(): return f()\nX = a()\ndef f():\n    "F."\ndef g():\n    "G."\n'
    task = load_problems(write(source, "m.py")).problems[1].task
    assert sandbox.run(task.stub + "    return 1\n", Suite("g", ("assert g() == 1",))).passed


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('def f():\n    "Done."\n    return 1\n', "no stub to solve"),
        ('def f():\n    "A."\ndef f():\n    "B."\n', "line 3: f is already a stub at line 1"),
        ("x = 1\ndef f(:\n", "line 2: not valid Python"),
        ("x = " + "-" * 50_000 + "1", "nested too deeply"),
        ("x = " + "1 + " * 600 + '1\ndef f():\n    "A."\n', "nested too deeply"),
    ],
    ids=["finished", "twice", "syntax", "deep", "long"],
)
def test_bad_stub_files(write, source, message):
    with pytest.raises(InputError, match=message):
        load_problems(write(source, "m.py"))
