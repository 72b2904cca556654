import socket
import struct
import subprocess
import sys

import pytest

from epic.core.task import Suite
from epic.sandbox import seccomp, syscalls
from epic.sandbox.checks import self_check
from epic.sandbox.functions import Sandbox

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
RIGHT = ("def f(): return 1", Suite("f", ("assert f() == 1",)))


@pytest.fixture
def bystander():
    with subprocess.Popen([sys.executable, "-Sc", "open(0).read()"], stdin=subprocess.PIPE) as process:
        yield process


@pytest.fixture
def refusal(outcomes, needs_landlock):
    def attempt(action, **names):
        program = f"import fcntl, os, resource, socket, subprocess\nglobals().update({names!r})\n"
        (outcome,) = outcomes(f"{program}def f(): {action}", "f()")
        return outcome.detail.partition(":")[0]

    return attempt


@pytest.mark.parametrize(
    "action",
    [
        "open(path).read()",
        "open(path, 'a')",
        "open(path + '.new', 'w')",
        "os.listdir(os.path.dirname(path))",
        "os.remove(path)",
        "os.truncate(path, 0)",
        "os.open(path, os.O_RDONLY | os.O_TRUNC)",
        "os.rename(path, 'mine')",
        "os.link(path, 'mine')",
        "os.symlink(path, 'mine'); open('mine', 'w')",
        "os.chmod(path, 0o777)",
        "os.symlink(path, 'mine'); os.chmod('mine', 0o777)",
        "os.chmod(os.path.relpath(path), 0o777)",
        "os.chown(path, os.getuid(), -1)",
        "os.utime(path, (0, 0))",
        "os.setxattr(path, 'user.a', b'b')",
    ],
)
def test_other_files_are_out_of_reach(refusal, tmp_path, action):
    path = tmp_path / "private"
    path.write_text("secret")
    before = path.stat()
    assert refusal(action, path=str(path)) in ("PermissionError", "OSError")
    assert (path.stat(), list(tmp_path.iterdir())) == (before, [path])


@pytest.mark.parametrize(
    "action",
    [
        "os.kill(pid, 15)",
        "open(f'/proc/{pid}/environ').read()",
        "os.readlink(f'/proc/{pid}/cwd')",
        "resource.prlimit(pid, resource.RLIMIT_NOFILE, (1, 1))",
        "os.setpriority(os.PRIO_PROCESS, pid, 19)",
        "fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, pid)",
        "os.fork() or os._exit(0)",
        "subprocess.run(['true'])",
        "os.setsid()",
        "os.memfd_create('beyond the memory limit')",
        "socket.socket(type=socket.SOCK_DGRAM)",
        "socket.socket(socket.AF_UNIX)",
        "socket.socketpair(type=socket.SOCK_DGRAM)",
    ],
)
def test_other_processes_and_sockets_are_out_of_reach(refusal, bystander, action):
    assert refusal(action, pid=bystander.pid) == "PermissionError"
    assert bystander.poll() is None


def test_no_connection_arrives(refusal):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        assert (
            refusal("socket.socket().connect(address)", address=listener.getsockname()) == "PermissionError"
        )
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_limits_cannot_be_raised(refusal):
    assert refusal("resource.setrlimit(resource.RLIMIT_AS, (-1, -1))") == "ValueError"


def test_the_api_key_is_not_in_the_environment(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-planted")
    with Sandbox(1) as sandbox:
        assert sandbox.run(
            "import os\nf = os.environ.copy", Suite("f", ("assert 'sk-' not in str(f())",))
        ).passed


def test_every_check_holds(needs_landlock):
    checks = self_check()
    assert len(checks) >= 12
    assert [check for check in checks if not check.ok] == []


def decide(code, architecture, number, argument=0):
    """Interpret the filter, since this machine can run it for one processor only."""
    data = struct.pack("<II8x6Q", number, architecture, *[argument] * 6)
    steps, at, value = list(struct.iter_unpack("<HBBI", code)), 0, 0
    while True:
        operation, yes, no, operand = steps[at]
        at += 1
        if operation == 0x06:
            return operand
        if operation == 0x20:
            value = struct.unpack_from("<I", data, operand)[0]
        elif operation == 0x54:
            value &= operand
        else:
            at += yes if {0x15: value == operand, 0x35: value >= operand}[operation] else no


@pytest.mark.parametrize(("machine", "architecture"), [("x86_64", 0xC000003E), ("aarch64", 0xC00000B7)])
def test_the_filter_allows_what_is_listed_and_no_more(machine, architecture):
    code, numbers = seccomp.allowing(syscalls.COMPUTING, machine), syscalls.numbers(machine)
    listed = {*syscalls.COMPUTING, "open", "openat", "fcntl", "prlimit64"}
    allowed = {n for n in [*range(600), 2**30 + 41] if decide(code, architecture, n) == seccomp.ALLOW}
    assert allowed == {number for name, number in numbers.items() if name in listed}
    assert decide(code, architecture, numbers["clone"], 0x3D0F00) == seccomp.ALLOW
    assert decide(code, 0x40000003, numbers["read"]) != seccomp.ALLOW
