"""Forks the supervisors of a project's commands, which is quicker than starting an interpreter for each."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from epic.sandbox.client import fault

_START = (
    "import sys; sys.path.append(sys.argv[1]); from epic.sandbox.project.supervisor import serve; serve()"
)
PATIENCE = 30.0
"""Seconds to wait for a launcher or a supervisor that should answer at once."""


class Launcher:
    """EPiC's end of a process that runs no code of the project. One thread at a time may use it."""

    def __init__(self) -> None:
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def fork(self, descriptors: Sequence[int]) -> None:
        """Start a supervisor, and hand it these descriptors: its channel, its output and maybe a server's."""
        if self._running and self._running[0].poll() is not None:
            self.close()
        self._running = self._running or _start()
        process, requests = self._running
        with contextlib.suppress(OSError):
            socket.send_fds(requests, [b"\0"], descriptors)
            if requests.recv(1):  # macOS may drop a descriptor that its sender closes before it arrives.
                return
        self.kill()
        assert process.stderr
        last_words = process.stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
        raise fault(None, last_words or "its launcher ended")

    def kill(self) -> None:
        """End the launcher and its supervisors, which share its process group. `fork` starts another."""
        if self._running:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._running[0].pid, signal.SIGKILL)
            self._running[0].wait()

    def close(self) -> None:
        """Wait for the launcher to end. Its commands must have been closed."""
        if not self._running:
            return
        process, requests = self._running
        requests.close()
        try:
            process.communicate(timeout=PATIENCE)
        except subprocess.TimeoutExpired:
            self.kill()
        self._running = None


def _start() -> tuple[subprocess.Popen[bytes], socket.socket]:
    ours, theirs = socket.socketpair()
    ours.settimeout(PATIENCE)
    with theirs:
        theirs.setblocking(True)
        process = subprocess.Popen(
            [sys.executable, "-ISB", "-c", _START, Path(__file__).parents[3]],
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env={name: value for name, value in os.environ.items() if name.endswith("LIBRARY_PATH")},
            start_new_session=True,  # Out of reach of the terminal's Ctrl-C.
        )
    return process, ours
