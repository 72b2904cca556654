"""Landlock: which files a process may read and write, and whom it may signal."""

import os
import stat
import struct

from epic.sandbox.libc import syscall
from epic.sandbox.profile import Profile

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_MAKE_DEVICES = 1 << 6 | 1 << 11
_TRUNCATE, _IOCTL_DEVICE, _CONNECT = 1 << 14, 1 << 15, 1 << 16
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_FOR_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _IOCTL_DEVICE | _CONNECT
_RIGHTS_IN_VERSION = {1: 13, 2: 14, 3: 15, 4: 15, 5: 16, 6: 16, 7: 16, 8: 16}
_SCOPE_SOCKETS_AND_SIGNALS = 3


class Ruleset:
    """Built once, and entered by each child. Raises OSError if the kernel has no Landlock."""

    def __init__(self, profile: Profile) -> None:
        version = syscall(CREATE_RULESET, None, 0, 1)
        self.scopes_signals = version >= 6
        known = (1 << _RIGHTS_IN_VERSION.get(version, 17)) - 1
        attributes = struct.pack("QQQ", known, 0, _SCOPE_SOCKETS_AND_SIGNALS if self.scopes_signals else 0)
        self._descriptor = syscall(CREATE_RULESET, attributes, len(attributes), 0)
        for path in profile.readable:
            self._allow(path, _READ)
        for path in profile.writable:
            self._allow(path, known & ~_MAKE_DEVICES)

    def _allow(self, path: str, rights: int) -> None:
        try:
            target = os.open(path, os.O_PATH)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return
        try:
            if not stat.S_ISDIR(os.fstat(target).st_mode):
                rights &= _FOR_FILES
            syscall(ADD_RULE, self._descriptor, 1, struct.pack("=Qi", rights, target), 0)
        finally:
            os.close(target)

    def enter(self) -> None:
        syscall(RESTRICT_SELF, self._descriptor, 0)
