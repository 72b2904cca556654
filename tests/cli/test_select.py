import json
from pathlib import Path

import pytest
from human_eval.execution import check_correctness
from typer.testing import CliRunner

from epic.cli.main import app
from epic.core import notices
from epic.core.errors import InputError
from epic.sandbox.client import Client

DOUBLE, ADD, SQUARE = (
    "    return 2 * x\n",
    "```python\ndef f(x):\n    return x + x\n```",
    "    return x * x\n",
)
TRIPLE, ENDLESS = "    return 3 * x\n", "    while True: pass\n    return x\n"
TASK = {
    "task_id": "a",
    "entry_point": "f",
    "prompt": 'def f(x):\n    """Double x.\n    f(2) => 4\n    """\n',
    "test": "def check(g):\n    assert g(7654321) == 15308642, 'HIDDEN_MARKER'\n",
    "canonical_solution": "    return x << 1 or len('REFERENCE_MARKER') * 0\n",
}


def write(name, records):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(notices, "_said", set())
    write("tasks.jsonl", [TASK, TASK | {"task_id": "b"}])


def epic(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def select(completions, *options, tests=None):
    write("samples.jsonl", ({"task_id": "a", "completion": text} for text in completions))
    if tests:
        write("tests.jsonl", [{"task_id": "a", "tests": tests}])
        options += ("--tests", "tests.jsonl")
    summary = json.loads(epic("select", "samples.jsonl", "--problems", "tasks.jsonl", "--json", *options))
    return json.loads(Path(summary["chosen"]).read_text())


@pytest.mark.slow
def test_agreement_chooses_a_sample_that_both_graders_pass(caplog):
    line = select([SQUARE, ENDLESS, "I cannot.", *["    return 4\n"] * 3, ADD, DOUBLE])
    assert (line["sample"], line["samples"], line["verified"], line["agreeing"]) == (6, 8, True, 2)
    assert "No samples for 1 of 2 tasks (b)" in caplog.text
    assert json.loads(epic("grade", "chosen.jsonl", "--problems", "tasks.jsonl", "--json"))["pass@1"] == 1
    assert check_correctness(TASK, line["completion"], 20)["passed"]


def test_examples_can_be_left_out(caplog):
    samples = [DOUBLE, TRIPLE, TRIPLE]
    assert select(samples)["sample"] == 0
    line = select(samples, "--no-examples")
    assert (line["sample"], line["verified"]) == (1, False)
    assert "No examples or tests for 1 of 1 tasks" in caplog.text


@pytest.mark.slow
def test_a_files_tests_are_doubted_unless_they_are_trusted():
    samples, tests = [SQUARE, *[DOUBLE] * 5], ["assert f(0) == 0", "assert f(2) == 4", "assert f(3) == 9"]
    assert select(samples, tests=tests)["sample"] == 1
    assert select(samples, "--trust-tests", tests=tests)["sample"] == 0


def test_a_python_file_of_tests():
    Path("test_f.py").write_text("def test_three():\n    x = 3\n    assert f(x) == 6\n")
    line = select([SQUARE, SQUARE, DOUBLE], "--tests", "test_f.py", "--trust-tests")
    assert (line["sample"], line["verified"]) == (2, True)


def test_when_nothing_runs_the_first_attempt_is_kept_unverified():
    line = select(["    return (\n", "    return 1 / 0\n"])
    assert (line["completion"], line["verified"], line["agreeing"]) == ("    return (\n", False, 0)


@pytest.mark.slow
def test_hidden_tests_and_references_never_reach_the_sandbox(monkeypatch):
    sent, call = [], Client.call
    monkeypatch.setattr(Client, "call", lambda self, *request: sent.append(request) or call(self, *request))
    select([SQUARE, DOUBLE], tests=["assert f(3) == 6, 'x'"])
    mbpp = {"task_id": 1, "text": "Double x.", "code": "def f(x): return 'REFERENCE_MARKER'"}
    write(
        "mbpp.jsonl",
        [mbpp | {"test_list": ["assert f(7654321) == 2"], "test_setup_code": "HIDDEN_MARKER = 1"}],
    )
    write("samples.jsonl", [{"task_id": 1, "completion": DOUBLE}])
    epic("select", "samples.jsonl", "--problems", "mbpp.jsonl")
    text = repr(sent)
    assert "f(3) == 6" in text
    assert not any(marker in text for marker in ("MARKER", "7654321"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--trust-tests"], "Add --tests"),
        (["--out", "samples.jsonl"], "would overwrite the input"),
        (["--out", "."], "Cannot write"),
        (["--workers", "0"], "at least 1 worker"),
        (["--tests", "missing.jsonl"], "missing.jsonl"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        select([DOUBLE], *options)
    assert not Path("chosen.jsonl").exists()
