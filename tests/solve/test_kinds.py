"""Methods, stubs that need each other, fixtures, whole programs, BigCodeBench and missing packages."""

import json
import runpy

import pytest

from epic.core.errors import InputError
from epic.core.task import Suite, Task
from epic.datasets.catalog import load_problems
from epic.datasets.visible import read_tests
from epic.sandbox.functions import Sandbox
from epic.source.programs import read_program
from tests.endpoint import serve
from tests.solve.kit import rows, run_epic, solve

STACK = '''\
from abc import ABC, abstractmethod


class Sized(ABC):
    @abstractmethod
    def size(self):
        """Left to others."""


class Stack:
    """A stack.

    >>> s = Stack()
    >>> s.push(4)
    >>> s.top
    4
    """

    def __init__(self):
        self.items = []

    def push(self, item):
        """Add an item."""

    @property
    def top(self):
        """The last item."""
        raise NotImplementedError


class Loud(Stack):
    pass
'''
PUSH, TOP = (
    "def push(self, item):\n    self.items.append(item)\n",
    "def top(self):\n    return self.items[-1]\n",
)
WITH_HELPERS = """\
```python
from functools import wraps
from operator import itemgetter
LAST = itemgetter(-1)
class Stack:
    def __init__(self):
        self.items = []
    def _last(self):
        return LAST(self.items)
    def push(self, item):
        self.items += [item]
    @property
    def top(self):
        return self._last()
print(Stack().top)
```"""


@pytest.fixture(scope="module")
def sandbox():
    with Sandbox(1) as sandbox:
        yield sandbox


@pytest.fixture
def put(tmp_path):
    def put(name, content):
        text = content if isinstance(content, str) else "".join(json.dumps(row) + "\n" for row in content)
        (tmp_path / name).write_text(text)
        return str(tmp_path / name)

    return put


@pytest.mark.parametrize(
    "reply",
    [PUSH + TOP, "Here:\n```python\n" + f"\n{PUSH}{TOP}".replace("\n", "\n    ") + "\n```", WITH_HELPERS],
    ids=["alone", "indented", "in the class"],
)
def test_methods_are_written_into_their_class(put, run, reply):
    with serve(lambda _: reply) as server:
        solve(put("stack.py", STACK), run, server, method="retry")
    [task] = rows(run)
    assert (task["task_id"], task["verified"], task["calls"]) == ("Stack.push+Stack.top", True, 1)
    stack = runpy.run_path(run / "stack.py")["Loud"]()
    stack.push(7)
    assert stack.top == 7 and stack.push.__doc__ == "Add an item."


def test_a_lone_method_may_come_as_a_body_and_half_a_group_is_no_answer(put, sandbox):
    task = Task("t", 'class A(list):\n    def top(self):\n        """The last."""\n', "A.top")
    suite = Suite("A.top", ("assert A([1, 2]).top() == 2",))
    assert sandbox.run(read_program("        return self[-1]\n", task).program, suite).passed
    rigged = "def top(self):\n    from unittest.mock import ANY\n    return ANY"
    assert not sandbox.run(read_program(rigged, task).program, suite).passed
    assert not read_program(PUSH, load_problems(put("stack.py", STACK)).problems[0].task).found


def test_stubs_that_need_each_other_are_one_task(put, run):
    stubs = """\
def encode(n):
    "Store n, and give its key."
def is_odd(n):
    "The opposite of is_even."
def decode(key):
    "The number with this key, as we encode it."
def is_even(n):
    "Whether n is even."
def alone(n):
    "Not to decode: n itself."
"""
    tests = "from mine import *\nassert decode(encode(5)) == 5\nassert is_odd(3)\nassert alone(1) == 1\n"
    reply = """\
KEPT = []
def encode(n):
    KEPT.append(n)
    return len(KEPT) - 1
def decode(key): return KEPT[key]
def is_odd(n): return not is_even(n)
def is_even(n): return n == 0 or is_odd(n - 1)
def alone(n): return n
"""
    with serve(lambda _: reply) as server:
        solve(put("mine.py", stubs), run, server, tests=put("test_mine.py", tests), method="direct")
    verified = {task["task_id"]: task["verified"] for task in rows(run)}
    assert verified == {"encode+decode": True, "is_odd+is_even": True, "alone": True}
    module = runpy.run_path(run / "mine.py")
    assert module["decode"](module["encode"](9)) == 9 and module["is_even"](4)


