"""A fork server: a small interpreter that forks one confined child for each program."""

import builtins
import contextlib
import errno
import gc
import marshal
import os
import signal
import sys
import warnings
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from epic.core import removal
from epic.sandbox import scratch, wire
from epic.sandbox.builtins_snapshot import BUILTINS
from epic.sandbox.confinement import Confinement
from epic.sandbox.harness import Harness, Job
from epic.sandbox.metadata import MetadataChannel
from epic.sandbox.profile import Profile
from epic.sandbox.result_buffer import PASSED, STEPS_BEFORE_CASES, Result, ResultBuffer
from epic.sandbox.suites import Compiled, compile_suite
from epic.sandbox.watchdog import Watchdog

# Most programs import one of these, and importing costs more than forking.
_PRELOADED = ("bisect", "collections", "copy", "heapq", "itertools", "json", "re", "string", "typing")
_OWN_FRAMES = 50
_KILLED: Result = ("crashed", "killed by SIGKILL")
_COSTLY = ("timeout", "memory", "crashed")
_NOT_RUN: Result = ("timeout", "not run, because earlier tests hung or crashed")


class Server:
    def __init__(self, channel: int, folder: Path, profile: Profile) -> None:
        self._folder = folder
        self.confinement = Confinement(profile)
        self.watchdog = Watchdog(channel, folder)
        self._setup: Compiled = ""
        self._cases: list[Compiled] = []

    def compile(self, setup: str, cases: tuple[str, ...]) -> bytes:
        return compile_suite(setup, cases)

    def load(self, suite: bytes, packages: list[str]) -> None:
        self._setup, self._cases = marshal.loads(suite)
        for package in packages:
            with contextlib.suppress(ImportError):
                import_module(package)
        # A collection in the child would copy every page of the server.
        gc.freeze()

    def run(
        self,
        program: str,
        entry_point: str,
        seconds: float,
        stop_at_failure: bool,
        digests: bool,
        patience: int | None,
    ) -> list[Result]:
        """One result for each case. After a case that ends its process, a new one takes the rest."""
        results: list[Result] = []
        while cases := self._cases[len(results) :]:
            if patience and sum(status in _COSTLY for status, _ in results) >= patience:
                return results + [_NOT_RUN] * len(cases)
            job = Job(program, entry_point, self._setup, cases, seconds, stop_at_failure, digests)
            fresh = self._run_child(job)
            if _KILLED in fresh:
                fresh = self._run_child(job)  # The system may have been short of memory.
            for result in fresh:
                results.append(result)
                if stop_at_failure and result != PASSED:
                    return results
        return results

    def _run_child(self, job: Job) -> list[Result]:
        """The results of at least one case."""
        buffer = ResultBuffer(STEPS_BEFORE_CASES + len(job.cases))
        metadata = MetadataChannel(self._folder) if self.confinement.filters_calls else None
        pid = os.fork()
        if pid == 0:
            self._be_child(job, buffer, metadata)
        try:
            step, ending = self.watchdog.await_child(pid, buffer, job, metadata)
        finally:
            if metadata:
                metadata.close()
            else:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(pid, signal.SIGKILL)
        removal.empty(self._folder)
        # A child may get further between being judged and being killed.
        posted = buffer.results()[:step]
        if not posted or posted[-1][0] != "memory":
            posted.append(ending)
        if posted[0] != PASSED:
            raise OSError(f"could not confine a process: {posted[0][1]}")
        loaded, *results = (self._blame_disk(result) for result in posted[1:])
        return results[: len(job.cases)] if loaded == PASSED else [loaded] * len(job.cases)

    def _blame_disk(self, result: Result) -> Result:
        if result[0] != "disk":
            return result
        if scratch.disk_is_full(self._folder):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return "error", result[1]

    def _be_child(self, job: Job, buffer: ResultBuffer, metadata: MetadataChannel | None) -> NoReturn:
        leave = os._exit
        try:
            try:
                signal.set_wakeup_fd(-1)
                os.setpgid(0, 0)
                self.confinement.enter()
                kept = metadata.install() if metadata else 2
                os.closerange(3, kept)
                os.closerange(kept + 1, 32)
            except Exception as error:
                buffer.post(("error", str(error)))
            else:
                buffer.post(PASSED)
                Harness(job, str(self._folder)).run(buffer)
        finally:
            leave(0)


def serve(folder: str) -> None:
    """Answer requests on standard input, a socket, until it closes."""
    channel = os.dup(0)
    try:
        with contextlib.suppress(EOFError, ConnectionError):
            _answer(channel, Path(folder))
    finally:
        removal.remove(Path(folder))
    os._exit(0)


def _answer(channel: int, folder: Path) -> None:
    packages, profile = wire.receive(channel)
    _prepare_interpreter(packages)
    server = Server(channel, folder, Profile(*profile))
    _silence()
    reply: tuple[object, ...] = ("ok", server.confinement.missing)
    while True:
        data = memoryview(wire.encode(reply))
        while data:
            data = data[os.write(channel, data) :]
        server.watchdog.await_request()
        method, *arguments = wire.receive(channel)
        try:
            reply = ("ok", getattr(server, method)(*arguments))
        except Exception as error:
            if isinstance(error, EOFError):
                raise
            reply = ("fault", getattr(error, "errno", None), str(error) or type(error).__name__)


def _prepare_interpreter(packages: list[str]) -> None:
    sys.path[-1:] = packages  # The last entry served to import EPiC.
    sys.argv[:] = ["solution.py"]
    sys.dont_write_bytecode = True
    sys.setrecursionlimit(sys.getrecursionlimit() + _OWN_FRAMES)
    warnings.simplefilter("ignore")
    for name in ("exit", "quit"):  # These come from `site`, which is not run.
        vars(builtins)[name] = BUILTINS[name] = sys.exit
    for name in _PRELOADED:
        import_module(name)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)


def _silence() -> None:
    """Output is discarded as it is written, so no amount of it can fill anything."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nothing, descriptor)
    os.close(nothing)
