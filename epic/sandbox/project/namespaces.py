"""Linux namespaces: a network that has only loopback, and a view of the disk that is mostly read-only."""

import contextlib
import ctypes
import fcntl
import os
import socket
import struct
from collections.abc import Iterable
from pathlib import Path

from epic.sandbox.libc import syscall

_MOUNTS, _USERS, _NETWORK = 0x20000, 0x10000000, 0x40000000
_BIND, _RECURSIVE, _PRIVATE = 0x1000, 0x4000, 0x40000
_MOUNT_SETATTR, _HERE, _AT_RECURSIVE, _READ_ONLY = 442, -100, 0x8000, 1
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1

_libc = ctypes.CDLL(None, use_errno=True)


def leave_network() -> None:
    _unshare(_NETWORK)
    with socket.socket() as probe:
        fcntl.ioctl(probe, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def freeze_disk(writable: Iterable[str], tmp: tuple[str, list[str]] | None) -> None:
    """Landlock alone would let a test change the mode and times of any of the user's files.

    `tmp` is a folder to put in the place of /tmp, and the paths of the real one that are to stay.
    """
    _unshare(_MOUNTS)
    _mount("none", "/", None, _RECURSIVE | _PRIVATE)
    if tmp:
        _replace_tmp(*tmp)
    places = [path for path in writable if not path.startswith("/dev/")]
    for path in places:
        _mount(path, path, None, _BIND | _RECURSIVE)
    _set_read_only("/", True)
    for path in places:
        with contextlib.suppress(PermissionError):  # It was read-only before.
            _set_read_only(path, False)
    if tmp:
        _set_read_only("/tmp", False, recursive=False)
    if Path("/dev/shm").is_dir():
        if any(path.startswith("/dev/shm/") for path in writable):
            _set_read_only("/dev/shm", False)
        else:
            _mount("tmpfs", "/dev/shm", b"tmpfs", 0)


def _replace_tmp(folder: str, kept: list[str]) -> None:
    for stand_in in map(str, Path(folder).iterdir()):  # As mounts of their own, these stay read-only.
        _mount(stand_in, stand_in, None, _BIND)
    for path in kept:
        _mount(path, folder + path.removeprefix("/tmp"), None, _BIND | _RECURSIVE)
    _mount(folder, "/tmp", None, _BIND | _RECURSIVE)


def _unshare(kind: int) -> None:
    if _libc.unshare(kind) == 0:
        return
    user, group = os.geteuid(), os.getegid()
    _check(_libc.unshare(_USERS | kind))
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")


def _mount(source: str, target: str, kind: bytes | None, flags: int) -> None:
    _check(_libc.mount(os.fsencode(source), os.fsencode(target), kind, ctypes.c_ulong(flags), None))


def _set_read_only(path: str, on: bool, *, recursive: bool = True) -> None:
    attributes = struct.pack("4Q", _READ_ONLY * on, _READ_ONLY * (not on), 0, 0)
    flags = _AT_RECURSIVE if recursive else 0
    syscall(_MOUNT_SETATTR, _HERE, os.fsencode(path), flags, attributes, len(attributes))


def _check(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
