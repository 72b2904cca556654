"""What confined code may do."""

from typing import NamedTuple

MB = 2**20


class Profile(NamedTuple):
    """Everything that is not listed here is denied."""

    readable: tuple[str, ...]
    writable: tuple[str, ...]
    syscalls: frozenset[str]
    """Allowed with any arguments. `seccomp` allows a few more with harmless arguments only."""
    memory_bytes: int = 2048 * MB
    file_bytes: int = 32 * MB
    open_files: int = 64
