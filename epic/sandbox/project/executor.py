"""Runs the test command once, in a new process or a fork of a warm one, and stops it if it hangs."""

import json
import shlex
import signal
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from epic.core.redaction import hide, secrets_in
from epic.core.removal import empty
from epic.sandbox.client import interrupted
from epic.sandbox.project import reports, shortages, surroundings
from epic.sandbox.project.command import prepare
from epic.sandbox.project.launcher import Launcher
from epic.sandbox.project.private_tmp import PrivateTmp
from epic.sandbox.project.process import TICK, Launch, Process
from epic.sandbox.project.results import WHOLE, Events, SuiteRun
from epic.sandbox.project.workspace import Workspace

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
    watch: bool = False
    """Note what the tests reach for."""


class Executor:
    def __init__(self, workspace: Workspace, folder: Path, command: str, grants: surroundings.Grants) -> None:
        self.workspace = workspace
        self.scratch = surroundings.Scratch(folder / "scratch", workspace.original, grants.paths)
        self.command = prepare(command, workspace, self.scratch.lent)
        variables = surroundings.variables(workspace, self.scratch, self.command, grants.variables)
        profile = surroundings.project_profile(workspace, self.scratch, self.command, grants.paths)
        self._tmp = PrivateTmp(folder / "tmp", profile, workspace)
        self.launch = Launch(
            self.command.script, workspace.work, variables, profile, grants.network, self._tmp.mounts
        )
        passed = [f"{name}={shlex.quote(variables[name])}" for name in grants.variables if name in variables]
        self._secrets = secrets_in(" ".join([*passed, command]))
        self._true_names: dict[str, str] = {}
        self._first: SuiteRun | None = None
        self.stopping = threading.Event()
        self._preload: dict[str, list[str]] | None = None
        self._server: Process | None = None
        self._launcher = Launcher()

    def preload(self, libraries: Sequence[str] | None, project: Sequence[str] = ()) -> None:
        """Partial runs are to fork from a process that has imported these. None: from no process."""
        self._stop_server()
        self._preload = (
            None if libraries is None else {"libraries": list(libraries), "project": list(project)}
        )

    def close(self) -> None:
        """End the processes that wait for the next run."""
        self._stop_server()
        self._launcher.close()

    def _stop_server(self) -> None:
        if self._server:
            self._server.close()
            self._server = None

    def run(self, plan: RunPlan, files: Mapping[str, bytes]) -> SuiteRun:
        """Run the tests with these files patched. Raises Paused if the machine is to blame for a failure."""
        run = self._run_once(plan, files)
        if self._first is None:
            if run.killed_by == signal.SIGKILL and not run.cut:
                raise shortages.pause("memory")
            self._first = replace(run, results=dict(run.results))
        elif shortages.blamed(run, self._first, tight=plan.tight):
            # It is the patch's doing only if it comes back with the patch, and not without.
            if lacking := shortages.blamed(self._run_once(plan, {}), self._first, tight=plan.tight):
                raise shortages.pause(lacking)
            run = self._run_once(plan, files)
        elif files and (run.hung or not run.results):  # That may be a busy machine, and not the patch.
            run = self._run_once(plan, files)
        return run

    def run_other(
        self, command: str, files: Mapping[str, bytes], seconds: float, readable: Sequence[str], history: bool
    ) -> tuple[int | None, str]:
        """Run another command as the tests are run. Returns its status, None if it hung, and its output."""
        variables = {name: value for name, value in self.launch.variables.items() if name != "EPIC_PLAN"}
        withheld = [] if history else list(map(str, self.workspace.contents.history))
        kept = [path for path in self.launch.profile.readable if path not in withheld]
        profile = self.launch.profile._replace(readable=(*kept, *readable))
        tmp = self.launch.tmp and (self.launch.tmp[0], [p for p in self.launch.tmp[1] if p not in withheld])
        with self.workspace.patched(files):
            self._clear()
            launch = self.launch._replace(script=command, variables=variables, profile=profile, tmp=tmp)
            with closing(Process(self._launcher, launch)) as process:
                process.wait(seconds, self.stopping)
            run = SuiteRun(status=process.status, output=process.output, least_room=self._room())
        self._require_room(run)
        return run.status, hide(run.output, self._secrets)

    def _run_once(self, plan: RunPlan, files: Mapping[str, bytes]) -> SuiteRun:
        run = SuiteRun()
        with self.workspace.patched(files):
            self._write(plan)
            if self._preload is not None and plan.only is not None and not plan.watch:
                self._run_warm(plan, run)
            else:
                self._run_fresh(plan, run)
            if not run.recorded and not run.hung and plan.only is None:
                self._read_reports(run)
        self._require_room(run)
        if self._secrets:
            self._hide_secrets(run)
        return run

    def _room(self) -> int:
        return shortages.free_bytes(self.scratch.root)

    def _require_room(self, run: SuiteRun) -> None:
        """A run that fills a disk with ample room has only itself to blame."""
        if shortages.filled_disk(run):
            self._clear()
            if self._room() < shortages.AMPLE_BYTES:
                raise shortages.pause("disk")

    def _hide_secrets(self, run: SuiteRun) -> None:
        def public(test: str) -> str:
            function, mark, parameters = test.partition("[" if run.recorded else " ")
            self._true_names[name := function + mark + hide(parameters, self._secrets)] = test
            return name

        run.output = hide(run.output, self._secrets)
        for result in run.results.values():
            result.message = hide(result.message, self._secrets)
            result.parameters = hide(result.parameters, self._secrets)
            result.variables = hide(result.variables, self._secrets)
        run.results = {public(test): result for test, result in run.results.items()}
        run.lines = {public(test): lines for test, lines in run.lines.items()}
        run.accesses = {public(test): accesses for test, accesses in run.accesses.items()}
        run.long = set(map(public, run.long))

    def _clear(self) -> None:
        self._tmp.clear()
        for folder in (self.scratch.temporary, self.scratch.exchange):
            folder.mkdir(exist_ok=True)
            empty(folder)

    def _write(self, plan: RunPlan) -> None:
        def true(tests: Iterable[str]) -> list[str]:
            return [self._true_names.get(test, test) for test in tests]

        plan = replace(
            plan,
            limits=dict(zip(true(plan.limits), plan.limits.values(), strict=True)),
            only=plan.only and true(plan.only),
            omit=true(plan.omit),
            ignore=true(plan.ignore),
        )
        self._clear()
        self.scratch.events.touch()
        self.scratch.plan.write_text(json.dumps({**vars(plan), "events": str(self.scratch.events)}))

    def _run_fresh(self, plan: RunPlan, run: SuiteRun) -> None:
        process = Process(self._launcher, self.launch)
        try:
            self._watch(process, plan, run, warm=False)
            run.status, run.output = process.status, process.output
        finally:
            process.close()

    def _run_warm(self, plan: RunPlan, run: SuiteRun) -> None:
        if self._server is None:
            self.scratch.preload.write_text(json.dumps(self._preload))
            self._server = Process(self._launcher, self.launch, self.scratch.preload)
        server = self._server
        try:
            server.fork()
            self._watch(server, plan, run, warm=True)
        finally:
            if server.forked or server.status is not None:
                self._stop_server()

    def _watch(self, process: Process, plan: RunPlan, run: SuiteRun, *, warm: bool) -> None:
        events = Events(self.scratch.events, run)
        heard = time.monotonic()
        running, grace = True, _GRACE + _TIGHT_WAIT * plan.tight
        while running:
            if self.stopping.is_set():
                raise interrupted()
            process.poll(TICK)
            run.least_room = min(run.least_room, self._room())
            running = process.status is None and (process.forked or not warm)
            waited = time.monotonic() - heard
            if events.test is None:
                run.longest_wait = max(run.longest_wait, waited)
            if events.read():
                heard = time.monotonic()
            elif waited > (plan.patience if events.test is None else _WALL_FACTOR * events.limit + grace):
                break
        run.killed_by = process.killed_by
        if events.test is not None:
            events.cut("timeout" if running or run.killed_by == signal.SIGVTALRM else "died")
        else:
            run.hung = running

    def _read_reports(self, run: SuiteRun) -> None:
        named, files = self.scratch.junit, self.workspace.files
        made = [path for path in self.workspace.changed() if path.suffix == ".xml"]
        if not reports.read_junit(run, sorted([named, *named.rglob("*.xml"), *made]), files):
            reports.read_status(run, files)
        elif run.status and run.results and not run.failed():
            run.results[WHOLE] = reports.whole_failure(run, files)
