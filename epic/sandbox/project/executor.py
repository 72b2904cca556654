"""Runs the test command once, in a new process or a fork of a warm one, and stops it if it hangs."""

import json
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from epic.sandbox.client import interrupted
from epic.sandbox.project import reports, surroundings
from epic.sandbox.project.command import prepare
from epic.sandbox.project.process import Launch, Process
from epic.sandbox.project.results import WHOLE, Events, SuiteRun
from epic.sandbox.project.workspace import Workspace
from epic.sandbox.scratch import empty

_TICK = 0.05
_WALL_FACTOR, _GRACE = 3, 2.0
_TIGHT_WAIT = 10.0


@dataclass(frozen=True)
class RunPlan:
    limit: float
    """Seconds of processor time for a test that is not in `limits`."""
    patience: float
    """Seconds without news, outside any test."""
    limits: Mapping[str, float] = field(default_factory=dict)
    only: Sequence[str] | None = None
    omit: Sequence[str] = ()
    stop_after: int = 0
    """Stop at so many failures, or at a timeout. 0: never."""
    ignore: Sequence[str] = ()
    """Tests whose failures do not count towards that."""
    trace: bool = False
    most_events: int = 0
    """A test may go untraced after so many calls and lines. 0: never."""
    modules: bool = False
    seeded: bool = False
    """Each test starts with the same state of `random`."""
    tight: bool = False
    """The limits are short, so they hold even within C code, and waiting gets more time than they give."""


class Executor:
    def __init__(
        self, workspace: Workspace, folder: Path, command: str, network: bool, granted: Sequence[Path]
    ) -> None:
        self.workspace = workspace
        self.scratch = surroundings.Scratch(folder)
        self.command = prepare(command, workspace, self.scratch.lent)
        self._launch = Launch(
            self.command.script,
            workspace.work,
            surroundings.variables(workspace, self.scratch, self.command),
            surroundings.project_profile(workspace, self.scratch, self.command, granted),
            network,
        )
        self.stopping = threading.Event()
        self._preload: dict[str, list[str]] | None = None
        self._server: Process | None = None

    def preload(self, libraries: Sequence[str] | None, project: Sequence[str] = ()) -> None:
        """Partial runs are to fork from a process that has imported these. None: from no process."""
        self.stop_server()
        self._preload = (
            None if libraries is None else {"libraries": list(libraries), "project": list(project)}
        )

    def stop_server(self) -> None:
        if self._server:
            self._server.close()
            self._server = None

    def run(self, plan: RunPlan, files: Mapping[str, bytes]) -> SuiteRun:
        """Run the tests with these files patched."""
        run = SuiteRun()
        with self.workspace.patched(files):
            self._write(plan)
            if self._preload is not None and plan.only is not None:
                self._run_warm(plan, run)
            else:
                self._run_fresh(plan, run)
            if not run.recorded and not run.hung and plan.only is None:
                self._read_reports(run)
        return run

    def run_other(
        self, command: str, files: Mapping[str, bytes], seconds: float, readable: Sequence[str]
    ) -> tuple[int | None, str]:
        """Run another command as the tests are run. Returns its status, None if it hung, and its output."""
        variables = {name: value for name, value in self._launch.variables.items() if name != "EPIC_PLAN"}
        profile = self._launch.profile._replace(readable=(*self._launch.profile.readable, *readable))
        with self.workspace.patched(files):
            self._clear()
            process = Process(self._launch._replace(script=command, variables=variables, profile=profile))
            try:
                end = time.monotonic() + seconds
                while process.status is None and time.monotonic() < end:
                    if self.stopping.is_set():
                        raise interrupted()
                    process.poll(_TICK)
                return process.status, process.output
            finally:
                process.close()

    def _clear(self) -> None:
        for folder in (self.scratch.temporary, self.scratch.exchange):
            folder.mkdir(exist_ok=True)
            empty(folder)

    def _write(self, plan: RunPlan) -> None:
        self._clear()
        self.scratch.events.touch()
        self.scratch.plan.write_text(json.dumps({**vars(plan), "events": str(self.scratch.events)}))

    def _run_fresh(self, plan: RunPlan, run: SuiteRun) -> None:
        process = Process(self._launch)
        try:
            self._watch(process, plan, run, warm=False)
            run.status, run.output = process.status, process.output
        finally:
            process.close()

    def _run_warm(self, plan: RunPlan, run: SuiteRun) -> None:
        if self._server is None:
            self.scratch.preload.write_text(json.dumps(self._preload))
            self._server = Process(self._launch, self.scratch.preload)
        server = self._server
        try:
            server.fork()
            self._watch(server, plan, run, warm=True)
        finally:
            if server.forked or server.status is not None:
                self.stop_server()

    def _watch(self, process: Process, plan: RunPlan, run: SuiteRun, *, warm: bool) -> None:
        events = Events(self.scratch.events, run)
        heard = time.monotonic()
        running, grace = True, _GRACE + _TIGHT_WAIT * plan.tight
        while running:
            if self.stopping.is_set():
                raise interrupted()
            process.poll(_TICK)
            running = process.status is None and (process.forked or not warm)
            waited = time.monotonic() - heard
            if events.test is None:
                run.longest_wait = max(run.longest_wait, waited)
            if events.read():
                heard = time.monotonic()
            elif waited > (plan.patience if events.test is None else _WALL_FACTOR * events.limit + grace):
                break
        if events.test is not None:
            events.cut("timeout" if running or process.overran else "died")
        else:
            run.hung = running

    def _read_reports(self, run: SuiteRun) -> None:
        named, files = self.scratch.junit, self.workspace.files
        made = [path for path in self.workspace.changed() if path.suffix == ".xml"]
        if not reports.read_junit(run, sorted([named, *named.rglob("*.xml"), *made]), files):
            reports.read_status(run, files)
        elif run.status and run.results and not run.failed():
            run.results[WHOLE] = reports.whole_failure(run, files)
