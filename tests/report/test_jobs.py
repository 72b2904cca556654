import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

import epic
from epic.report.writing import write_report
from epic.runs import runner
from tests.endpoint import Raw, serve
from tests.repair.kit import invoke, write_bugs
from tests.report.kit import HOSTILE, report
from tests.solve.kit import model, write_tasks

pytestmark = pytest.mark.slow

STUDY = """job = "solve"
tasks = "{tasks}"
seeds = [0, 1]
[base]
model = "scripted"
base_url = "{url}"
cache = false
method = "direct"
max_tokens = 100
[vary]
max_tokens = [200, 300, 400]
"""


def by_length(body):
    """Wrong at 100 and 400 tokens, right at 200, and refused at 300."""
    limit = body.get("max_completion_tokens") or body["max_tokens"]
    if limit == 300:
        return Raw(400, {"error": {"code": "context_length_exceeded", "message": HOSTILE}})
    return model(body, code="x + N" if limit == 200 else "None")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    with pytest.MonkeyPatch.context() as patch, serve(by_length) as server:
        patch.setenv("EPIC_VOCABULARY", "bytes")
        text = STUDY.format(tasks=write_tasks(folder / "tasks.jsonl", 7), url=server.url)
        (folder / "study.toml").write_text(text)
        assert "report.html" in invoke("sweep", folder / "study.toml", "--out", folder / "run").stdout
    return folder / "run"


def test_a_study_gives_plain_verdicts_and_shows_a_failed_cell_as_failed(study, tmp_path):
    page, table = report(tmp_path, study)
    assert [row["Solved"] for row in table("study")] == ["0.0", "1.0", "failed", "0.0"]
    assert [row["Solved verdict"] for row in table("levels")] == ["", "more", "", "cannot tell"]
    assert [row["Solved"] for row in table("cells") if row["Status"].startswith("failed")] == ["", ""]
    assert "max_tokens=200 solves more tasks than base (100.0 points" in page
    figure = (tmp_path / "factor-max_tokens-solved.svg").read_text()
    assert figure.count(">failed<") == 1 and ">200<" in figure
    assert "<img src" not in page


def test_a_study_needs_either_its_database_or_its_summary(study, tmp_path):
    _, whole = report(tmp_path / "whole", study)
    for name in ("run.sqlite", "summary.json"):
        folder = shutil.copytree(study, tmp_path / name)
        (folder / name).unlink()
        assert report(folder, folder)[1]("levels") == whole("levels")


def fixer(body):
    """Fixes two functions in three, whatever the wording."""
    asked = body["messages"][-1]["content"]
    numbers = re.findall(r"def add_(\d+)", asked)
    if asked.startswith("A language model") or not numbers:
        return "Mind the sign."
    return f"```python\ny = x + {numbers[-1] if int(numbers[-1]) % 3 else 0}\n```"


@pytest.fixture(scope="module")
def tuning(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuning")
    with pytest.MonkeyPatch.context() as patch, serve(fixer) as server:
        patch.setenv("EPIC_VOCABULARY", "bytes")
        settings = {"model": "scripted", "base_url": server.url, "cache": False, "calls": 2}
        settings["margin"] = 0.6  # Four validation bugs can vouch for no narrower one.
        settings["mutator"] = "shorten"
        epic.tune_templates(
            write_bugs(folder, 20), folder / "run", generations=3, population_size=4, **settings
        )
    return folder / "run"


def test_a_tuning_shows_its_test_its_front_and_the_winners_changes(tuning, tmp_path, visit):
    summary = json.loads((tuning / "summary.json").read_text())
    _, table = report(tmp_path, tuning)
    assert float(table("test")[1]["Saving"]) == summary["test"]["saving"][0]
    assert sum(row["Winner"] == "solved" for row in table("test-bugs")) == summary["solved"]
    page = visit(tmp_path / "report.html")
    assert f">#{summary['winner']}<" in (tmp_path / "pareto-front.svg").read_text()
    assert "Search tokens" in (tmp_path / "best-against-search-tokens.svg").read_text()
    assert sum(int(row["Children"]) for row in table("operators")) > 4
    winner = next(template for template in summary["templates"] if template["number"] == summary["winner"])
    page.wait_for_selector(".panel ins, .panel del")
    assert "; ".join(winner["changes"]) in page.inner_text(".panel >> nth=0")


def test_a_tuning_has_a_front_before_it_ends_and_after_a_replay(tuning, tmp_path):
    runner.replay(tuning, tmp_path / "files")
    killed = shutil.copytree(tuning, tmp_path / "killed")
    (killed / "summary.json").unlink()
    with closing(sqlite3.connect(killed / "run.sqlite")) as database, database:
        database.execute("DELETE FROM records WHERE key = 'outcome'")
    page = write_report([killed, tmp_path / "files"], tmp_path).read_text()
    assert (page.count("in training.</b>"), page.count("The test split.")) == (2, 1)
