"""What a release stored must open in every later one. Never remake an archive: add another."""

import json
import os
import sys
import tarfile
from pathlib import Path

import pytest

import epic
from epic.core.ledger import call_key
from epic.datasets.bugs.catalog import load_bugs
from epic.experiments.sweep.study import Study
from epic.repair.issues.templates import IssueTemplates
from epic.repair.templates import Templates
from epic.runs import runner
from epic.solve.plan import SolvePlan
from epic.solve.template import Template
from epic.store.cache import ReplyCache
from epic.store.run import RunStore
from tests.endpoint import serve
from tests.released import paused
from tests.released.interface import interface
from tests.solve.kit import rows


def unpacked(path, folder):
    with tarfile.open(path) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (file := folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(archive.extractfile(member).read())
    return folder


@pytest.fixture(params=sorted(Path(__file__).parent.glob("[0-9]*.tar.xz")), ids=lambda path: path.name)
def stored(request, tmp_path):
    return unpacked(request.param, tmp_path)


def holds(new, old):
    """A later release may add fields."""
    if isinstance(old, dict):
        return all(name in new and holds(new[name], value) for name, value in old.items())
    return len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old


@pytest.mark.parametrize("job", ["solve", "sweep", "tune", "benchmark", "project", "issue"])
def test_a_run_gives_its_results_again(stored, job):
    run = stored / "runs" / job
    summary, tasks = json.loads((run / "summary.json").read_text()), rows(run)
    for name in ("summary.json", "tasks.jsonl"):
        (run / name).unlink()
    assert holds(json.loads(json.dumps(epic.resume(run))), summary) and holds(rows(run), tasks)
    assert runner.replay(run, stored / "replayed").summary["solved"] == summary["solved"] > 0
    assert f"{summary['tokens']:,}" in epic.write_report(run).read_text()


def test_the_same_command_still_finds_its_run_and_its_replies(stored):
    with (
        RunStore.open(stored / "runs" / "solve") as store,
        ReplyCache(stored / "home/replies.sqlite") as cache,
    ):
        assert holds(store.identity, json.loads(json.dumps(SolvePlan.recorded(store).identity())))
        calls, model = list(store.ledger.calls()), store.identity["model identity"]
        assert calls and all(cache.get(call_key(model, call.request)) == call.reply for call in calls)


def test_a_tuned_prompt_and_a_sequence_of_forms_open(tmp_path):
    stored = unpacked(Path(__file__).with_name("2.tar.xz"), tmp_path)
    for job in ("prompt", "forms"):
        summary = json.loads((stored / "runs" / job / "summary.json").read_text())
        assert holds(json.loads(json.dumps(runner.replay(stored / "runs" / job, None).summary)), summary)
    *_, last = epic.render_prompt(stored / "runs/prompt/templates.toml", {"Number": "item 1000"})
    assert "item 1000" in last["content"] and Template.load(stored / "runs/forms/templates.toml").then


def test_templates_bugs_and_studies_load(stored):
    for job, kind in (("tune", Templates), ("project", Templates), ("issue", IssueTemplates)):
        assert kind.load(str(stored / "runs" / job / "templates.toml")).to_toml()
    assert len(load_bugs(str(stored / "made" / "bugs.jsonl")).bugs) == 4
    assert Study.read(str(stored / "study.toml")).seeds == [0, 1]


def test_a_finished_run_keeps_a_file_that_was_edited(stored):
    (edited := stored / "runs" / "project" / "patch.diff").write_text("mine")
    epic.resume(edited.parent)
    assert edited.read_text() == "mine"


@pytest.mark.parametrize(
    "archive", sorted(Path(__file__).parent.glob("paused-*")), ids=lambda path: path.name
)
@pytest.mark.parametrize("name", paused.commands(Path()))
@pytest.mark.parametrize("how", ["resume", "the same command"])
def test_a_paused_run_goes_on_as_its_release_would_have(archive, name, how, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    run, command = unpacked(archive, tmp_path) / "runs" / name, paused.commands(tmp_path)[name]
    paused.move(run, "/stored", tmp_path)
    with serve(command[0], port=paused.PORT) as server:
        summary = epic.resume(run) if how == "resume" else paused.give(command, run, server)
    ended = {"calls left": len(server.requests), "solved": summary["solved"], "tokens": summary["tokens"]}
    assert ended == json.loads((tmp_path / "ends.json").read_text())[name]


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("interface-*")), ids=lambda path: path.name
)
def test_every_released_name_argument_and_flag_is_still_offered(path):
    today = interface()
    for name, parts in json.loads(path.read_text()).items():
        assert set(parts) <= set(today[name]), name
