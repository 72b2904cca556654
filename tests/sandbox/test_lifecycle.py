import errno
import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from epic.core.errors import HarnessError, Paused
from epic.core.task import Suite
from epic.sandbox.functions import Sandbox

SUITE = Suite("f", ("assert f() == 1",), seconds=60)
RIGHT = "def f(): return 1"
WAITS = """
import os, time
def f():
    open('started', 'w').close()
    while not os.path.exists('go'): time.sleep(0.01)
    return 1
"""
OWNER = f"""
import signal
from epic.core.task import Suite
from epic.sandbox.functions import Sandbox
signal.signal(signal.SIGINT, lambda *_: None)
with Sandbox(1) as sandbox:
    print(sandbox.run({WAITS!r}, {SUITE!r}).outcomes[0].status)
"""


def until(condition):
    for _ in range(6000):
        if found := condition():
            return found
        time.sleep(0.01)
    pytest.fail("it never happened")


def gone(processes):
    def running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(running, processes))


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    return tmp_path


def started(folder):
    return until(lambda: next(folder.glob("*/started"), None))


def processes_in(folder):
    """This test's own servers and their children, oldest first."""
    family = psutil.Process().children(recursive=True)
    return [p for p in family if not gone([p]) and str(folder.resolve()) in " ".join(p.cmdline())]


@pytest.mark.slow
def test_many_threads_get_their_own_verdicts_from_few_servers(temporary):
    def run(n):
        return sandbox.run(f"def f(): return {n}", Suite("f", (f"assert f() == -{n % 5 + 1}",)))

    with Sandbox(2) as sandbox, ThreadPoolExecutor(64) as pool:
        assert processes_in(temporary) == []
        details = [verdict.outcomes[0].detail for verdict in pool.map(run, range(128))]
        assert 1 <= len(processes_in(temporary)) <= 2
    assert details == [f"returned {n}" for n in range(128)]
    assert (processes_in(temporary), list(temporary.iterdir())) == ([], [])


def test_closing_interrupts_running_and_waiting_calls(temporary):
    with ThreadPoolExecutor(3) as pool, Sandbox(1) as sandbox:
        calls = [pool.submit(sandbox.run, WAITS, SUITE) for _ in range(3)]
        started(temporary)
        processes = processes_in(temporary)
        sandbox.close()
        assert [call.exception().reason for call in calls] == ["interrupted"] * 3
    assert len(processes) == 2
    assert gone(processes)
    assert list(temporary.iterdir()) == []
    with pytest.raises(Paused):
        sandbox.run(RIGHT, SUITE)


def test_ctrl_c_does_not_reach_the_program(temporary):
    command = [sys.executable, "-c", OWNER]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as owner:
        marker = started(temporary)
        os.killpg(owner.pid, signal.SIGINT)
        marker.with_name("go").touch()
        assert owner.communicate()[0] == b"passed\n"


def test_killing_the_owner_leaves_nothing(temporary):
    with subprocess.Popen([sys.executable, "-c", OWNER]) as owner:
        started(temporary)
        processes = psutil.Process(owner.pid).children(recursive=True)
        owner.kill()
    assert len(processes) == 2
    until(lambda: gone(processes))
    assert list(temporary.iterdir()) == []


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_a_killed_server_is_a_harness_error_and_is_replaced(temporary):
    with ThreadPoolExecutor(1) as pool, Sandbox(1) as sandbox:
        call = pool.submit(sandbox.run, WAITS, SUITE)
        started(temporary)
        server, child = processes_in(temporary)
        server.kill()
        assert isinstance(call.exception(), HarnessError)
        until(lambda: gone([child]))
        assert sandbox.run(RIGHT, SUITE).passed


def test_a_full_disk_pauses(monkeypatch):
    def full(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "mkdtemp", full)
    with Sandbox(1) as sandbox, pytest.raises(Paused) as pause:
        sandbox.run(RIGHT, SUITE)
    assert pause.value.reason == "disk"
