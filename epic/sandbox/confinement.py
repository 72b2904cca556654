"""Applies a profile to a process, with the mechanisms that this system has."""

import os
import resource
import signal
import struct
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from epic.sandbox import landlock, seatbelt, seccomp, syscalls
from epic.sandbox.libc import syscall
from epic.sandbox.profile import Profile

_PR_SET_PDEATHSIG, _PR_SET_NO_NEW_PRIVS = 1, 38
_CAPABILITY_HEADER = struct.pack("Ii", 0x20080522, 0)
_CAP_DAC_READ_SEARCH = 1 << 2


class Confinement:
    """Prepared once, in a process without threads, and entered by each of its children.

    On macOS the preparing process enters Seatbelt itself, and its children inherit that.
    """

    def __init__(self, profile: Profile) -> None:
        self.missing: dict[str, str] = {}
        """The mechanisms that do not work here, each with the reason."""
        self._steps: dict[str, Callable[[], object]] = {}
        self._prepare_limits(profile)
        if sys.platform == "linux":
            self._prepare_linux(profile)
        else:
            self._enter_seatbelt(profile)
            # Here, unlike on Linux, threads do not count as processes.
            self._steps["process limit"] = partial(resource.setrlimit, resource.RLIMIT_NPROC, (0, 0))
        self.missing |= self._rehearse()
        self._steps = {name: step for name, step in self._steps.items() if name not in self.missing}

    def enter(self) -> None:
        """Confine the calling process for good."""
        for step in self._steps.values():
            step()

    @property
    def filters_calls(self) -> bool:
        """Whether seccomp is among the mechanisms."""
        return "seccomp" in self._steps

    def _enter_seatbelt(self, profile: Profile) -> None:
        try:
            seatbelt.enter(self._seatbelt_policy(profile))
        except OSError as error:
            self.missing["Seatbelt"] = str(error)

    def _seatbelt_policy(self, profile: Profile) -> str:
        return seatbelt.function_policy(profile)

    def _prepare_limits(self, profile: Profile) -> None:
        for name, kind, wanted in (
            ("memory limit", resource.RLIMIT_AS, profile.memory_bytes),
            ("file size limit", resource.RLIMIT_FSIZE, profile.file_bytes),
            ("open file limit", resource.RLIMIT_NOFILE, profile.open_files),
        ):
            self._steps[name] = partial(_set_limit, kind, wanted)
        # Linux takes one byte to mean that not even a crash reporter gets a dump.
        core = 1 if resource.getrlimit(resource.RLIMIT_CORE)[1] else 0
        self._steps["core dump limit"] = partial(resource.setrlimit, resource.RLIMIT_CORE, (core, core))

    def _prepare_linux(self, profile: Profile) -> None:
        machine = os.uname().machine
        numbers = syscalls.numbers(machine) if sys.maxsize > 2**32 else {}
        if not numbers:
            self.missing |= dict.fromkeys(("Landlock", "seccomp"), "64-bit x86 and Arm only")
            return
        prctl = partial(syscall, numbers["prctl"])
        self._steps["privilege drop"] = partial(syscall, numbers["capset"], _CAPABILITY_HEADER, _kept())
        self._steps["privilege lock"] = partial(prctl, _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        self._steps["parent death signal"] = partial(prctl, _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        allowed = profile.syscalls
        try:
            ruleset = landlock.Ruleset(profile)
        except OSError as error:
            self.missing["Landlock"] = str(error.strerror)
        else:
            self._steps["Landlock"] = ruleset.enter
            if ruleset.scopes_signals:
                allowed |= syscalls.SIGNALS
        self._steps["seccomp"] = seccomp.Filter(machine, seccomp.allowing(allowed, machine)).enter

    def _rehearse(self) -> dict[str, str]:
        """Try each step in a child, so that a refusal is known before it can spoil a verdict."""
        reader, writer = os.pipe()
        pid = os.fork()
        if pid == 0:
            try:
                for name, step in self._steps.items():
                    try:
                        step()
                    except (OSError, ValueError) as error:
                        os.write(writer, f"{name}\t{getattr(error, 'strerror', error)}\n".encode())
            finally:
                os._exit(0)
        os.close(writer)
        with os.fdopen(reader) as refusals:
            failed = dict(line.rstrip().split("\t") for line in refusals)
        os.waitpid(pid, 0)
        return failed


def _kept() -> bytes:
    """Root keeps one capability, if it has it, since its interpreter may belong to another user."""
    try:
        status = Path("/proc/self/status").read_text()
    except OSError:
        return bytes(24)
    kept = int(status.partition("CapEff:")[2].split()[0], 16) & _CAP_DAC_READ_SEARCH
    return struct.pack("6I", kept, kept, 0, 0, 0, 0)


def _set_limit(kind: int, wanted: int) -> None:
    ceiling = resource.getrlimit(kind)[1]
    if ceiling != resource.RLIM_INFINITY and ceiling < wanted:
        raise ValueError(f"ulimit allows {ceiling}, less than {wanted}")
    resource.setrlimit(kind, (wanted, wanted))
