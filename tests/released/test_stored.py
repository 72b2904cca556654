"""What a release stored must open in every later one. Never remake an archive: add another."""

import csv
import json
import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

import epic
from epic.core.ledger import call_key
from epic.datasets.bugs.catalog import load_bugs
from epic.experiments.sweep.study import Study
from epic.repair.issues.templates import IssueTemplates
from epic.repair.templates import Templates
from epic.solve.template import Template
from epic.store.cache import ReplyCache
from epic.store.codec import dump_value
from epic.store.run import RunStore
from tests.released.archives import (
    FINISHED,
    PAUSED,
    billed_tokens,
    missing,
    results,
    runs_in,
    short_name,
    sql,
    unpacked,
)
from tests.released.interface import interface
from tests.repair.kit import invoke, snapshot

every_run = pytest.mark.parametrize(("archive", "name"), runs_in(FINISHED + PAUSED), ids=short_name)
finished_runs = pytest.mark.parametrize(
    ("archive", "name"), [run for run in runs_in(FINISHED) if run[1] != "system"], ids=short_name
)
"""A tuning of a user's system is left out, since only the user's function can continue it."""
REWRITTEN = {".settings.at", ".settings.location", ".settings.mode", ".settings.rounds"}
"""The migration makes `at` a list, and drops these from a repair from a report, which never used them."""


@pytest.fixture(params=FINISHED, ids=short_name)
def stored(request, tmp_path):
    return unpacked(request.param, tmp_path)


def plain(*values):
    return json.loads(dump_value(values))


def decoded(*texts):
    return [text and json.loads(text) for text in texts]


@every_run
def test_every_result_reply_prompt_and_bill_is_read_as_it_was_stored(archive, name, tmp_path):
    run = unpacked(archive, tmp_path) / "runs" / name
    before = snapshot(run)
    calls = sql(run, "SELECT scope, position, purpose, key, request, reply, bill FROM calls ORDER BY id")
    charges = sql(run, "SELECT scope, position, state, cost FROM charges ORDER BY id")
    prompts = sql(
        run, "SELECT scope, number, operator, parents, prompt, objectives, evidence FROM individuals"
    )
    records = sql(run, "SELECT kind, key, value FROM records WHERE key != 'settings'")
    assert calls and charges
    with RunStore.open(run, read_only=True) as store:
        read = [
            plain(c.scope, c.position, c.purpose, c.key, c.request, c.reply, c.bill)
            for c in store.ledger.calls()
        ]
        assert missing(read, [[*row[:4], *decoded(*row[4:])] for row in calls]) == []
        read = [plain(one.scope, one.position, one.state, one.cost) for one in store.ledger.charges()]
        assert missing(read, [[*row[:3], *decoded(row[3])] for row in charges]) == []
        for scope, number, operator, *texts in prompts:
            [one] = [one for one in store.individuals(scope) if one.number == number]
            read = plain(one.operator, one.parents, one.prompt, one.objectives, one.evidence)
            assert missing(read, [operator, *decoded(*texts)]) == []
        for kind, key, value in records:
            assert missing(store.get(kind, key), json.loads(value), f"{kind} {key}") == []
        [(identity,)] = sql(run, "SELECT value FROM facts WHERE name = 'identity'")
        assert store.identity == json.loads(identity)
    assert snapshot(run) == before


def contents(path):
    """A result file as values, so that a later release may add fields and lay out its TOML differently."""
    if path.suffix == ".jsonl":
        return [json.loads(line) for line in path.read_text().splitlines()]
    if path.suffix == ".csv":
        return list(csv.DictReader(path.read_text().splitlines()))
    parse = {".json": json.loads, ".toml": tomllib.loads}.get(path.suffix)
    return parse(path.read_text()) if parse else path.read_bytes()


