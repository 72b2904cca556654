"""Repeatability, budgets, resuming and replaying."""

import itertools
import json
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest

import epic
from epic import InputError, Paused
from epic.runs import runner
from tests.endpoint import Raw, serve
from tests.solve.kit import command, endpoint_options, model, rows, run_epic, solve, write_tasks

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    return write_tasks(tmp_path_factory.mktemp("tasks") / "tasks.jsonl", 12)


def reference(tasks, folder, **settings):
    with serve(model) as server:
        solve(tasks, folder, server, workers=1, **settings)
    return folder, server


@pytest.fixture(scope="module")
def undisturbed(tasks, tmp_path_factory):
    return reference(tasks, tmp_path_factory.mktemp("undisturbed"))


def same_results(a, b):
    return all(
        (a / name).read_bytes() == (b / name).read_bytes() for name in ("samples.jsonl", "tasks.jsonl")
    )


def test_workers_retries_and_other_users_of_random_change_nothing(tasks, undisturbed, tmp_path):
    turns = itertools.count()

    def answer(body):
        time.sleep(random.random() / 200)
        return Raw(429, headers={"Retry-After": "0"}) if next(turns) % 20 == 7 else model(body)

    with serve(answer) as server:
        solve(tasks, tmp_path, server, workers=8)
    assert sum(row["calls"] > 3 for row in rows(tmp_path)) > 1, "no search went as far as mutation"
    assert same_results(undisturbed[0], tmp_path)


def test_another_seed_gives_another_search(tasks, undisturbed, tmp_path):
    assert not same_results(undisturbed[0], reference(tasks, tmp_path, seed=1)[0])


def test_a_finished_run_makes_no_call_and_refuses_other_settings(tasks, tmp_path):
    with serve(model) as server:
        first = solve(tasks, tmp_path, server, limit=2)
        calls = len(server.requests)
        assert solve(tasks, tmp_path, server, limit=2) == first
        with pytest.raises(InputError, match="seed: was 0, now 5"):
            solve(tasks, tmp_path, server, limit=2, seed=5)
        with pytest.raises(InputError, match="tasks checksum"):
            solve(write_tasks(tmp_path / "other.jsonl", 2, examples=False), tmp_path, server, limit=2)
    assert len(server.requests) == calls
    assert epic.resume(tmp_path) == first


def test_a_spent_budget_pauses_and_a_raised_one_finishes(tasks, undisturbed, tmp_path):
    with serve(model) as server:
        with pytest.raises(Paused) as pause:
            solve(tasks, tmp_path, server, budget_usd=0.009, price_input=1, price_output=1)
        summary = json.loads((tmp_path / "summary.json").read_text())
        assert (pause.value.reason, summary["stop_reason"], summary["pass_at_1"]) == (
            "budget",
            "budget",
            None,
        )
        assert 0 < server.billed == summary["billed_tokens"] <= 9000
        with pytest.raises(InputError, match="seed cannot change"):
            epic.resume(tmp_path, seed=1)
        epic.resume(tmp_path, budget_usd=1)
    assert server.billed == undisturbed[1].billed
    assert same_results(undisturbed[0], tmp_path)


def test_an_outage_pauses_with_status_3_and_no_key_is_written(tasks, tmp_path, monkeypatch):
    key = "sk-0123456789abcdefSECRET"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    turns = itertools.count()
    refusal = Raw(401, {"error": {"message": f"Bad key {key}"}})
    with serve(lambda body: refusal if next(turns) == 9 else model(body)) as server:
        stopped = run_epic("solve", tasks, "--out", tmp_path, "--method", "retry", *endpoint_options(server))
        assert stopped.returncode == 3
        assert f"epic resume {tmp_path}" in stopped.stderr
        assert epic.resume(tmp_path)["billed_tokens"] == server.billed
    written = b"".join(path.read_bytes() for path in tmp_path.iterdir()).decode("latin-1")
    assert key not in written + stopped.stdout + stopped.stderr


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_run_stopped_in_mid_call_resumes_to_the_same_result(tasks, undisturbed, tmp_path, sent, status):
    turns, reached, release = itertools.count(), threading.Event(), threading.Event()

    def answer(body):
        if next(turns) >= 30:
            reached.set()
            release.wait()
        return model(body)

    with serve(answer) as server:
        arguments = command("solve", tasks, "--out", tmp_path, "--workers", 3, *endpoint_options(server))
        with subprocess.Popen(
            arguments, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        ) as process:
            try:
                assert reached.wait(120)
                with pytest.raises(InputError, match="Another process"):
                    epic.resume(tmp_path)
                process.send_signal(sent)
                assert process.wait(120) == status
            finally:
                release.set()
        summary = epic.resume(tmp_path)
    assert same_results(undisturbed[0], tmp_path)
    assert 1 <= len(server.requests) - len(undisturbed[1].requests) <= 3
    assert summary["billed_tokens"] < server.billed <= summary["billed_tokens"] + summary["lost_tokens"]


def test_a_full_disk_pauses_and_resumes_to_the_same_result(tasks, tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, resource.RLIM_INFINITY))

    run = tmp_path / "run"
    with serve(model) as server:
        options = ("--out", run, "--method", "retry", *endpoint_options(server))
        stopped = run_epic("solve", tasks, *options, preexec_fn=small_disk)
        assert (stopped.returncode, "Traceback" in stopped.stderr) == (3, False), stopped.stderr
        assert server.requests
        epic.resume(run)
    assert same_results(reference(tasks, tmp_path / "whole", method="retry")[0], run)


def test_replay_needs_only_the_database(undisturbed, tmp_path, monkeypatch):
    shutil.copy(undisturbed[0] / "run.sqlite", tmp_path)
    monkeypatch.setenv("EPIC_HOME", str(tmp_path / "empty"))
    replayed = run_epic("replay", tmp_path, "--json")
    assert json.loads(replayed.stdout) == json.loads((undisturbed[0] / "summary.json").read_text())
    assert same_results(undisturbed[0], tmp_path)
    assert not (tmp_path / "empty").exists()


def test_replay_notices_a_result_that_was_altered(undisturbed, tmp_path):
    shutil.copy(undisturbed[0] / "run.sqlite", tmp_path)
    with closing(sqlite3.connect(tmp_path / "run.sqlite")) as db, db:
        db.execute(
            "UPDATE records SET value = json_set(value, '$.tokens', 1)"
            " WHERE kind = 'result' AND key = 'add/3'"
        )
    with pytest.raises(InputError, match=r"add/3 \(tokens\)"):
        runner.replay(tmp_path, None)


def test_human_evals_grader_agrees_on_the_samples(tasks, tmp_path):
    reference(tasks, tmp_path, method="direct")
    grade = (
        "import sys; from human_eval.evaluation import evaluate_functional_correctness as grade;"
        "grade(sys.argv[1], [1], 2, 30, sys.argv[2])"
    )
    subprocess.run([sys.executable, "-c", grade, tmp_path / "samples.jsonl", tasks], check=True)
    theirs = [row["passed"] for row in rows(tmp_path, "samples.jsonl_results.jsonl")]
    assert theirs == [row["solved"] for row in rows(tmp_path)]
    assert set(theirs) == {True, False}
