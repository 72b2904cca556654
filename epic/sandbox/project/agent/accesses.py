"""Notes what tests reach for and do not get, also where they swallow the error."""

from __future__ import annotations

import os
import sys
import threading
from types import FrameType
from typing import Any, Callable  # noqa: UP035 (Python 3.8)

from . import places

_LIBRARY = (os.__file__.rpartition(os.sep)[0], __file__.rpartition(os.sep)[0], "<frozen ")
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_access, _open, _close, _stat = os.access, os.open, os.close, os.stat


class AccessWatcher:
    def __init__(self, note: Callable[[str, str], None]) -> None:
        """`note` takes the kind of access and its target."""
        self._note = note
        self._local = threading.local()
        sys.addaudithook(self._audit)
        self._watch_stat()
        self._watch_variables()

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            self._guarded(self._write if arguments[2] & _WRITING else self._read, arguments[0])
        elif event in ("os.listdir", "os.scandir", "sqlite3.connect"):
            self._guarded(self._read, arguments[0])
        elif event == "os.mkdir":
            self._guarded(self._write, arguments[0])
        elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
            self._guarded(self._connect, (arguments[0], 0))
        elif event == "socket.connect":
            self._guarded(self._connect, arguments[1])
        elif event in ("subprocess.Popen", "os.system"):
            self._guarded(self._note, "process", "")

    def _guarded(self, look: Callable[..., None], *arguments: Any) -> None:
        """Looking raises events of its own, and must never fail a test."""
        if not getattr(self._local, "busy", False):
            self._local.busy = True
            try:
                look(*arguments)
            except (OSError, ValueError, TypeError, IndexError):
                pass
            finally:
                self._local.busy = False

    def _read(self, path: Any) -> None:
        if _by_project():
            try:
                _close(_open(path, os.O_RDONLY | os.O_NONBLOCK))
            except OSError:
                self._note("read", _absolute(path))

    def _write(self, path: Any) -> None:
        path = there = _absolute(path)
        while not _access(there, os.F_OK):
            there = there.rpartition(os.sep)[0] or os.sep
        if _access(there, os.W_OK):
            self._note("made", path)
        elif _by_project():
            self._note("write", path)

    def _connect(self, address: Any) -> None:
        if isinstance(address, tuple):
            host = address[0].decode() if isinstance(address[0], bytes) else address[0]
            self._note("connect", f"{host or 'localhost'}:{address[1]}")
        else:
            self._note("read", _absolute(address))

    def _missed(self, kind: str, name: Any) -> None:
        if _by_project():
            self._note(kind, _absolute(name) if kind == "read" else os.fsdecode(name))

    def _watch_stat(self) -> None:
        def stat(path: Any, *more: Any, **options: Any) -> os.stat_result:
            try:
                return _stat(path, *more, **options)
            except FileNotFoundError:
                self._guarded(self._missed, "read", path)
                raise

        for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            able.add(stat)
        os.stat = stat

    def _watch_variables(self) -> None:
        kind: Any = type(os.environ)
        usual = kind.__getitem__

        def get(variables: Any, name: Any) -> Any:
            try:
                return usual(variables, name)
            except KeyError:
                self._guarded(self._missed, "variable", name)
                raise

        kind.__getitem__ = get


def _absolute(path: Any) -> str:
    return os.path.abspath(os.fsdecode(path))  # noqa: PTH100 (it must follow no link)


def _by_project() -> bool:
    """Whether the project's own code asks. Libraries and imports look for much that they can do without."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename.startswith(_LIBRARY):
        if "-packages" in frame.f_code.co_filename or "importlib._bootstrap" in frame.f_code.co_filename:
            return False
        frame = frame.f_back
    return bool(frame and places.relative(frame.f_code.co_filename))
