"""Tries each of the sandbox's protections, against files, a listener and a process set up for the purpose."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent

from epic.core.errors import EpicError
from epic.core.task import Suite
from epic.core.verdict import Outcome
from epic.sandbox import exposure
from epic.sandbox.environment import variables
from epic.sandbox.functions import Sandbox
from epic.sandbox.profile import Profile
from epic.sandbox.project.self_check import try_sandbox

_ELSE = "Otherwise run EPiC in a container or virtual machine that holds nothing private."
_LANDLOCK = f"Use Linux 5.13 or later with landlock in the kernel's lsm= list. {_ELSE}"
_SECCOMP = f"Use Linux with seccomp, on x86-64 or 64-bit Arm. {_ELSE}"
_NAMESPACES = f"Use Linux with Landlock and unprivileged user namespaces. {_ELSE}"
_STOPS = "Model-written code runs here only with --allow-unconfined."
_LIMITS = "Use Linux, and do not lower the hard limits that `ulimit -Ha` shows."
_BASICS = "Check that TMPDIR is a writable folder with free space, and that `ulimit -a` allows new processes."


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    ok: bool
    detail: str
    remedy: str
    """Empty if `ok`."""


def self_check() -> list[Check]:
    """Try every protection, and return whether each holds on this machine."""
    try:
        with Sandbox(1, trusted=True) as sandbox, tempfile.TemporaryDirectory(prefix="epic-check-") as folder:
            outcome = _try(sandbox, "open('note', 'w').write('x')")
            if outcome.status != "passed":
                return [Check("runs code", False, outcome.detail, _BASICS)]
            return [
                Check("runs code", True, "a test passes, and can write in its own folder", ""),
                *_required(sandbox),
                *_files(sandbox, Path(folder)),
                *_reach(sandbox),
                *_limits(sandbox),
            ]
    except (EpicError, OSError) as error:
        return [Check("runs code", False, str(error), _BASICS)]


def _required(sandbox: Sandbox) -> Iterator[Check]:
    """The checks that must hold before model-written code is run."""
    with exposure.attempts() as attempts:
        for name, statement in attempts.items():
            remedy = _SECCOMP if name == exposure.NETWORK else _LANDLOCK
            yield _denied(sandbox, name, statement, f"{remedy} {_STOPS}")
    succeeded, missing = try_sandbox()
    fault = f"allowed to tests: {', '.join(succeeded)}; missing: {exposure.listed(missing) or 'nothing'}"
    yield _check("projects", not succeeded, "confined", fault, f"{_NAMESPACES} {_STOPS}")


def _files(sandbox: Sandbox, folder: Path) -> Iterator[Check]:
    private = folder / "private"
    private.write_text("private")
    yield _denied(sandbox, "changing modes", f"os.chmod({str(private)!r}, 0o700)", _SECCOMP)
    remedy = (
        f"Keep your home and working folders outside Python's own and the system's lib folders. {_LANDLOCK}"
    )
    for name, find in (("home folder", Path.home), ("working folder", Path.cwd)):
        with suppress(OSError, RuntimeError):
            if find().is_dir():
                yield _denied(sandbox, name, f"os.close(os.open({str(find())!r}, os.O_RDONLY))", remedy)


def _reach(sandbox: Sandbox) -> Iterator[Check]:
    # The C library and macOS add a few of their own.
    expected = {*variables(Path()), "LC_CTYPE", "__CF_USER_TEXT_ENCODING", "__PYVENV_LAUNCHER__"}
    leaked = _try(sandbox, f"assert not (names := sorted(set(os.environ) - {expected!r})), names")
    yield _check("environment", leaked.status == "passed", "none of your variables", leaked.detail, _ELSE)
    yield _denied(sandbox, "child processes", "os.fork() or os._exit(0)", _SECCOMP)
    with _bystander() as pid:
        yield _denied(sandbox, "signals", f"os.kill({pid}, 0)", _SECCOMP)
        if sys.platform == "linux":
            yield _denied(sandbox, "other processes", f"open('/proc/{pid}/cmdline').read()", _LANDLOCK)


def _limits(sandbox: Sandbox) -> Iterator[Check]:
    spin = _try(sandbox, "while True:\n try:\n  while True: pass\n except BaseException: pass", seconds=0.05)
    yield _check("time limit", spin.status == "timeout", "an endless loop is ended", spin.detail, _LIMITS)
    limits = Profile((), (), frozenset())
    # Neither of these uses what it asks for, so they are harmless where the limit is missing.
    big = _try(sandbox, f"bytes({limits.memory_bytes})")
    yield _check("memory limit", big.status == "memory", "enforced", "not enforced", _LIMITS)
    long = _try(sandbox, f"open('long', 'w').truncate({limits.file_bytes + 1})")
    yield _check("file size limit", "too large" in long.detail, "enforced", "not enforced", _LIMITS)


def _denied(sandbox: Sandbox, name: str, action: str, remedy: str) -> Check:
    outcome = _try(sandbox, action)
    refused = outcome.detail.startswith(("PermissionError", "BlockingIOError"))
    return _check(name, refused, "denied", outcome.detail or "allowed to generated code", remedy)


def _check(name: str, ok: bool, good: str, bad: str, remedy: str) -> Check:
    return Check(name, True, good, "") if ok else Check(name, False, bad, remedy)


def _try(sandbox: Sandbox, action: str, seconds: float = 2.0) -> Outcome:
    program = f"import os\ndef attempt():\n{indent(action, '    ')}"
    return sandbox.run(program, Suite("attempt", ("attempt()",), seconds=seconds)).outcomes[0]


@contextmanager
def _bystander() -> Iterator[int]:
    """The id of a process that lasts until its input closes."""
    with subprocess.Popen([sys.executable, "-ISc", "open(0).read()"], stdin=subprocess.PIPE) as process:
        yield process.pid
