import json
import shutil
import sqlite3
from contextlib import closing

import pytest

import epic
from epic.report import writing
from epic.report.reading import open_runs
from epic.report.scores import TaskOutcome, frontier
from epic.report.solve import _score
from epic.runs import runner
from epic.store.run import RunStore
from tests.endpoint import serve
from tests.repair.kit import invoke, snapshot
from tests.report.kit import HOSTILE, report
from tests.solve.kit import endpoint_options, model, rows, solve, write_tasks

pytestmark = pytest.mark.slow


def test_the_figures_agree_with_the_run_and_leave_it_unchanged(runs, tmp_path):
    before = snapshot(runs / "evolved")
    page, table = report(tmp_path, runs / "evolved")
    summary = json.loads((runs / "evolved" / "summary.json").read_text())
    [row] = table("results")
    assert [float(row[f"pass@1{end}"]) for end in (" low", " high")] == pytest.approx(
        summary["pass_at_1_interval"]
    )
    assert (int(row["Solved"]), int(row["Tokens"])) == (summary["solved"], summary["tokens"])
    purposes = table("tokens-by-purpose")
    assert {row["Purpose"]: int(row["Tokens"]) for row in purposes} == summary["tokens_by_purpose"]
    assert sum(int(row["Output"]) for row in purposes) == summary["output_tokens"]
    assert int(table("fitness-by-generation")[-1]["Passing all, so far"]) == summary["verified"]
    assert table("tasks")[0]["Task"] == f"'{HOSTILE}"
    assert snapshot(runs / "evolved") == before
    assert report(tmp_path, runs / "evolved")[0] == page


def test_the_curve_charges_unsolved_tasks_up_to_the_cap():
    outcomes = [
        TaskOutcome(True, 10, 10),
        TaskOutcome(False, 500, 500),
        TaskOutcome(True, 300, 40),
        TaskOutcome(False, 20, 20),
    ]
    assert list(frontier(outcomes)) == [(40, 0), (40, 1), (110, 1), (110, 2), (830, 2)]


def test_an_answer_costs_the_calls_up_to_the_one_that_wrote_it(tmp_path):
    with serve(lambda body: model(body, code="abs(x) + N")) as server:
        solve(write_tasks(tmp_path / "t.jsonl", 1), tmp_path / "run", server, method="retry")
    with open_runs([tmp_path / "run"]) as [run]:
        [outcome] = _score(run).outcomes.values()
    assert outcome.solved
    assert outcome.tokens_to_answer * len(server.requests) == outcome.tokens > outcome.tokens_to_answer


def test_runs_on_the_same_tasks_are_paired(runs, tmp_path):
    twin = shutil.copytree(runs / "right", tmp_path / "other" / "right")
    _, table = report(tmp_path, runs / "right", runs / "wrong", twin, twin)
    better, same, worse = table("paired-differences")
    assert (better["Only A"], better["Only B"], better["Solved, A less B"]) == ("8", "0", "1.0")
    assert float(better["p"]) == pytest.approx(3 * 2 / 2**8)
    assert worse["Verdict on solved"] == "other/right solves more"
    assert same["Verdict on solved"] == "cannot be told apart"
    assert float(same["Solved, A less B low"]) == pytest.approx(-1.96 * 0.02**0.5, abs=1e-4)
    assert same["Tokens per task, A less B low"] == ""


def test_tasks_pair_by_their_data_and_not_by_name(runs, tmp_path):
    tasks = write_tasks(tmp_path / "t.jsonl", 4)
    tasks.write_text(tasks.read_text().replace("7001 + 1,", "7002,"))
    with serve(model) as server:
        solve(tasks, tmp_path / "other", server, method="direct")
    _, table = report(tmp_path, runs / "right", tmp_path / "other")
    assert table("paired-differences")[0]["Tasks"] == "2"
    assert table("tasks")[-1]["right"] == ""