@pytest.mark.slow
@finished_runs
def test_a_finished_run_gives_each_of_its_files_again(archive, name, tmp_path):
    command = "replay" if archive == FINISHED[0] else "resume"  # Both write the files in one way.
    run = unpacked(archive, tmp_path) / "runs" / name
    files = {path: contents(path) for path in run.iterdir() if path.name != "run.sqlite"}
    database, kept = (run / "run.sqlite").read_bytes(), results(run)
    for path in files:
        path.unlink()
    ended = invoke(command, run)
    assert ended.exit_code == 0, ended.output
    for path, old in files.items():
        if path.name != "summary.md":  # Its wording is today's.
            assert set(missing(contents(path), old)) <= REWRITTEN, path.name
    assert contents(run / "summary.json")["billed_tokens"] == billed_tokens(run) > 0
    assert kept and missing(results(run), kept) == []
    if command == "replay":
        assert "were not checked" in ended.output and (run / "run.sqlite").read_bytes() == database


@pytest.mark.slow
@every_run
def test_a_report_shows_the_run_and_changes_nothing(archive, name, tmp_path):
    run = unpacked(archive, tmp_path) / "runs" / name
    before = snapshot(run)
    page = epic.write_report(run, out=tmp_path / "report.html").read_text()
    assert f"{billed_tokens(run):,}" in page
    assert snapshot(run) == before


@pytest.mark.slow
@pytest.mark.parametrize(("archive", "name"), runs_in(FINISHED[:1]), ids=short_name)
def test_a_report_can_be_made_from_the_result_files_alone(archive, name, tmp_path):
    run = unpacked(archive, tmp_path) / "runs" / name
    tokens = billed_tokens(run)
    (run / "run.sqlite").unlink()
    assert f"{tokens:,}" in epic.write_report(run).read_text()


@pytest.mark.parametrize("archive", FINISHED[:2], ids=short_name)
def test_a_cache_of_format_1_loses_its_empty_replies_and_no_other(archive, tmp_path):
    path = unpacked(archive, tmp_path) / "home/replies.sqlite"
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        empty, damaged, *others = (key for (key,) in database.execute("SELECT key FROM replies").fetchall())
        samples = json.dumps([{"text": " \n", "finish": "stop"}])
        change = "UPDATE replies SET reply = json_set(reply, '$.samples', json(?)) WHERE key = ?"
        database.execute(change, [samples, empty])
        database.execute("UPDATE replies SET reply = '{' WHERE key = ?", [damaged])
    with ReplyCache(path) as cache:
        assert others and all(cache.get(key) for key in others)
    with closing(sqlite3.connect(path)) as database:
        assert {key for (key,) in database.execute("SELECT key FROM replies")} == {damaged, *others}


def test_the_cache_still_answers_each_request(stored):
    with (
        RunStore.open(stored / "runs" / "solve") as store,
        ReplyCache(stored / "home/replies.sqlite") as cache,
    ):
        calls, model = list(store.ledger.calls()), store.identity["model identity"]
        assert calls and all(cache.get(call_key(model, call.request)) == call.reply for call in calls)


def test_a_tuned_prompt_and_a_sequence_of_forms_open(tmp_path):
    stored = unpacked(Path(__file__).with_name("2.tar.xz"), tmp_path)
    *_, last = epic.render_prompt(stored / "runs/prompt/templates.toml", {"Number": "item 1000"})
    assert "item 1000" in last["content"] and Template.load(stored / "runs/forms/templates.toml").then


def test_templates_bugs_and_studies_load(stored):
    for job, kind in (("tune", Templates), ("project", Templates), ("issue", IssueTemplates)):
        path = stored / "runs" / job / "templates.toml"
        assert missing(tomllib.loads(kind.load(str(path)).to_toml()), contents(path)) == []
    assert len(load_bugs(str(stored / "made" / "bugs.jsonl")).bugs) == 4
    assert Study.read(str(stored / "study.toml")).seeds == [0, 1]


def test_a_finished_run_keeps_a_file_that_was_edited(stored):
    (edited := stored / "runs" / "project" / "patch.diff").write_text("mine")
    epic.resume(edited.parent)
    assert edited.read_text() == "mine"


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("interface-*")), ids=lambda path: path.name
)
def test_every_released_name_argument_and_flag_is_still_offered(path):
    today = interface()
    for name, parts in json.loads(path.read_text()).items():
        assert set(parts) <= set(today[name]), name
