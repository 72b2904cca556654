import pytest

from epic import InputError
from epic.core.bug import Bug
from epic.core.task import Suite
from epic.datasets.bugs.catalog import load_bugs
from epic.datasets.bugs.solved import SolvedBug
from epic.sandbox.functions import Sandbox
from tests.repair.kit import write_bugs

PROGRAM = '# A note.\ndef f(x):\n    x += 1  # Why.\n    x += 2\n    return x\n\n"""About f."""\n'


@pytest.mark.parametrize(
    ("body", "location"),
    [
        ("x += 1; x += 3; return x", (4, 4)),
        ("x += 0; x += 2; return -x", (3, 5)),
        ("x+=1; x += 2; x += 3; return x", (5, 4)),
        ("x += 1; return x", (4, 4)),
    ],
)
def test_the_location_is_where_the_code_differs(body, location):
    corrected = "\ndef f(x):\n" + "".join(f"    {line}\n" for line in body.split("; "))
    solved = SolvedBug.of(Bug("f", "f.py", PROGRAM, Suite("f", ()), ()), corrected, "here")
    assert solved.bug.function == "f"
    assert solved.bug.location == location
    spliced, true = {}, {}
    exec(solved.fix, spliced)
    exec(corrected, true)
    assert spliced["f"](10) == true["f"](10)


def write_checkout(root):
    files = {
        "python_programs/half.py": 'def half(n):\n    return n * 2\n"""Halves."""\n',
        "correct_python_programs/half.py": "\ndef half(n):\n    return n // 2\n",
        "json_testcases/half.json": "[[0], 0]\n[[4], 2]\n[[999], -1]\n",
        "python_testcases/test_half.py": "def test(input_data):\n    if input_data == [999]: skip()\n",
        "python_programs/tail.py": "def tail(node):\n    return node\n",
        "correct_python_programs/tail.py": "def tail(node):\n    return node.successor\n",
        "python_testcases/node.py": "class Node:\n    successor = None\n",
        "python_testcases/test_tail.py": "from node import Node\na, b = Node(), Node()\n"
        "def test1():\n    a.successor = b\n    assert tail(b) is None\n"
        "def test2():\n    assert tail(a) is b\n",
    }
    for name, text in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    return str(root)


def test_a_quixbugs_checkout_keeps_its_skips_and_shared_graphs(tmp_path):
    half, tail = load_bugs(write_checkout(tmp_path)).bugs
    assert half.bug.assertions == ("assert half(0) == 0", "assert half(4) == 2")
    assert tail.bug.assertions[0] == "assert tail(b) is None"
    with Sandbox(1) as sandbox:
        for solved in (half, tail):
            assert not sandbox.run(solved.bug.program, solved.bug.suite).passed
            assert sandbox.run(solved.fix, solved.bug.suite).passed


@pytest.mark.slow
def test_humanevalfix_by_name(public_data, monkeypatch):
    monkeypatch.setenv("EPIC_DATA", str(public_data))
    bugs = load_bugs("HumanEvalFix").bugs
    assert len(bugs) == 164
    with Sandbox(1) as sandbox:
        for solved in bugs[::16]:
            assert not sandbox.run(solved.bug.program, solved.bug.suite, stop_at_failure=True).passed
            assert sandbox.run(solved.fix, solved.bug.suite).passed


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text * 2, 'two bugs with the id "add/1"'),
        (lambda text: "", "holds no"),
        (lambda text: text.replace("buggy_solution", "bug"), 'line 1: "buggy_solution" is missing'),
        (lambda text: text.replace("x - 1", "x + 1"), "line 1: the buggy program and its fix are the same"),
        (lambda text: text.replace("def check", "def verify"), "no check function"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, change, message):
    path = write_bugs(tmp_path)
    path.write_text(change(path.read_text()))
    with pytest.raises(InputError, match=message):
        load_bugs(str(path))


def test_an_unknown_name_lists_the_benchmarks():
    with pytest.raises(InputError, match="humanevalfix and quixbugs"):
        load_bugs("defects4j")