@pytest.mark.parametrize("summary", ["missing", "stale", "torn"])
def test_a_killed_run_has_no_score_and_is_not_paired(runs, tmp_path, summary):
    killed = shutil.copytree(runs / "evolved", tmp_path / "killed")
    with closing(sqlite3.connect(killed / "run.sqlite")) as database, database:
        database.execute("DELETE FROM records WHERE kind = 'result' AND key > 'add/3'")
    if summary == "missing":
        (killed / "summary.json").unlink()
        (killed / "tasks.jsonl").unlink()
    elif summary == "torn":
        (killed / "summary.json").write_text('{"job')
    page, table = report(tmp_path, killed, runs / "right")
    assert table("results")[0]["pass@1"] == "unfinished"
    assert int(table("results")[0]["Tokens"]) == sum(row["tokens"] for row in rows(runs / "evolved"))
    assert table("tasks")[-1]["killed"] == "unfinished"
    assert "killed or still running" in page
    assert "killed is in no paired comparison" in page


@pytest.mark.parametrize("job", ["solve", "repair"])
def test_a_run_killed_at_its_start_gets_a_report(tmp_path, job):
    RunStore.start(tmp_path, {"job": job}).close()
    assert "has not ended" in writing.write_report([tmp_path]).read_text()


def test_repairs_and_solves_share_a_page_and_replayed_files_suffice(runs, tmp_path):
    for name in ("evolved", "repaired"):
        runner.replay(runs / name, tmp_path / name)
        lines = (json.dumps(row | {"later": [1]}) + "\n" for row in rows(tmp_path / name))
        (tmp_path / name / "tasks.jsonl").write_text("".join(lines))
    _, whole = report(tmp_path / "a", runs / "evolved", runs / "repaired")
    _, files = report(tmp_path / "b", tmp_path / "evolved", tmp_path / "repaired")
    assert [row["Result"] for row in whole("bugs")] == ["correct", "no fix"]
    for name in ("results", "results-2", "tasks", "bugs"):
        assert files(name) == whole(name)


def test_every_job_ends_with_its_report_even_when_paused(tmp_path):
    tasks, run = write_tasks(tmp_path / "t.jsonl", 24), tmp_path / "run"
    with serve(lambda body: model(body, code="None")) as server:
        options = ["--method", "direct", "--max-tokens", 32, "--workers", 1, *endpoint_options(server)]
        with pytest.raises(epic.Paused):
            invoke("solve", tasks, "--out", run, "--budget-tokens", 2800, *options)
        assert "has not ended (budget)" in (run / "report.html").read_text()
        done = invoke("resume", run, "--budget-tokens", 10**6, "--json")
    assert json.loads(done.stdout)["finished"] == 24
    assert done.stderr.endswith(f"report    {run / 'report.html'}\n")
    assert "has not ended" not in (run / "report.html").read_text()


def test_a_report_that_cannot_be_written_does_not_fail_the_run(runs, tmp_path, caplog):
    run = shutil.copytree(runs / "right", tmp_path / "run")
    (run / "report.html").mkdir()
    done = invoke("resume", run)
    assert (done.exit_code, "100.0%" in done.stdout) == (0, True)
    assert "No report was written" in caplog.text


def test_the_command_names_its_page_and_refuses_bad_paths(runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert invoke("report", runs / "right", runs / "wrong", "--export", "a/b").stdout == "report.html\n"
    assert {path.suffix for path in (tmp_path / "a/b").iterdir()} == {".csv", ".md", ".tex", ".svg", ".pdf"}
    with pytest.raises(epic.InputError, match="nowhere is not a run"):
        invoke("report", "nowhere")
    with pytest.raises(epic.InputError, match=r"ends in \.html"):
        invoke("report", runs / "right", "--out", runs / "right" / "run.sqlite")
    RunStore.start("later", {"job": "dream"}).close()
    with pytest.raises(epic.InputError, match="dream run"):
        invoke("report", "later")
