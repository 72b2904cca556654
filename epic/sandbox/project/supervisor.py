"""A small process that starts one confined command, and sees to it that nothing outlives it."""

import contextlib
import errno
import os
import resource
import select
import signal
import socket
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NoReturn

from epic.sandbox import seatbelt, syscalls, wire
from epic.sandbox.confinement import Confinement
from epic.sandbox.libc import syscall
from epic.sandbox.profile import Profile
from epic.sandbox.project import namespaces

_CHANNEL = 0
_PR_SET_CHILD_SUBREAPER = 36


class _ProjectConfinement(Confinement):
    """Build tools make every kind of system call, and reserve far more addresses than they use."""

    def __init__(self, profile: Profile, *, network: bool) -> None:
        self._network = network
        super().__init__(profile)

    def _seatbelt_policy(self, profile: Profile) -> str:
        return seatbelt.project_policy(profile, network=self._network)

    def _prepare_limits(self, profile: Profile) -> None:
        for name, kind, wanted in (
            ("memory limit", resource.RLIMIT_DATA, profile.memory_bytes),
            ("file size limit", resource.RLIMIT_FSIZE, profile.file_bytes),
            ("core dump limit", resource.RLIMIT_CORE, 0),
        ):
            soft = resource.getrlimit(kind)[0]
            limit = wanted if soft == resource.RLIM_INFINITY else min(soft, wanted)
            self._steps[name] = partial(resource.setrlimit, kind, (limit, limit))

    def _rehearse(self) -> dict[str, str]:
        for name in ("seccomp", "process limit"):
            self._steps.pop(name, None)
            self.missing.pop(name, None)
        return super()._rehearse()


def serve() -> NoReturn:
    """The launcher. Standard input is a socket, whose messages each bring a new supervisor's descriptors."""
    requests = socket.socket(fileno=_CHANNEL)
    while descriptors := socket.recv_fds(requests, 1, 3)[1]:
        if os.fork() == 0:
            requests.detach()
            _supervise(*descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        requests.send(b"\0")
        _reap(os.WNOHANG)
    _reap(0)
    os._exit(0)


def _reap(options: int) -> None:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, options)[0]:
            continue


def _supervise(channel: int, output: int, server: int | None = None) -> NoReturn:
    os.dup2(channel, _CHANNEL)  # This closes the launcher's socket, which no command may hold.
    os.dup2(output, 1)
    os.dup2(output, 2)
    os.close(channel)
    os.close(output)
    _keep(server)
    os._exit(0)


def _keep(server: int | None) -> None:
    """Standard input is a socket. Each message on it asks for a sweep, and its end ends everything."""
    script, folder, variables, fields, network, tmp = wire.receive(_CHANNEL)
    if server is not None:
        variables["EPIC_SERVER"] = str(server)
    confinement = _prepare(Profile(*fields), network, tmp)
    ended, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    pid = os.fork()
    if pid == 0:
        _become(script, folder, variables, confinement)
    try:
        with contextlib.suppress(EOFError, ConnectionError):
            _say("started", confinement.missing)
            status = _wait(pid, ended)
            _sweep(spare=None)
            _say("ended", status)
    finally:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
        _sweep(spare=None)


def try_confined(attempts: dict[str, str]) -> tuple[list[str], dict[str, str]]:
    """Confine this process as a command would be, with nothing granted, and run each Python statement.

    Returns the names of those that succeeded, and the mechanisms that are missing.
    """
    confinement = _prepare(Profile((), (), frozenset()), network=False, tmp=None)
    confinement.enter()
    succeeded = []
    for name, statement in attempts.items():
        with contextlib.suppress(OSError):
            exec(statement, {})
            succeeded.append(name)
    return succeeded, confinement.missing


def _prepare(profile: Profile, network: bool, tmp: tuple[str, list[str]] | None) -> Confinement:
    """Enter the namespaces, and return the rest of the confinement, which the command is to enter."""
    if sys.platform == "darwin":  # Seatbelt does the work of the namespaces, but /tmp stays the real one.
        missing = {"subreaper": "Linux only"}
    else:
        missing = _isolate(profile, network, tmp)
        if tmp and "read-only mounts" not in missing:
            profile = profile._replace(writable=(*profile.writable, "/tmp"))
    confinement = _ProjectConfinement(profile, network=network)
    confinement.missing = missing | confinement.missing
    return confinement


def _say(*message: object) -> None:
    os.write(_CHANNEL, wire.encode(message))


def _isolate(profile: Profile, network: bool, tmp: tuple[str, list[str]] | None) -> dict[str, str]:
    steps: dict[str, Callable[[], object]] = (
        {} if network else {"network namespace": namespaces.leave_network}
    )
    steps["read-only mounts"] = partial(namespaces.freeze_disk, profile.writable, tmp)
    prctl = syscalls.numbers(os.uname().machine).get("prctl")
    if sys.platform != "linux" or prctl is None:
        return dict.fromkeys([*steps, "subreaper"], "Linux on 64-bit x86 and Arm only")
    steps["subreaper"] = partial(syscall, prctl, _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    missing = {}
    for name, step in steps.items():
        if code := _refusal(step):
            missing[name] = os.strerror(code)
        else:
            step()
    return missing


def _refusal(step: Callable[[], object]) -> int:
    """Try it in a child: some systems grant a namespace, then refuse what makes it usable."""
    pid = os.fork()
    if pid == 0:
        code = errno.EPERM
        try:
            step()
            code = 0
        except OSError as error:
            code = error.errno or code
        finally:
            os._exit(code)
    return abs(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def _become(script: str, folder: str, variables: dict[str, str], confinement: Confinement) -> NoReturn:
    try:
        os.setpgid(0, 0)
        os.chdir(folder)
        os.dup2(os.open(os.devnull, os.O_RDONLY), _CHANNEL)
        for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT):
            signal.signal(number, signal.SIG_DFL)
        confinement.enter()
        os.execve("/bin/sh", ["sh", "-c", script], variables)
    except OSError as error:
        os.write(2, f"{error}\n".encode())
    finally:
        os._exit(126)


def _wait(pid: int, ended: int) -> int:
    while True:
        ready = select.select([_CHANNEL, ended], [], [])[0]
        if ended in ready:
            os.read(ended, 4096)
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                if child[0] == pid:
                    return os.waitstatus_to_exitcode(child[1])
        if _CHANNEL in ready:
            wire.receive(_CHANNEL)
            _sweep(spare=pid)
            _say("swept", None)


def _sweep(spare: int | None) -> None:
    """Orphans become this process's children, however they detach. Killing one orphans the next."""
    while children := [child for child in _children() if child != spare]:
        for child in children:
            os.kill(child, signal.SIGKILL)
        for child in children:
            os.waitpid(child, 0)


def _children() -> list[int]:
    me = os.getpid()
    with contextlib.suppress(OSError):
        return [int(word) for word in Path(f"/proc/{me}/task/{me}/children").read_text().split()]
    found = []
    for status in Path("/proc").glob("[0-9]*/stat"):  # Not every kernel has that list.
        with contextlib.suppress(OSError, IndexError):
            if int(status.read_bytes().rpartition(b")")[2].split()[1]) == me:
                found.append(int(status.parent.name))
    return found
