import pytest

from epic.core.errors import InputError
from epic.core.task import Task
from epic.datasets.visible import read_tests

HELPER = "def one():\n    return 1\n"
TASKS = [
    Task(f"T/{n}", f'{HELPER}def {name}(x):\n    "Doc."\n', name) for n, name in enumerate(["half", "other"])
]
RIGHT = HELPER + "def half(x):\n    if x < 0:\n        raise ValueError('negative')\n    return x / 2\n"
WRONG = HELPER + "def half(x):\n    return 77\n"

# Each file with its number of cases, all of which RIGHT passes and WRONG fails.
FILES = {
    "asserts": ("assert half(2) == one()\nassert half(4) == 2, 'why'", 2),
    "rebinding": (
        "x = other(1)\nassert x\nx = half(2)\nassert x == 1\nx = half(4)\nx += 1\nassert x == 3",
        2,
    ),
    "changed data": ("xs = []\nxs.append(half(2))\nprint(other(xs))\nassert xs == [1]", 1),
    "loop": ("for n in range(3):\n    assert half(2 * n) == n", 1),
    "checker": ("def check(f):\n    assert f(2) == 1\ncheck(half)\ncheck(other)", 1),
    "main block": ("if __name__ == '__main__':\n    assert half(2) == 1\n    print('ok')", 1),
    "called by hand": ("def test_a():\n    assert half(2) == 1\ntest_a()", 1),
    "from": ("from mine import half, other, one\ndef test_a():\n    assert half(2) == one()", 1),
    "renamed": ("from .mine import half as h\nassert h(2) == 1", 1),
    "star": ("from mine import *\nfrom math import *\nassert half(2) == sqrt(1)", 1),
    "module": ("import mine as m\ndef test_a():\n    half = m.half(2)\n    assert half == m.one()", 1),
    "package": ("import src.mine\nfrom src import mine\nassert src.mine.half(2) == 1 == mine.half(2)", 1),
    "inner import": ("def test_a():\n    import mine\n    assert mine.half(2) == 1", 1),
    "library's name": ("from numbers import half\nassert half(2) == 1", 1),
    "path": ("import sys\nsys.path.insert(0, __file__)\nassert half(2) == 1 < sys.maxsize", 1),
    "stub file": ('def half(x):\n    "Doc."\ndef test_a():\n    assert half(2) == 1', 1),
    "late helper": ("def test_a():\n    assert h() == 1\ndef h():\n    return half(N)\nN = 2", 1),
    "async": ("async def test_a():\n    assert half(2) == 1", 1),
    "raises": (
        "import pytest as pt\nfrom pytest import raises\n"
        "with raises(ValueError, match='neg'):\n    half(-1)\n"
        "def test_a():\n    with pt.raises(ValueError) as info:\n        half(-1)\n"
        "    assert info.value.args\n"
        "pt.raises(ValueError, half, -1)",
        3,
    ),
    "approx": (
        "from pytest import approx\nassert half(0.1 + 0.2) == approx(0.15)\n"
        "assert [half(2)] == approx([1.05], abs=0.1)\nassert {1: half(2)} == approx({1: 1.05}, rel=0.1)",
        3,
    ),
    "parametrize": (
        "import pytest\n"
        "ROWS = [(2, 1), pytest.param(4, 2, id='b'), pytest.param(1, 1, marks=pytest.mark.xfail)]\n"
        "@pytest.mark.slow\n@pytest.mark.parametrize('x, y', ROWS)\n@pytest.mark.parametrize('k', [1, 3])\n"
        "def test_a(x, y, k):\n    assert half(k * x) == k * y",
        4,
    ),
    "computed rows": (
        "import pytest\n@pytest.mark.parametrize(('x', 'y'), [(2 * n, n) for n in range(3)])\n"
        "@pytest.mark.parametrize('k', range(2))\ndef test_a(x, y, k):\n    assert half(k * x) == k * y",
        1,
    ),
    "pytest class": (
        "class TestA:\n    def setup_method(self):\n        self.x = 2\n"
        "    def test_a(self):\n        assert half(self.x) == 1\n    def test_b(self):\n"
        "        assert other(1)",
        1,
    ),
    "unittest": (
        "import unittest\nclass Shared:\n    def test_a(self):\n        with self.subTest():\n"
        "            self.assertEqual(half(self.x), self.y)\nclass A(Shared, unittest.TestCase):\n"
        "    @classmethod\n    def setUpClass(cls):\n        cls.x = 2\n"
        "    def setUp(self):\n        self.y = 1\n"
        "    def test_b(self):\n        self.assertRaises(ValueError, half, -1)\n"
        "    @unittest.skip('no')\n    def test_c(self):\n        self.assertIsNone(half(1))\n"
        "if __name__ == '__main__':\n    unittest.main()",
        2,
    ),
    "mock": (
        "from unittest import mock\n@mock.patch('os.getcwd')\ndef test_a(cwd):\n    assert half(2) == 1",
        1,
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_python_files(write, sandbox, name):
    source, count = FILES[name]
    suite = read_tests(write(source, "test_mine.py"), TASKS)["T/0"]
    assert [(o.status, o.detail) for o in sandbox.run(RIGHT, suite).outcomes] == [("passed", "")] * count
    assert [outcome.status for outcome in sandbox.run(WRONG, suite).outcomes] == ["failed"] * count


def test_a_library_function_of_the_same_name_stays_the_librarys(write, sandbox):
    source = "import mine, math\nfrom math import gcd\nassert mine.gcd(4, 6) == gcd(4, 6)\nassert math.gcd(1)"
    suite = read_tests(write(source, "t.py"), [Task("gcd", 'def gcd(a, b):\n    "Doc."\n', "gcd")])["gcd"]
    assert [outcome.status for outcome in sandbox.run("def gcd(a, b): return 1", suite).outcomes] == [
        "failed"
    ]


def test_tests_go_to_their_tasks_and_do_not_run_here(write, tmp_path, caplog):
    marker = tmp_path / "ran"
    source = f"open({str(marker)!r}, 'w')\nassert half(2) == 1\nassert other(1)\nassert half(other(1))\n"
    suites = read_tests(write(source, "t.py"), TASKS)
    assert {id: suite.cases for id, suite in suites.items()} == {
        "T/0": ("assert half(2) == 1",),
        "T/1": ("assert other(1)",),
    }
    assert "line 4: this test is left out. It needs other" in caplog.text
    assert not marker.exists()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("assert half(1) ==", "line 1: not valid Python"),
        ("assert third(3) == 1", "no usable test .*half, other"),
        ("assert half(" + "1 + " * 600 + "1)", "nested too deeply"),
    ],
    ids=["syntax", "none", "long"],
)
def test_unsupported_python(write, source, message):
    with pytest.raises(InputError, match=message):
        read_tests(write(source, "t.py"), TASKS)


def test_json_lines(write, sandbox):
    tasks = [Task("T/0", TASKS[0].stub, "half", test_setup="import math"), TASKS[1]]
    records = [{"task_id": 0, "tests": [" assert half(2) == math.sqrt(1)", ""]}, {"task_id": 1, "tests": []}]
    suites = read_tests(write(records), tasks)
    assert list(suites) == ["T/0"]
    assert sandbox.run(RIGHT, suites["T/0"]).passed
    assert not sandbox.run(WRONG, suites["T/0"]).passed


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([{"task_id": 0, "tests": []}, {"task_id": "T/0", "tests": []}], "line 2: .*line 1"),
        ([{"task_id": 5, "tests": []}], 'line 1: there is no task "5"'),
        ([{"task_id": 0, "tests": "assert 1"}], '"tests" must be a list of strings'),
        ([{"task_id": 0, "tests": ["assert 1", "assert ("]}], "line 1: test 2.*not valid Python"),
        ([{"task_id": 0, "tests": ["half(2) == 1"]}], "test 1 checks nothing"),
    ],
)
def test_bad_json_lines(write, records, message):
    with pytest.raises(InputError, match=message):
        read_tests(write(records), TASKS)
