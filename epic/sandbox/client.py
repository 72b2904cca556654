"""EPiC's end of one fork server."""

import contextlib
import errno
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from epic.core import removal
from epic.core.errors import EpicError, HarnessError, Paused
from epic.sandbox import environment, wire

_START = "import sys; sys.path.append(sys.argv[1]); from epic.sandbox.server import serve; serve(sys.argv[2])"


def interrupted() -> Paused:
    return Paused("interrupted", "The sandbox was stopped before the tests ended.")


def fault(code: int | None, message: str) -> EpicError:
    if code in (errno.ENOSPC, errno.EDQUOT):
        return Paused("disk", "The disk for temporary files is full. Free some space, or set TMPDIR.")
    if code == errno.ENOMEM:
        return Paused("memory", "No memory is left for the tests. Free some, or lower --workers.")
    return HarnessError(f"The sandbox failed: {message}. Run `epic doctor` to check it.")


class Client:
    """One thread at a time makes calls. Any thread may `hang_up`."""

    def __init__(self) -> None:
        self.suite: bytes | None = None
        """The compiled suite that the server holds."""
        with contextlib.ExitStack() as undo:
            try:
                self._folder = Path(tempfile.mkdtemp(prefix="epic_")).resolve()
            except FileNotFoundError as error:  # How `tempfile` says that no folder took its trial file.
                raise OSError(errno.ENOSPC, error.strerror) from error
            undo.callback(self._folder.rmdir)
            self._socket, theirs = socket.socketpair()
            undo.callback(self._socket.close)
            self._socket.setblocking(True)
            theirs.setblocking(True)
            with theirs:
                self._process = self._spawn(theirs)
            undo.pop_all()

    def _spawn(self, channel: socket.socket) -> subprocess.Popen[bytes]:
        # As isolated as -I, which would ignore PYTHONHASHSEED.
        flags = "-SsPB" if sys.dont_write_bytecode else "-SsP"
        return subprocess.Popen(
            [sys.executable, flags, "-c", _START, Path(__file__).parents[2], self._folder],
            stdin=channel.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            cwd=self._folder,
            env=environment.variables(self._folder),
            start_new_session=True,  # Out of reach of the terminal's Ctrl-C.
        )

    def greet(self) -> dict[str, str]:
        """The first call. Returns the mechanisms that are missing, each with the reason."""
        profile = environment.function_profile(self._folder)
        return dict(self.call(environment.package_folders(), tuple(profile)))

    def call(self, *request: object) -> Any:
        try:
            self._socket.sendall(wire.encode(request))
            kind, *reply = wire.receive(self._socket.fileno())
        except (EOFError, OSError) as error:
            raise self._why_gone() from error
        if kind == "fault":
            raise fault(*reply)
        return reply[0]

    def _why_gone(self) -> EpicError:
        self.stop()
        if self._process.returncode == -signal.SIGINT:  # Ctrl-C came just before it had its own session.
            return interrupted()
        assert self._process.stderr
        last_words = self._process.stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
        return fault(None, last_words or f"its server ended with status {self._process.returncode}")

    def hang_up(self) -> None:
        """Make the server kill its child, clean up and end."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def stop(self) -> None:
        """Hang up, and wait for the server to end."""
        self.hang_up()
        try:
            self._process.wait(10)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def close(self) -> None:
        """Only for the thread that makes calls, since it frees their descriptors."""
        self.stop()
        self._socket.close()
        assert self._process.stderr
        self._process.stderr.close()
        with contextlib.suppress(OSError):
            removal.remove(self._folder)
