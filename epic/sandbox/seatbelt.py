"""Seatbelt, the sandbox of macOS: which files a process may use, and whether it may use the network."""

import ctypes
import json
import os
from collections.abc import Iterable

from epic.sandbox.profile import Profile

_LIBRARY = "/usr/lib/libSystem.B.dylib"
_SYSTEM = (
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes", "/Library/Apple"),
    *("/usr/lib", "/usr/share", "/private/var/db/dyld", "/private/var/db/timezone"),
    *("/private/etc/apache2/mime.types", "/opt/local/lib"),
    *("/opt/homebrew/Cellar", "/usr/local/Cellar"),  # Homebrew's Python links to libraries in other kegs.
)
"""Not all of /System, since /System/Volumes/Data is another way to the user's files."""
_TOOLS = (
    *("/Library/Developer", "/Library/Frameworks", "/Library/Java", "/Library/Ruby", "/Library/Perl"),
    *("/Library/Preferences", "/Applications/Xcode.app", "/private/var/select", "/dev/fd"),
)
_COMPUTING = """(version 1)
(deny default)
(allow process-fork)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow file-read-metadata)
(allow file-read* (literal "/"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))"""
"""`kern.procargs` would show other processes' variables, and so the user's keys."""
_COMMANDS = """(allow process-exec)
(allow ipc-posix-sem)
(allow ipc-posix-shm)
(allow pseudo-tty)
(allow file-read* file-write* file-ioctl (literal "/dev/ptmx") (literal "/dev/dtracehelper"))
(allow file-write-data (subpath "/dev/fd"))
(allow file-read* file-write* file-ioctl
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow mach-lookup
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.system.opendirectoryd.membership"))"""
_NETWORK = """(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow system-socket)
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.networkd")
  (global-name "com.apple.trustd.agent"))"""


def function_policy(profile: Profile) -> str:
    """Return the rules for a generated function, which may start no program and use no network."""
    readable, writable = _subpaths((*_SYSTEM, *profile.readable)), _subpaths(profile.writable)
    return f"{_COMPUTING}\n(allow file-read* {readable} {writable})" + (
        f"\n(allow file-write* {writable})" if writable else ""
    )


def project_policy(profile: Profile, *, network: bool) -> str:
    """Return the rules for a project's tests, which may start programs.

    macOS has no private loopback. So without `network` they get none, and only socket files of their own.
    """
    rules = [function_policy(profile._replace(readable=(*profile.readable, *_TOOLS))), _COMMANDS]
    if profile.writable:
        rules.append(f"(allow network-bind network-inbound network-outbound {_subpaths(profile.writable)})")
    return "\n".join([*rules, _NETWORK] if network else rules)


def enter(policy: str) -> None:
    """Confine this process and all that it starts, for good. Raises OSError if the system refuses.

    Call it before forking: macOS does not promise that its libraries work between fork and exec.
    """
    error = ctypes.c_char_p()
    if ctypes.CDLL(_LIBRARY).sandbox_init(os.fsencode(policy), ctypes.c_uint64(0), ctypes.byref(error)):
        raise OSError(" ".join((error.value or b"refused").decode(errors="replace").split()))


def _subpaths(paths: Iterable[str]) -> str:
    """Seatbelt matches real paths, and on macOS even /tmp is a link. Its strings are quoted as JSON's are."""
    real = dict.fromkeys(map(os.path.realpath, paths))
    return " ".join(f"(subpath {json.dumps(path, ensure_ascii=False)})" for path in real)
