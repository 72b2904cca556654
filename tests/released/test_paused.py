"""A run that a release left half done goes on with today's search."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock

import epic
from epic.store.run import RunStore
from epic.store.versions import SEARCH_VERSION
from tests.endpoint import serve
from tests.released import paused
from tests.released.archives import (
    PAUSED,
    billed_tokens,
    missing,
    results,
    runs_in,
    short_name,
    sql,
    unpacked,
)
from tests.solve.kit import write_tasks


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """Unpacks a run, and returns its folder and its command."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")

    def unpack(archive, name, folder="runs"):
        run = unpacked(archive, tmp_path) / folder / name
        paused.move(run, "/stored", tmp_path)
        return run, paused.commands(tmp_path)[name]

    # The stored runs name one port, so test processes that run side by side take turns.
    with FileLock(Path(tempfile.gettempdir(), f"epic-test-port-{paused.PORT}-{os.getuid()}.lock")):
        yield unpack


@pytest.mark.slow
@pytest.mark.parametrize(("archive", "name"), runs_in(PAUSED), ids=short_name)
@pytest.mark.parametrize("how", ["resume", "the same command"])
def test_a_paused_run_finishes_and_pays_for_no_reply_that_it_has(archive, name, how, stored):
    run, command = stored(archive, name)
    calls_query = "SELECT id, key, request, reply, bill FROM calls ORDER BY id"
    calls, kept, billed = sql(run, calls_query), results(run), billed_tokens(run)
    with serve(command[0], port=paused.PORT) as server:
        summary = epic.resume(run) if how == "resume" else paused.give(command, run, server)
        sent = len(server.requests)
        if how == "resume":  # The command must still find the run, whose defaults may not be today's.
            again = paused.give(command, run, server)
            assert len(server.requests) == sent and again["tokens"] == summary["tokens"]
    assert summary["stop_reason"] == "done" and summary["finished"] == summary["tasks"]
    assert summary["search_versions"] == [1, SEARCH_VERSION]
    assert missing(results(run), kept) == []
    if summary["job"] == "sweep":
        cells = {json.loads(line)["cell"] for line in (run / "tasks.jsonl").read_text().splitlines()}
        assert kept and {kind.split("/")[0] for kind, _ in kept} <= cells
    now = sql(run, calls_query)
    assert now[: len(calls)] == calls
    bought = [key for _, key, _, _, bill in now[len(calls) :] if bill]
    assert len(bought) == sent and not set(bought) & {key for _, key, _, reply, _ in calls if reply}
    assert summary["billed_tokens"] == billed_tokens(run) >= billed


@pytest.mark.slow
@pytest.mark.parametrize(("archive", "name"), runs_in(PAUSED, "finished"), ids=short_name)
def test_the_same_command_finds_its_finished_run(archive, name, stored):
    run, command = stored(archive, name, "finished")
    kept = results(run)
    with serve(command[0], port=paused.PORT) as server:
        summary = paused.give(command, run, server)
    assert not server.requests and summary["search_versions"] == [1] and summary["stop_reason"] == "done"
    assert kept and missing(results(run), kept) == []


def test_a_restarted_run_counts_the_tokens_of_an_unbroken_one_and_reuses_replies(stored, caplog):
    run, command = stored(PAUSED[1], "tasks")
    with serve(command[0], port=paused.PORT):
        summary = epic.resume(run)
    assert "Another release of EPiC began" in caplog.text
    assert summary["tokens"] == sum(result["tokens"] for result in results(run).values())
    assert summary["cached_calls"] > 0


def test_the_old_bill_counts_against_the_budget(stored):
    run, command = stored(PAUSED[1], "prompt")
    with serve(command[0], port=paused.PORT) as server, pytest.raises(epic.Paused, match="budget"):
        epic.resume(run, budget_tokens=billed_tokens(run))
    assert not server.requests


@pytest.mark.parametrize(
    ("change", "named"), [({"seed": 1}, "seed"), ({"limit": None}, "limit"), ({"method": "direct"}, "method")]
)
def test_a_command_with_other_settings_is_refused(stored, change, named):
    run, (*start, settings) = stored(PAUSED[1], "tasks")
    with serve(start[0], port=paused.PORT) as server, pytest.raises(epic.InputError, match=f"{named}: was"):
        paused.give((*start, settings | change), run, server)
    assert not server.requests


def test_a_command_with_other_data_or_another_endpoint_is_refused(stored):
    run, command = stored(PAUSED[1], "tasks")
    with serve(command[0]) as server, pytest.raises(epic.InputError, match="model identity: was"):
        paused.give(command, run, server)
    write_tasks(command[2], 3)
    with (
        serve(command[0], port=paused.PORT) as server,
        pytest.raises(epic.InputError, match="tasks checksum"),
    ):
        paused.give(command, run, server)


KILLED_WHILE_MIGRATING = """
import os, signal, sys
from epic.store import run_format_2
from epic.store.run import RunStore

def die(database):
    assert database.total_changes
    database.execute("PRAGMA cache_size = 1")  # Push the uncommitted pages out to the log.
    database.execute("UPDATE calls SET reply = reply || ' '")
    os.kill(os.getpid(), signal.SIGKILL)

run_format_2._migrate_tasks = die
RunStore.open(sys.argv[1])
"""


def test_a_migration_that_is_killed_loses_nothing(stored):
    run, _ = stored(PAUSED[0], "sweep")
    tables = ("facts", "records", "calls", "charges", "individuals", "pragma_user_version")
    before = [sql(run, f"SELECT * FROM {table}") for table in tables]
    kept = results(run)
    ended = subprocess.run([sys.executable, "-c", KILLED_WHILE_MIGRATING, run], check=False)
    assert ended.returncode == -signal.SIGKILL and (run / "run.sqlite-wal").stat().st_size > 0
    assert [sql(run, f"SELECT * FROM {table}") for table in tables] == before
    with RunStore.open(run) as store:
        assert store.search_versions == [1]
    assert missing(results(run), kept) == []


def test_a_restart_that_fails_changes_nothing(stored, monkeypatch):
    run, command = stored(PAUSED[1], "prompt")
    RunStore.open(run).close()
    before = [sql(run, f"SELECT * FROM {table}") for table in ("facts", "records", "calls", "charges")]

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("epic.runs.job.public_settings", interrupt)
    with serve(command[0], port=paused.PORT), pytest.raises(KeyboardInterrupt):
        epic.resume(run)
    assert [
        sql(run, f"SELECT * FROM {table}") for table in ("facts", "records", "calls", "charges")
    ] == before
