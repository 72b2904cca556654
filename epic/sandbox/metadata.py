"""Lets a program set the modes and times of files in its scratch folder, as copying a file does.

Landlock does not cover these calls and seccomp cannot see their paths, so they stay denied to the program.
It asks the fork server instead, which acts only on what lies inside the folder.
"""

import contextlib
import errno
import os
import socket
import struct
import threading
import time
from pathlib import Path
from typing import Any

_REQUEST = struct.Struct("=?iqq")
"""Whether to follow a link; a mode or `_TIMES`; the times of access and change. The path comes after."""
_TIMES = -1
_LONGEST_PATH = 4096


class MetadataChannel:
    """The connection between the server and one child. Linux only."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._server, self._child = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._server.setblocking(False)
        self._turn = threading.Lock()

    def fileno(self) -> int:
        return self._server.fileno()

    def close(self) -> None:
        self._server.close()
        self._child.close()

    def answer(self) -> None:
        """In the server: carry out one request, and reply with its error number."""
        code = 0
        try:
            self._apply(self._server.recv(_REQUEST.size + _LONGEST_PATH))
        except (OSError, ValueError, OverflowError, struct.error) as error:
            code = getattr(error, "errno", None) or errno.EINVAL
        with contextlib.suppress(OSError):
            self._server.send(bytes([code]))

    def _apply(self, request: bytes) -> None:
        follow, mode, accessed, changed = _REQUEST.unpack_from(request)
        # The file is held open, so that the program cannot swap it between the check and the change.
        descriptor = os.open(request[_REQUEST.size :], os.O_PATH | (0 if follow else os.O_NOFOLLOW))
        try:
            held = Path(f"/proc/self/fd/{descriptor}")
            target = held.readlink()
            if not target.is_relative_to(self._folder):
                raise OSError(errno.EPERM, "outside the scratch folder")
            if mode == _TIMES:
                os.utime(held, ns=(accessed, changed))
            elif target != self._folder:  # The folder itself stays private and usable.
                held.chmod(mode & 0o777)
        finally:
            os.close(descriptor)

    def install(self) -> int:
        """In the child: send the `os` module's calls to the server. Returns the descriptor to keep open."""
        self._server.close()
        vars(os).update(chmod=self._chmod, fchmod=self._chmod, utime=self._utime, listxattr=_no_attributes)
        os.supports_follow_symlinks.add(os.utime)
        return self._child.fileno()

    def _chmod(self, path: Any, mode: int, **where: Any) -> None:
        self._ask(path, (mode & 0o777, 0, 0), **where)

    def _utime(self, path: Any, times: Any = None, *, ns: Any = None, **where: Any) -> None:
        ns = ns or ([round(seconds * 10**9) for seconds in times] if times else [time.time_ns()] * 2)
        self._ask(path, (_TIMES, *ns), **where)

    def _ask(
        self, path: Any, values: tuple[int, ...], *, dir_fd: int | None = None, follow_symlinks: bool = True
    ) -> None:
        if isinstance(path, int):
            place = _linked(f"fd/{path}")
        else:
            place = _linked("cwd" if dir_fd is None else f"fd/{dir_fd}") / os.fsdecode(path)
        with self._turn:
            self._child.send(_REQUEST.pack(follow_symlinks, *values) + bytes(place))
            code = self._child.recv(1)[0]
        if code:
            raise OSError(code, os.strerror(code), path if isinstance(path, int) else os.fspath(path))


def _linked(name: str) -> Path:
    """Asks the kernel, since a test may have patched `os.getcwd`."""
    return Path("/proc/self", name).readlink()


def _no_attributes(*_: object, **__: object) -> list[str]:
    return []
