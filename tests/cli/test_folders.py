"""No command writes over a user's file, and files are found where the user means."""

import json

import pytest

import epic
from epic.runs import runner
from tests.endpoint import serve
from tests.repair import kit as repairing
from tests.solve import kit


@pytest.fixture
def server():
    with serve(kit.model) as running:
        yield running


@pytest.fixture
def tasks(tmp_path):
    return kit.write_tasks(tmp_path / "tasks.jsonl", 1)


@pytest.mark.slow
def test_a_run_and_a_replay_leave_other_files_alone(tmp_path, tasks, server):
    before = tasks.read_text()
    with pytest.raises(epic.InputError, match=r"would overwrite .*tasks\.jsonl"):
        kit.solve(tasks, tmp_path, server, method="direct")
    kit.solve(tasks, tmp_path / "run", server, method="direct")
    with pytest.raises(epic.InputError, match=r"would overwrite .*tasks\.jsonl"):
        runner.replay(tmp_path / "run", tmp_path)
    assert tasks.read_text() == before and not (tmp_path / "summary.json").exists()
    assert runner.replay(tmp_path / "run", tmp_path / "copy") == runner.replay(
        tmp_path / "run", tmp_path / "copy"
    )


def test_a_finished_run_keeps_edits_and_restores_what_is_lost(tmp_path, tasks, server):
    run = tmp_path / "run"
    kit.solve(tasks, run, server, method="direct")
    (run / "samples.jsonl").write_text("edited")
    (run / "tasks.jsonl").unlink()
    epic.resume(run)
    kit.solve(tasks, run, server, method="direct", workers=3)
    assert ((run / "samples.jsonl").read_text(), len(kit.rows(run))) == ("edited", 1)


def test_a_newer_summary_is_refused(tmp_path):
    (tmp_path / "summary.json").write_text(json.dumps({"format": 99, "job": "solve"}))
    with pytest.raises(epic.InputError, match="newer release"):
        epic.write_report(tmp_path)


def test_a_tilde_is_the_home_folder_or_else_a_name(tmp_path, tasks, server, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    kit.solve("~/tasks.jsonl", "~/run", server, method="direct")
    assert (tmp_path / "run" / "summary.json").exists()
    with pytest.raises(epic.InputError, match="~no-such-user"):
        kit.solve("~no-such-user.py", "~/other", server)


@pytest.mark.slow
def test_a_config_finds_files_beside_it_and_idle_options_are_named(tmp_path, tasks, server, caplog):
    (tmp_path / "own.py").write_text("assert add_0(3) == 3\n")
    (config := tmp_path / "config.toml").write_text('tests = "own.py"\nmethod = "retry"\ntemperature = 0.1')
    options = "--config", config, "--out", tmp_path / "run", *kit.endpoint_options(server)
    assert repairing.invoke("solve", tasks, *options).exit_code == 0
    assert "the run does not use --temperature." in caplog.text
    with pytest.raises(epic.InputError, match="--allowance is no switch"):
        kit.solve(tasks, tmp_path / "other", server, allowance=True)


def test_the_version_is_printed():
    assert repairing.invoke("--version").stdout == f"epic {epic.__version__}\n"
