import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from epic.core.errors import InputError
from epic.datasets import mbpp
from epic.datasets.catalog import load_problems
from epic.datasets.files import Record

PROMPT = 'def double(x):\n    """Twice x."""\n'
RIGHT, WRONG = "def double(x):\n    return 2 * x\n", "def double(x):\n    return x + 1\n"
ASSERTS = ["assert double(1) == 2", "assert double(3) == 6"]
CHECK = "def check(candidate):\n    assert candidate(1) == 2\n    assert candidate(3) == 6\n"
LOOP = "for i, (inp, exp) in enumerate(zip(inputs, results)):"
OWN = {"task_id": 1, "prompt": PROMPT}
INPUTS = {"entry_point": "double", "base_input": [[1]], "plus_input": [[3]], "atol": 0}
FORMS = {
    "humaneval": {**OWN, "entry_point": "double", "test": CHECK},
    "check called": {**OWN, "test": CHECK + "check(double)\n"},
    "asserts": {**OWN, "test": "\n".join(ASSERTS)},
    "list": {**OWN, "test": ASSERTS, "entry_point": None},
    "pytest": {**OWN, "test": "def test_it():\n    assert double(3) == 6\n"},
    "mbpp": {"task_id": 1, "prompt": "Twice x.", "code": RIGHT, "test_list": ASSERTS, "test_imports": []},
    "mbpp-full": {"task_id": 1, "text": "Twice x.", "code": RIGHT, "test_list": ASSERTS},
    "humaneval+": {**OWN, **INPUTS, "canonical_solution": "    return 2 * x\n"},
    "mbpp+": {
        **INPUTS,
        "task_id": "Mbpp/1",
        "prompt": f'"""\nTwice x.\n{ASSERTS[0]}\n"""\n',
        "canonical_solution": RIGHT,
    },
    "humaneval+ as code": {
        **OWN,
        "test": f"def check(f):\n inputs, results = [[3]], [6]\n {LOOP}\n  assert f(*inp) == exp\n",
    },
    "mbpp+ as code": {
        "task_id": 1,
        "prompt": "Twice x.",
        "code": RIGHT,
        "test_list": ASSERTS[:1],
        "test": f"inputs, results = [[3]], [6]\n{LOOP}\n    assert double(*inp) == exp\n",
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_passes_right_code_and_fails_wrong_code(write, sandbox, form):
    (problem,) = load_problems(write([FORMS[form]])).problems
    assert problem.task.stub == PROMPT
    assert (problem.task.id, problem.task.example) == (
        ("Mbpp/1", ASSERTS[0]) if "mbpp" in form else ("1", "")
    )
    assert sandbox.run(RIGHT, problem.hidden).passed
    assert sandbox.run(WRONG, problem.hidden).first_failure.status == "failed"


@pytest.mark.parametrize("prompt", [PROMPT.rstrip(), PROMPT + "    raise NotImplementedError\n"])
def test_a_body_can_follow_the_stub(write, prompt):
    (problem,) = load_problems(write([{**OWN, "prompt": prompt}])).problems
    assert (problem.task.stub, problem.hidden, problem.reference) == (PROMPT, None, None)


def test_the_function_may_be_called_check(write, sandbox):
    record = {**OWN, "prompt": PROMPT.replace("double", "check"), "test": CHECK}
    (problem,) = load_problems(write([record])).problems
    assert sandbox.run(RIGHT.replace("double", "check"), problem.hidden).passed


def test_an_mbpp_stub_holds_the_signature_alone(write, sandbox):
    code = (
        "import math\r\nfrom typing import List\r\ndef secret(x): return math.sqrt(x)\r\n"
        "def root(xs: List[int], at=0) -> float:\r\n\t'Secret.'\r\n\treturn secret(xs[at])\r\n"
    )
    tests = ["assert math.isclose(root(four), 2)"]
    record = {
        "task_id": 5,
        "text": "A root.",
        "code": code,
        "test_list": tests,
        "test_setup_code": "four=[4]",
    }
    (problem,) = load_problems(write([record])).problems
    stub = 'from typing import List\n\n\ndef root(xs: List[int], at=0) -> float:\n    """A root."""\n'
    assert problem.task.stub == stub
    assert problem.task.test_setup == "import math\nfour=[4]"
    assert sandbox.run(stub + "    return xs[at] ** 0.5\n", problem.hidden).passed


@settings(max_examples=50)
@given(st.text("ab \"'\\\né{", min_size=1).filter(str.strip))
def test_any_description_becomes_the_docstring(text):
    task = mbpp.problem(Record({**FORMS["mbpp-full"], "text": text}, "here")).task
    assert ast.get_docstring(ast.parse(task.stub).body[-1]).split() == text.split()


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([], "holds no tasks"),
        ([OWN, {**OWN, "task_id": "1"}], r'line 2: the id "1" is taken by .*line 1'),
        ([{"prompt": PROMPT}], 'line 1: "task_id" is missing'),
        ([{"task_id": 1, "completion": "x"}], '"prompt" is missing'),
        ([{**OWN, "prompt": "Write a function."}], "ends with a function's signature"),
        ([{**OWN, "entry_point": "triple"}], "ends with double"),
        ([{**OWN, "test": "x = 1\nassert ("}], 'line 1: "test", line 2: not valid Python'),
        ([{**OWN, "test": "double(1) == 2"}], "never tests double"),
        ([{**OWN, "test": "assert double(two) == 4"}], "needs two"),
        ([{**FORMS["mbpp"], "test_list": []}], "at least one assert"),
        ([{**FORMS["mbpp"], "prompt": " "}], "no description"),
        ([{**FORMS["mbpp"], "code": "x = 1"}], "does not define the function"),
        ([{**FORMS["mbpp+"], "atol": "small"}], '"atol" must be a number'),
        ([{**FORMS["mbpp+"], "plus_input": [3]}], '"plus_input" must be a list of lists'),
    ],
)
def test_bad_records(write, records, message):
    with pytest.raises(InputError, match=message):
        load_problems(write(records))
