"""EPiC's end of one confined command."""

import contextlib
import os
import select
import socket
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from epic.core.notices import warn_once
from epic.sandbox import exposure, wire
from epic.sandbox.client import fault, interrupted
from epic.sandbox.profile import Profile
from epic.sandbox.project.launcher import PATIENCE, Launcher

TICK = 0.05
_KEPT_BYTES = 32_768
_CONSEQUENCES = {
    "network namespace": "use the network",
    "Landlock": "read your files",
    "Seatbelt": "read and write your files, and use the network",
    "read-only mounts": "change the modes of your files",
    "subreaper": "leave processes running",
}


class Launch(NamedTuple):
    script: str
    folder: Path
    variables: Mapping[str, str]
    profile: Profile
    network: bool
    tmp: tuple[str, list[str]] | None = None
    """The mounts of a private /tmp."""


class Process:
    """With `preload`, the command's interpreter waits, and each `fork` runs the rest of the command."""

    def __init__(self, launcher: Launcher, launch: Launch, preload: Path | None = None) -> None:
        self.status: int | None = None
        """The exit status, once the command and all that it started have ended."""
        self.forked = False
        self._fork_signal = 0
        self._head, self._tail = b"", b""
        self._launcher = launcher
        variables = {**launch.variables, **({"EPIC_PRELOAD": str(preload)} if preload else {})}
        with contextlib.ExitStack() as ours, contextlib.ExitStack() as theirs:
            self._supervisor, supervisor_end = socket.socketpair()
            self._server, server_end = socket.socketpair()
            self._pipe, output = os.pipe()
            for end in (self._supervisor, supervisor_end, self._server, server_end):
                end.setblocking(True)
            ours.enter_context(self._supervisor)
            ours.enter_context(self._server)
            ours.callback(os.close, self._pipe)
            theirs.enter_context(supervisor_end)
            theirs.enter_context(server_end)
            theirs.callback(os.close, output)
            launcher.fork([supervisor_end.fileno(), output, *([server_end.fileno()] if preload else [])])
            self._descriptors = ours.pop_all()
        os.set_blocking(self._pipe, False)
        self._sources = [self._pipe, self._supervisor.fileno()]
        self._sources += [self._server.fileno()] if preload else []
        profile = tuple(launch.profile)
        self._send((launch.script, str(launch.folder), variables, profile, launch.network, launch.tmp))

    @property
    def output(self) -> str:
        """Its beginning and its end."""
        return (self._head + self._tail).decode(errors="replace")

    @property
    def killed_by(self) -> int:
        """The signal that ended the last run, or 0."""
        status = self.status or 0
        return self._fork_signal or max(0, -status, status - 128)

    def fork(self) -> None:
        self.forked, self._fork_signal = True, 0
        with contextlib.suppress(OSError):  # `poll` will find that it has ended.
            self._server.send(b"\0")

    def poll(self, seconds: float) -> None:
        """Wait up to so long for output, or for the end of the command or of the forked run."""
        waiter = select.poll()
        for source in self._sources:
            waiter.register(source, select.POLLIN)
        for source, _ in waiter.poll(seconds * 1000):
            if self.status is not None:
                break
            if source == self._pipe:
                self._drain()
            elif source == self._supervisor.fileno():
                self._hear()
                break
            else:
                self._end_fork()
                break

    def wait(self, seconds: float, stopping: threading.Event) -> None:
        """Wait up to so long for the end of the command."""
        end = time.monotonic() + seconds
        while self.status is None and time.monotonic() < end:
            if stopping.is_set():
                raise interrupted()
            self.poll(TICK)

    def close(self) -> None:
        """Kill whatever still runs."""
        with self._descriptors:
            self._server.close()
            self._supervisor.settimeout(PATIENCE)
            try:
                # The supervisor answers the end of its input by killing everything, and then ends.
                self._supervisor.shutdown(socket.SHUT_WR)
                while self._supervisor.recv(4096):
                    continue
            except TimeoutError:
                self._launcher.kill()
            except OSError:
                pass  # It has ended already.

    def _send(self, message: object) -> None:
        with contextlib.suppress(OSError):  # `_hear` will say why.
            self._supervisor.sendall(wire.encode(message))

    def _end_fork(self) -> None:
        with contextlib.suppress(OSError):
            if ending := self._server.recv(1):
                self._fork_signal = ending[0]
                self._send("sweep")
                while self._hear() == "started":
                    continue
                self.forked = False
                return
        self._sources.remove(self._server.fileno())

    def _hear(self) -> str:
        try:
            kind, value = wire.receive(self._supervisor.fileno())
        except (EOFError, OSError) as error:
            self._drain()
            raise fault(None, self.output.strip().rpartition("\n")[2] or "its supervisor ended") from error
        if kind == "started":
            _warn_of(value)
        elif kind == "ended":
            self.status = value
            self._drain()
        return str(kind)

    def _drain(self) -> None:
        try:
            data = os.read(self._pipe, 2**20)
        except BlockingIOError:
            return
        if not data and self._pipe in self._sources:
            self._sources.remove(self._pipe)
        room = _KEPT_BYTES - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-_KEPT_BYTES:]


def _warn_of(missing: dict[str, Any]) -> None:
    if missing:
        lacks = exposure.listed(missing)
        risks = [_CONSEQUENCES[name] for name in missing if name in _CONSEQUENCES]
        risks += ["write to your files"] if {"Landlock", "read-only mounts"} <= missing.keys() else []
        can = f" They can: {'; '.join(risks)}." if risks else ""
        warn_once(f"The project's tests run without: {lacks}.{can}")
