"""The surroundings of a generated function: what it can import and read, and its variables."""

import os
import sys
import sysconfig
from pathlib import Path

from epic.sandbox import syscalls
from epic.sandbox.profile import Profile

# Not all of /usr: containers often keep the project in /usr/src.
_SYSTEM = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/nix/store"),
    *("/etc/ld.so.cache", "/etc/mime.types", "/usr/share/zoneinfo", "/sys/devices/system/cpu"),
    *("/dev/random", "/dev/urandom", "/dev/zero"),
)


def package_folders() -> list[str]:
    """Installed packages only. The rest of `sys.path` tends to hold the user's own projects."""
    return [entry for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages")]


def function_profile(scratch: Path) -> Profile:
    interpreter = (
        sysconfig.get_path("stdlib"),
        str(Path(sys.base_prefix, "lib")),
        str(Path(sys.base_exec_prefix, sys.platlibdir)),
    )
    return Profile(
        readable=(*_SYSTEM, *interpreter, *package_folders()),
        writable=(str(scratch), os.devnull),
        syscalls=syscalls.COMPUTING,
    )


def variables(scratch: Path) -> dict[str, str]:
    needed_to_start = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONHOME")
    return {name: os.environ[name] for name in needed_to_start if name in os.environ} | {
        "HOME": str(scratch),
        "TMPDIR": str(scratch),
        "TZ": "UTC",
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        # Each extra thread or arena takes address space, which is what the memory limit counts.
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_NUM_THREADS": "1",
        "MALLOC_ARENA_MAX": "1",
    }
