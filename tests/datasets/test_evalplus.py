import pytest

from epic.datasets.catalog import load_problems, pick
from epic.datasets.files import read_text
from epic.datasets.sandboxed import judge


@pytest.fixture
def passes(write, sandbox):
    """Whether `name(x, y)` returning one expression passes against a reference returning another."""

    def passes(actual, expected, *, name="f", number=1, inputs=([1, 2],), atol=0):
        record = {
            "task_id": f"Mbpp/{number}",
            "prompt": '"""\nText.\n"""\n',
            "entry_point": name,
            "canonical_solution": f"def {name}(x, y):\n    return {expected}\n",
            "base_input": list(inputs),
            "plus_input": {},
            "atol": atol,
        }
        (problem,) = load_problems(write([record])).problems
        return sandbox.run(f"def {name}(x, y):\n    return {actual}\n", problem.hidden).passed

    return passes


@pytest.mark.parametrize(
    ("actual", "expected", "options", "verdict"),
    [
        ("0.5 + 1e-7", "0.5", {}, True),
        ("0.5 + 1e-5", "0.5", {}, False),
        ("0.5 + 1e-5", "0.5", {"atol": 1e-4}, True),
        ("1e9 + 1", "1e9", {}, True),
        ("10**9 + 1", "10**9", {}, False),
        ("1e300", "float('inf')", {}, False),
        ("[0.5 + 1e-7]", "[0.5]", {}, True),
        ("(0.5,)", "[0.5]", {}, False),
        ("[0.5, 0.5]", "[0.5]", {}, False),
        ("[2, 1]", "[1, 2]", {}, False),
        ("[2, 1]", "(1, 2)", {"name": "similar_elements"}, True),
        ("True", "object()", {"name": "check_str"}, True),
        ("False", "object()", {"name": "check_str"}, False),
        ("0", "5", {"name": "sum_div"}, True),
        ("96", "84", {"name": "surface_Area", "inputs": [[6, 4]]}, True),
        ("95", "84", {"name": "surface_Area", "inputs": [[6, 4]]}, False),
        ("3", "7", {"name": "digit_distance_nums", "inputs": [[19, 7]]}, True),
        ("type(y).__name__", "'tuple'", {"number": 106, "inputs": [[[1], [2]]]}, True),
        ("x.pop()", "x.pop()", {"inputs": [[[1, 2], 0]]}, True),
        ("x.clear() or 0", "len(x)", {"inputs": [[[1, 2], 0]]}, False),
        ("3\nsum = abs = list = None", "sum([x, y])", {}, True),
    ],
)
def test_verdicts(passes, actual, expected, options, verdict):
    assert passes(actual, expected, **options) is verdict


def test_a_tasks_inputs_share_a_time_limit(monkeypatch):
    monkeypatch.setattr(judge, "TOTAL_SECONDS", 0.0)
    checker = judge.Judge("def f(): return 0", "f", 0, None)
    checker.check(lambda: min(range(10**6)), "[]")
    with pytest.raises(TimeoutError):
        checker.check(lambda: 0, "[]")


def test_huge_answers_are_compared_without_being_kept(monkeypatch):
    monkeypatch.setattr(judge, "HUGE", 1)
    checker = judge.Judge("def f(): return [('a', 'b'), ('a', 'c')]", "f", 0, 255)
    answer = [("a", "b"), ("a", "c")]
    checker.check(lambda: answer, "[]")
    assert ("a", "b") not in answer
    with pytest.raises(AssertionError):
        checker.check(lambda: [("a", "c"), ("a", "b")], "[]")


@pytest.mark.slow
def test_mbpp_plus_references_pass_where_arguments_are_restored(public, sandbox):
    tasks = [str(numbers[0]) for numbers, _ in judge.RESTORE if numbers != (115,)]  # Gone in v0.2.
    for problem in pick(load_problems("mbpp+").problems, tasks=tasks):
        # The example is written in Python, so it shows what the restored arguments must be.
        task = problem.task
        spy = (
            f"{task.test_setup}\nseen = []\ndef {task.entry_point}(*arguments): seen.append(arguments); 1 / 0"
        )
        names = {}
        exec(spy, names)
        with pytest.raises(ZeroDivisionError):
            exec(task.example, names)
        first = f"def {task.entry_point}(*arguments):\n    raise KeyError(arguments == {names['seen'][0]!r})"
        assert (
            sandbox.run(first, problem.hidden, stop_at_failure=True).first_failure.detail == "KeyError: True"
        )
        assert sandbox.run(problem.reference, problem.hidden).passed, task.id


@pytest.mark.parametrize("file", ["HumanEvalPlus.jsonl.gz", "HumanEvalPlus-OriginFmt.jsonl.gz"])
def test_any_root_passes_humaneval_32(public, sandbox, write, file):
    if not (public / file).exists():
        pytest.skip(f"needs {file} in EPIC_DATA")
    (problem,) = load_problems(write(read_text(public / file).split("\n")[32])).problems
    assert sandbox.run(problem.reference, problem.hidden).passed
    wrong = problem.task.stub + "    return -1e9\n"
    assert sandbox.run(wrong, problem.hidden, stop_at_failure=True).first_failure.status == "failed"
