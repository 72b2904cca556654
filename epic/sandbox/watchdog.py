"""Waits for a child, and ends one that its own CPU timer does not."""

import contextlib
import os
import select
import signal
import time
from pathlib import Path

from epic.sandbox import scratch
from epic.sandbox.harness import Job
from epic.sandbox.metadata import MetadataChannel
from epic.sandbox.result_buffer import STEPS_BEFORE_CASES, Result, ResultBuffer

_TICK = 0.05
_OUT_OF_CPU: Result = ("timeout", "ran out of time")


def _seconds_asleep(seconds: float) -> float:
    """How long a case with this much CPU time may sleep or block."""
    return 1 + 3 * seconds


class Watchdog:
    def __init__(self, channel: int, folder: Path) -> None:
        self._channel = channel
        self._folder = folder
        self._parent = os.getppid()
        self._wakeups, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer)
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def await_request(self) -> None:
        while not select.select([self._channel], [], [], 1)[0]:
            self._check_parent()

    def await_child(
        self, pid: int, buffer: ResultBuffer, job: Job, metadata: MetadataChannel | None
    ) -> tuple[int, Result]:
        """Return the step at which the child ended, and why. Raises EOFError if EPiC has hung up."""
        reaped = 0
        try:
            meter, due = _Meter(pid), time.monotonic() + _TICK
            watched = [self._channel, self._wakeups, *([metadata.fileno()] if metadata else [])]
            while True:
                ready = select.select(watched, [], [], max(0, due - time.monotonic()))[0]
                if self._channel in ready:
                    raise EOFError
                if self._wakeups in ready:
                    os.read(self._wakeups, 4096)
                if metadata and metadata.fileno() in ready:
                    metadata.answer()
                reaped, status = os.waitpid(pid, os.WNOHANG)
                if reaped:
                    return buffer.progress(), _explain(os.waitstatus_to_exitcode(status))
                # By the clock, so that a stream of requests cannot put off the inspection.
                if time.monotonic() >= due:
                    if excess := self._inspect(meter, step := buffer.progress(), job):
                        return step, excess
                    due = time.monotonic() + _TICK
        finally:
            if not reaped:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)

    def _inspect(self, meter: "_Meter", step: int, job: Job) -> Result | None:
        self._check_parent()
        seconds = job.seconds_to_load if step < STEPS_BEFORE_CASES else job.seconds
        cpu, asleep = meter.sample(step)
        if cpu > seconds + 0.5:
            return _OUT_OF_CPU
        if asleep > _seconds_asleep(seconds):
            return "timeout", "slept or waited for too long"
        if scratch.overfull(self._folder):
            return "error", "wrote too much to its folder"
        return None

    def _check_parent(self) -> None:
        # A fork of EPiC can keep the channel open after EPiC itself has died.
        if os.getppid() != self._parent:
            raise EOFError


class _Meter:
    """A step's CPU time and time asleep.

    Sleep is counted in ticks on which no thread could run, and not by the clock. So neither waiting for a
    core or a disk nor a suspended laptop counts against the program.
    """

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._step = -1
        self._cpu_before = self._asleep = 0.0

    def sample(self, step: int) -> tuple[float, float]:
        cpu, idle = self._read()
        if step != self._step:
            self._step, self._cpu_before, self._asleep = step, cpu, 0.0
        self._asleep += idle * _TICK
        return cpu - self._cpu_before, self._asleep

    def _read(self) -> tuple[float, float]:
        """CPU seconds so far, and the share of this tick that counts as sleep."""
        process = Path(f"/proc/{self._pid}")
        try:
            fields = _stat(process)
            threads = list((process / "task").iterdir())
        except OSError:
            # Without /proc, sleeping cannot be told from queueing: stretch the clock by the load.
            return 0.0, 1 / max(1.0, 2 * os.getloadavg()[0] / (os.cpu_count() or 1))
        states = set()
        for thread in threads:
            with contextlib.suppress(OSError):
                states.add(_stat(thread)[0])
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"), not states & {b"R", b"D"}


def _stat(folder: Path) -> list[bytes]:
    return (folder / "stat").read_bytes().rpartition(b")")[2].split()


def _explain(code: int) -> Result:
    if code == -signal.SIGPROF:
        return _OUT_OF_CPU
    if code >= 0:
        return "crashed", f"exited with status {code}"
    names = {member.value: member.name for member in signal.Signals}
    return "crashed", f"killed by {names.get(-code, f'signal {-code}')}"
