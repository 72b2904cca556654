import os
import socket
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from epic.core.errors import Paused
from epic.sandbox import landlock
from epic.sandbox.libc import syscall
from epic.sandbox.project.runner import ProjectRunner
from epic.sandbox.project.workspace import Workspace
from tests.sandbox.project.conftest import BUGGY, FIXED, PYTHON, UNITTEST, status, write


def landlock_version():
    try:
        return syscall(landlock.CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0


def allowed(project, actions, **options):
    """The actions that raise nothing when a test takes them."""
    tests = "".join(f"    def test_{name}(self): {action}\n" for name, action in actions.items())
    header = (
        "import multiprocessing, os, pathlib, socket, subprocess, tempfile, unittest\n"
        "class T(unittest.TestCase):\n"
    )
    write(project, {"test_calc.py": header + tests})
    with ProjectRunner(project, UNITTEST, **options) as runner:
        baseline = runner.baseline(coverage=False)
    assert len(baseline.passing) + len(baseline.failures) == len(actions)
    return {test.partition(".T.test_")[2] for test in baseline.passing}


def running(mark):
    return [each for each in psutil.process_iter(["cmdline"]) if mark in " ".join(each.info["cmdline"] or ())]


@pytest.mark.slow
@pytest.mark.skipif(
    os.system("unshare -Urnm true") or not landlock_version(), reason="needs Landlock, namespaces"
)
def test_the_profile(project, tmp_path, monkeypatch):
    home = write(tmp_path / "home", {"secret": "", ".m2/settings.xml": "", ".m2/repository/a.jar": ""})
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("SERVICE_TOKEN", "made up")
    (project / "inner").symlink_to(project / "calc.py")
    (project / "outer").symlink_to(home / "secret")
    original = str(project / "calc.py")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connect = f"socket.create_connection({listener.getsockname()}).close()"
        permitted = {
            "copy": "open('new', 'w').close(); os.chmod('new', 0); open('inner', 'w').write('gone')",
            "scratch": "tempfile.mkdtemp(); multiprocessing.Lock()",
            "subprocess": "subprocess.run(['sh', '-c', 'head -c 30000000 /dev/zero'], check=True)",
            "local": "s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())",
            "cache": "open(os.path.expanduser('~/.m2/repository/a.jar'))",
        }
        denied = {
            "home": f"open({str(home / 'secret')!r})",
            "passwords": f"open({str(home / '.m2/settings.xml')!r})",
            "variable": "os.environ['SERVICE_TOKEN']",
            "write": f"open({original!r}, 'w')",
            "mode": f"os.chmod({original!r}, 0o777)",
            "link": "open('outer', 'w')",
            "network": connect,
        }
        assert allowed(project, permitted | denied) == set(permitted)
        granted = allowed(project, denied, network=True, paths=[home, project])
        assert granted == {"home", "passwords", "link", "network"}
    assert (project / "calc.py").read_text() == BUGGY


@pytest.mark.slow
@pytest.mark.skipif(landlock_version() < 9, reason="needs version 9 of Landlock")
def test_a_socket_file_outside_is_out_of_reach(project, tmp_path):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(tmp_path / "s"))
        listener.listen()
        assert not allowed(project, {"it": f"socket.socket(socket.AF_UNIX).connect({str(tmp_path / 's')!r})"})


@pytest.mark.slow
def test_no_process_outlives_a_check(project):
    mark = uuid.uuid4().hex
    daemon = (
        f"import subprocess; subprocess.Popen(['sh', '-c', 'sleep 60; : {mark}'], start_new_session=True)\n"
    )
    with ProjectRunner(project, UNITTEST) as runner:
        baseline = runner.baseline(coverage=False)
        for sign, expected in (("*", "failing"), ("+", "plausible")):
            assert status(runner, baseline, daemon + BUGGY.replace("-", sign)) == expected
            assert not running(mark)


@pytest.mark.slow
def test_a_killed_launcher_is_replaced_and_none_outlives_its_runner(project):
    def launchers():
        return [one for one in psutil.Process().children() if one not in earlier]

    earlier = psutil.Process().children()
    with ProjectRunner(project, UNITTEST) as runner:
        baseline = runner.baseline(coverage=False)
        [launcher] = launchers()
        launcher.kill()
        while launcher.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.01)
        assert status(runner, baseline, FIXED) == "plausible"
    assert not launchers()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_command_inherits_no_socket_of_its_launcher_or_supervisor(project):
    links = "[path.resolve() for path in pathlib.Path('/proc/self/fd').iterdir()]"
    check = f"assert 'socket:' not in str({links})"
    assert allowed(project, {"it": check}) == {"it"}


def test_closing_interrupts_a_run(project):
    mark = uuid.uuid4().hex
    runner = ProjectRunner(project, f"{PYTHON} -c 'import time; time.sleep(60)' {mark}")
    with ThreadPoolExecutor() as pool:
        call = pool.submit(runner.baseline)
        while not running(mark) and not call.done():
            time.sleep(0.02)
        threading.Thread(target=runner.close).start()
        with pytest.raises(Paused) as stop:
            call.result()
    assert stop.value.reason == "interrupted"
    assert not running(mark)
    assert not runner.root.exists()


def test_the_copy_is_restored_and_no_link_leads_back(project, tmp_path):
    write(project, {".git/HEAD": "", "pkg/__pycache__/a.pyc": "", "pkg/a.py": "a", "pkg/b.py": "b"})
    (project / "alias").symlink_to(project / "pkg")
    (project / "up").symlink_to(tmp_path)
    workspace = Workspace(project, tmp_path / "private")
    work = workspace.work
    assert workspace.files == ("calc.py", "pkg/a.py", "pkg/b.py", "test_calc.py")
    assert (work / "alias").resolve() == work / "pkg"
    assert not (work / "up").exists()
    assert [workspace.can_hold(path) for path in ("pkg/new.py", "alias/a.py", "calc.py/a")] == [
        True,
        False,
        False,
    ]
    with workspace.patched({"pkg/a.py": b"patched", "new/c.py": b""}):
        (work / "calc.py").write_text("spoilt")
        (work / "test_calc.py").unlink()
        (work / "pkg").rename(work / "moved")
        (work / "pkg").symlink_to(project / "pkg")
    assert sorted(path.name for path in work.iterdir()) == ["alias", "calc.py", "pkg", "test_calc.py"]
    for root in (work, project):
        assert [(root / path).read_text() for path in ("calc.py", "pkg/a.py")] == [BUGGY, "a"]
