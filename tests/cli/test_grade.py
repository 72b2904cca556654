import json
import signal
import subprocess
import sys
import time

import pytest
from typer.testing import CliRunner

from epic.cli.main import app
from epic.core import notices
from epic.core.errors import InputError, Paused

RIGHT, WRONG, ENDLESS = "    return 2 * x\n", "    return x\n", "    while True: pass\n    return x\n"
GRADE = ["grade", "samples.jsonl", "--problems", "tasks.jsonl"]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(notices, "_said", set())
    task = {"prompt": 'def f(x):\n    """Double x."""\n', "test": "def check(g):\n    assert g(2) == 4\n"}
    tasks = [task | {"task_id": "a"}, task | {"task_id": "b"}, task | {"task_id": "untested", "test": ""}]
    (tmp_path / "tasks.jsonl").write_text(lines(tasks))
    return tmp_path


@pytest.fixture
def write(folder):
    def write_samples(*pairs):
        (folder / "samples.jsonl").write_text(lines({"task_id": t, "completion": c} for t, c in pairs))

    return write_samples


def grade(*options):
    return CliRunner().invoke(app, [*GRADE, *options], catch_exceptions=False).stdout


def test_summary_results_and_notices(folder, write, caplog):
    write(("a", RIGHT), ("b", "I cannot."), ("a", WRONG), ("b", ENDLESS), ("a", WRONG))
    summary = json.loads(grade("--k", "1,2,3", "--json", "--timeout", "0.1", "--out", "new/results.jsonl"))
    results = [json.loads(line) for line in (folder / "new/results.jsonl").read_text().splitlines()]
    assert [result["status"] for result in results] == ["passed", "error", "failed", "timeout", "failed"]
    assert results[2] == {"task_id": "a", "passed": False, "status": "failed", "detail": "returned 2"}
    assert (summary["pass@1"], summary["pass@2"]) == pytest.approx((1 / 6, 1 / 3))
    assert "pass@3" not in summary
    assert "Skipped pass@3: every task needs k samples, and b has 2" in caplog.text
    assert "No samples for 1 of 3 tasks (untested)" in caplog.text


def test_a_solution_with_a_demo_and_the_default_output(folder, caplog):
    solution = "def f(x):\n    return x + x\n\nprint(f(int(input())))\n"
    (folder / "samples.jsonl").write_text(lines([{"task_id": "a", "solution": solution}]))
    assert ["pass@1", "1.0000"] in [line.split() for line in grade().splitlines()]
    assert json.loads((folder / "samples_results.jsonl").read_text())["passed"]
    assert "Skipped" not in caplog.text


@pytest.mark.parametrize(
    ("last_task", "options", "message"),
    [
        ("nowhere", [], "line 2"),
        ("untested", [], "line 2.*no tests"),
        ("a", ["--k", "1,x"], "--k"),
        ("a", ["--k", "0"], "--k"),
        ("a", ["--timeout", "0"], "--timeout"),
        ("a", ["--timeout", "nan"], "--timeout"),
        ("a", ["--out", "./samples.jsonl"], "overwrite"),
        ("a", ["--out", "tasks.jsonl"], "overwrite"),
        ("a", ["--out", "."], "Cannot write"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(folder, write, last_task, options, message):
    write(("a", RIGHT), (last_task, RIGHT))
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(InputError, match=message):
        grade(*options)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_said(write):
    write(("a", RIGHT))
    with pytest.raises(Paused, match="No room"):
        grade("--out", "/dev/full")


@pytest.mark.slow
def test_ctrl_c_ends_the_command_and_invents_no_result(folder, write):
    write(("a", RIGHT), ("a", ENDLESS))
    command = [sys.executable, "-m", "epic", *GRADE, "--timeout", "600", "--workers", "1"]
    results = folder / "samples_results.jsonl"
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not (results.exists() and results.read_text()):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert len(results.read_text().splitlines()) == 1
