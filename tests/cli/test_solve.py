import json
import re
import socket
import subprocess
import sys
from functools import partial

import pytest
import typer
from typer.main import get_command
from typer.testing import CliRunner

from epic import InputError
from epic.cli.main import app
from epic.solve.settings import SolveSettings
from tests.endpoint import serve
from tests.solve.kit import endpoint_options, model, run_epic, write_tasks


def invoke(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


@pytest.fixture
def tasks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_tasks(tmp_path / "tasks.jsonl", 2)


@pytest.mark.slow
def test_results_go_to_standard_output_and_progress_to_standard_error(tasks, tmp_path):
    with serve(partial(model, code="abs(x) + N")) as server:
        done = invoke("solve", tasks, "--verbose", "--mutation-probability", 1, *endpoint_options(server))
    assert re.search(r"add/1 +passed +1/2", done.stdout)
    assert "100.0% on hidden tests (2 of 2" in done.stdout
    assert re.search(r" of #\d+: fitness 0.50\n.*\[\w+ -> \w+\]", done.stderr)
    assert "2/2 tasks, 100% pass" in done.stderr
    (folder,) = (tmp_path / "runs").iterdir()
    assert {path.name for path in folder.iterdir()} == {
        "report.html",
        "run.sqlite",
        "samples.jsonl",
        "summary.json",
        "tasks.jsonl",
    }


@pytest.mark.slow
def test_options_override_a_config_file(tasks, tmp_path):
    (tmp_path / "c.toml").write_text('method = "direct"\nseed = 3\ntask = "add/1"\n', encoding="utf-16")
    with serve(model) as server:
        done = invoke("solve", tasks, "--config", "c.toml", "--seed", 0, "--json", *endpoint_options(server))
    summary = json.loads(done.stdout)
    assert (summary["settings"]["method"], summary["settings"]["seed"], summary["tasks"]) == ("direct", 0, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--population-size", 1], "--population-size should be greater than or equal to 2, not 1"),
        (["--method", "best"], "There is no method 'best'. Choose from best-of-n, direct"),
        (["--method", "retry", "--preset", "paper"], "cannot go with retry"),
        (["--mutation-probability", "nan"], "--mutation-probability"),
        (
            ["--config", "c.toml"],
            "c.toml: There is no setting 'populaton_size'. Did you mean population_size?",
        ),
        (["--config", "missing.toml"], "missing.toml"),
        (["--tests", "example"], "--tests takes"),
        (["--tests", "missing.py"], "missing.py"),
        (["--task", "add/9"], "add/9"),
        (["--budget-usd", 1], "--price-input"),
        (["--price-input", 1], "together"),
        (["--model", "scripten"], "scripted"),
        (["--model", "local:nowhere"], "--base-url needs --model"),
    ],
)
def test_bad_input_is_named_before_any_call(tasks, tmp_path, arguments, message):
    (tmp_path / "c.toml").write_text("populaton_size = 3")
    with serve(model) as server, pytest.raises(InputError, match=re.escape(message)):
        invoke("solve", tasks, *endpoint_options(server), *arguments)
    assert server.requests == []
    assert not (tmp_path / "runs").exists()


@pytest.mark.slow
def test_an_unreachable_model_is_one_line_and_status_2(tasks):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        done = run_epic("solve", tasks, "--model", "m", "--base-url", url)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert url in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("code", ["x + N", "None"])
def test_a_dry_run_brackets_the_real_cost_without_a_request(tasks, code):
    prices = ("--price-input", 1, "--price-output", 4, "--json")
    with serve(partial(model, code=code)) as server:
        estimate = json.loads(invoke("solve", tasks, "--dry-run", *prices, *endpoint_options(server)).stdout)
        assert server.visits == []
        summary = json.loads(invoke("solve", tasks, *prices, *endpoint_options(server)).stdout)
    # The scripted server counts tokens its own way, as real ones do.
    assert 0.7 * estimate["tokens"][0] <= summary["tokens"] <= estimate["tokens"][1]
    assert 0.7 * estimate["usd"][0] <= summary["usd"] <= estimate["usd"][1]


def test_every_setting_is_an_option_whose_help_gives_its_true_default():
    command = get_command(app).commands["solve"]
    helps = {
        option.name: getattr(option, "help", "") for option in command.get_params(typer.Context(command))
    }
    for name, default in SolveSettings.parse({}).model_dump(exclude={"models", "scale_allowance"}).items():
        assert name in helps
        if default not in (None, ()) and not isinstance(default, bool):
            assert f"[default: {default}" in helps[name]


def test_help_imports_nothing_heavy():
    code = "import sys, epic.cli.main; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "epic.cli.solve" in loaded
    assert not {"numpy", "scipy", "gensim", "nltk", "openai", "deap", "pydantic", "joblib"} & set(loaded)


def test_doctor_names_what_is_wrong_and_what_one_call_shows(tmp_path, monkeypatch):
    (tmp_path / "HumanEval.jsonl.gz").write_text("not gzip")
    monkeypatch.setenv("EPIC_DATA", str(tmp_path))
    with serve(lambda body: "<think>Easy enough.</think>OK") as server:
        done = invoke(
            "doctor",
            "--price-input",
            1,
            "--price-output",
            4,
            "--json",
            "--model",
            "scripted",
            "--base-url",
            server.url,
        )
    findings = {finding["subject"]: finding for finding in json.loads(done.stdout)}
    assert (done.exit_code, len(server.requests)) == (2, 1)
    assert "before it answered" in findings["reasoning"]["detail"] and "$4 out" in findings["price"]["detail"]
    assert findings["samples (n)"]["detail"] == "several in a call"
    assert [findings[name]["state"] for name in ("thesaurus", "model", "dataset humaneval")] == [
        "ok",
        "ok",
        "fail",
    ]
    assert "github.com" in findings["dataset humaneval"]["remedy"]