@pytest.mark.slow
def test_fixtures_and_parameters_run_under_pytest(put, sandbox):
    put(
        "conftest.py",
        "import pytest\n@pytest.fixture(name='text', params=['a', 'ab'])\ndef t(request): "
        "return request.param",
    )
    tests = """\
import os, pytest
from mine import size

@pytest.fixture(autouse=True)
def marked(monkeypatch):
    monkeypatch.setenv("MARK", "1")

@pytest.fixture
def file(tmp_path, text):
    (tmp_path / "f").write_text(text)
    yield tmp_path / "f"

@pytest.mark.parametrize("times", [1, 2])
def test_size(file, text, times):
    assert size(file) * times == len(text * times) and os.environ["MARK"]

class TestMissing:
    def test_raises(self, tmp_path):
        with pytest.raises(OSError):
            size(tmp_path / "none")
"""
    suite = read_tests(put("test_mine.py", tests), [Task("size", 'def size(path):\n    "S."\n', "size")])[
        "size"
    ]
    assert sandbox.run("def size(path): return len(path.read_text())", suite).passed
    first, second = sandbox.run("def size(path): return 1", suite).outcomes
    assert (first.status, second.status) == ("failed", "failed") and "returned 1" in first.detail


@pytest.mark.parametrize(
    "record",
    [
        {
            "task_id": 1,
            "prompt": "Add.",
            "examples": [{"input": "1 2", "output": "3"}],
            "tests": [{"input": "5 5", "output": 10}],
        },
        {
            "name": "1",
            "description": 'Add "a\\b"',
            "public_tests": {"input": ["1 2\n"], "output": ["3\n"]},
            "private_tests": {"input": ["5 5"], "output": ["10"]},
        },
    ],
    ids=["own", "CodeContests"],
)
def test_programs_are_judged_by_their_output(put, run, record):
    right = "import sys\ndef main():\n    print(sum(map(int, sys.stdin.read().split())), '')\n"
    right += "if __name__ == '__main__':\n    main()"
    replies = iter(["```python\nprint(input())\n```", f"So:\n```python\n{right}\n```\nOutput:\n```\n3\n```"])
    with serve(lambda _: next(replies)) as server:
        solve(put("tasks.jsonl", [record]), run, server, method="retry")
    [task] = rows(run)
    assert (task["solved"], task["verified"], task["calls"]) == (True, True, 2)
    assert "1 2" in str(server.requests) and "5 5" not in str(server.requests)


@pytest.mark.slow
def test_bigcodebench_is_graded_as_it_is_and_a_missing_package_is_no_failure(put):
    stub = 'import shutil, sqlite3\ndef task_func(tree):\n    """Copy the tree."""\n'
    test = """\
import os, unittest
from unittest.mock import MagicMock, patch
class TestCases(unittest.TestCase):
    def test_copy(self):
        os.makedirs("a/b")
        sqlite3.connect("a/b/db").execute("create table t (x)")
        os.utime("a/b/db", (5, 5))
        with patch("os.getcwd", return_value="elsewhere"):
            task_func("a")
        self.assertEqual(os.stat("a2/b/db").st_mtime, 5)
    @patch(__name__ + ".shutil")
    def test_mocked(self, mock):
        self.assertIsInstance(task_func("a"), MagicMock)
"""
    tasks = [
        {"task_id": "B/0", "complete_prompt": stub, "test": test, "entry_point": "task_func"},
        {"task_id": "B/1", "complete_prompt": stub, "test": "import no_such_package\n" + test},
    ]
    right = stub + "    return shutil.copytree(tree, tree + '2')\n"
    codes = [("B/0", right), ("B/1", right), ("B/0", stub + "    return 1\n")]
    samples = put("samples.jsonl", [{"task_id": task, "solution": code} for task, code in codes])
    done = run_epic("grade", samples, "--problems", put("b.jsonl", tasks), "--json")
    summary = json.loads(done.stdout)
    assert (summary["pass@1"], summary["tasks_skipped"]) == (0.5, 1)
    assert "no_such_package (B/1)" in done.stderr


@pytest.mark.parametrize(
    "lacking", ["import gone\nassert f(1) == gone.ONE", "from lost import ONE\nassert f(ONE)"]
)
def test_a_task_that_lacks_a_package_is_named_and_costs_nothing(put, run, caplog, lacking):
    stub, package = 'def f(x):\n    """X."""\n', lacking.split()[1]
    tasks = [
        {"task_id": n, "prompt": stub, "test": test} for n, test in enumerate(["assert f(1) == 1", lacking])
    ]
    with serve(lambda _: "def f(x): return x") as server:
        solve(put("tasks.jsonl", tasks), run, server, method="direct")
        with pytest.raises(InputError, match="No task can run"):
            solve(put("tasks.jsonl", tasks[1:]), run / "other", server)
    summary = json.loads((run / "summary.json").read_text())
    assert (len(server.requests), summary["pass_at_1"], summary["skipped"]) == (
        1,
        1,
        {"1": [package]},
    )
    assert f"{package} (1)" in caplog.text
