"""A real Dask scheduler and two worker processes, on loopback."""

import os
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager

import pytest

import epic
from epic.core.errors import InputError
from tests.endpoint import serve
from tests.experiments.sweep.kit import BASE, VARY, results, sweep, write_study, write_tuning_study
from tests.solve import kit

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("distributed")


@contextmanager
def running_cluster(folder):
    """The scheduler's address, and its workers by their API keys. Each has folders of its own."""
    with ExitStack() as stack:
        loopback = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
        scheduler = distributed.LocalCluster(n_workers=0, scheduler_kwargs={"dashboard": False}, **loopback)
        stack.enter_context(scheduler)
        workers = {}
        for key in ("KEY_MARKER_1", "KEY_MARKER_2"):
            (home := folder / key).mkdir()
            command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
            options = ["--host", "127.0.0.1", "--nthreads", "2", "--no-nanny", "--no-dashboard"]
            own = {"OPENAI_API_KEY": key, "EPIC_HOME": str(home), "TMPDIR": str(home)}
            own["EPIC_VOCABULARY"] = "bytes"
            process = subprocess.Popen(
                command + options, cwd=home, env=os.environ | own, stderr=subprocess.DEVNULL
            )
            workers[key] = stack.enter_context(process)
            stack.callback(process.kill)
        scheduler.wait_for_workers(2, timeout=120)
        yield scheduler, workers


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture
def own_cluster(tmp_path):
    with running_cluster(tmp_path) as running:
        yield running


def test_a_killed_worker_changes_no_result_and_the_budget_holds(tmp_path, own_cluster):
    (scheduler, workers), killing = own_cluster, threading.Lock()
    path, out = write_study(tmp_path, BASE + "max_tokens = 64\n" + VARY), tmp_path / "dask"

    def keys():
        return [headers.get("Authorization", "") for page, headers in server.visits if "chat" in page]

    def answer(body):
        with killing:
            victim = workers.get(keys()[-1].removeprefix("Bearer "))
            if victim and len(server.requests) > 4 and all(w.poll() is None for w in workers.values()):
                victim.kill()
                victim.wait()
        return kit.model(body)

    with serve(answer) as server:
        whole = sweep(path, tmp_path / "one", server, workers=1).summary["billed_tokens"]
        sweep(path, tmp_path / "eight", server, workers=8)
        server.requests, server.visits, server.billed = [], [], 0
        paused = sweep(path, out, server, scheduler.scheduler_address, budget_tokens=whole // 2, workers=4)
        assert paused.pause.reason == "budget" and server.billed <= whole // 2
        summary = epic.resume(out, budget_tokens=10 * whole)
        assert set(keys()) == {f"Bearer {key}" for key in workers}
        assert summary["billed_tokens"] == whole < server.billed <= whole + summary["lost_tokens"]
    assert sorted(worker.poll() is None for worker in workers.values()) == [False, True]
    assert results(out) == results(tmp_path / "one") == results(tmp_path / "eight")
    assert not any(b"KEY_MARKER" in file.read_bytes() for file in out.iterdir())
    assert not [file for key in workers for file in (tmp_path / key).rglob("*.sqlite")]


def test_a_bad_address_is_named(tmp_path):
    with serve(kit.model) as server, pytest.raises(InputError, match="Cannot reach a Dask scheduler"):
        sweep(write_study(tmp_path), tmp_path / "run", server, "nonsense://127.0.0.1:1")


def test_a_plugin_that_the_workers_lack_runs_in_a_study(tmp_path, cluster, monkeypatch):
    (tmp_path / "mine_alone.py").write_text("def shout(text, rng):\n    return text.upper()\n")
    monkeypatch.chdir(tmp_path)
    path = write_study(tmp_path, '[vary]\nmutator = ["mine_alone:shout"]', seeds=[0], tasks=1)
    with serve(lambda body: kit.model(body, code="None")) as server:
        assert sweep(path, tmp_path / "run", server, cluster[0].scheduler_address).summary["cells_done"] == 2
    assert any("TAKE X" in str(body) for body in server.requests)


def test_tunings_run_side_by_side_on_the_workers_with_the_same_results(tmp_path, cluster):
    path = write_tuning_study(tmp_path, 'model = ["cheap", "dear"]', seeds=[0])
    arrived = {"cheap": threading.Event(), "dear": threading.Event()}

    def once_both_have_begun(body):
        arrived[body["model"]].set()
        assert all(event.wait(60) for event in arrived.values())
        return "even"

    with serve(once_both_have_begun) as server:
        options = {"base_url": server.url, "cache": False, "workers": 4}
        epic.run_sweep(path, tmp_path / "dask", scheduler=cluster[0].scheduler_address, **options)
        assert all(
            "KEY_MARKER" in headers["Authorization"] for page, headers in server.visits if "chat" in page
        )
        epic.run_sweep(path, tmp_path / "here", **options)
    assert results(tmp_path / "dask") == results(tmp_path / "here")
