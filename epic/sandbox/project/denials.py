"""Finds the tests that fail for want of something that the copy or the sandbox withholds."""

import contextlib
import os
import re
import shlex
import socket
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from epic.sandbox.project.executor import Executor, RunPlan
from epic.sandbox.project.results import WHOLE, SuiteRun

_REFUSED = re.compile(r"permission ?denied|read-only file system|EACCES|EROFS|AccessDenied", re.IGNORECASE)
_MISSING = re.compile(
    r"no ?such ?file|ENOENT|not ?found|(cannot|can't|unable to|could not) (open|find|read|load)"
    r"|does not exist",
    re.IGNORECASE,
)
_OFFLINE = re.compile(
    r"Network is unreachable|ENETUNREACH|failure in name resolution|EAI_AGAIN|Could not resolve host"
    r"|UnknownHostException|Unknown host|dns error",
    re.IGNORECASE,
)
_NO_LISTENER = re.compile(r"Connection ?refused|ECONNREFUSED|Failed to connect", re.IGNORECASE)
_UNSET = re.compile(r"not ?(set|defined|present)|un(set|defined|bound)|missing|required|must|KeyError", re.I)
_PATH = re.compile(r"""'([^']+)'|"([^"]+)"|`([^`]+)`|([\w.~@+-]*/[\w./~@+-]*\w)""")
_PORT = re.compile(r"(?::|port[ =]|', )(\d{2,5})\b")
_LOOPBACK = re.compile(r"localhost|127\.[\d.]+|::1?|0\.0\.0\.0")
_LISTENING = "0A"
_LONGEST_LINE, _MOST_SHOWN, _PATIENCE_FACTOR = 2000, 5, 4


@dataclass(frozen=True)
class Denial:
    action: str
    """What the test does, such as "reads /data/a.csv"."""
    option: str = ""
    """What grants it, if anything can."""


class DenialFinder:
    """Judges by what tests attempt and what their errors name, since nothing runs outside the sandbox."""

    def __init__(self, executor: Executor) -> None:
        self._executor, self._workspace, self._launch = executor, executor.workspace, executor.launch
        self._writable, self._readable = (
            [Path(os.path.realpath(path)) for path in paths]
            for paths in (self._launch.profile.writable, self._launch.profile.readable)
        )
        self.on_import: list[Denial] = []
        """What the project missed outside any test, which may or may not matter."""

    def of_suite(self, run: SuiteRun, plan: RunPlan, failing: Iterable[str]) -> dict[Denial, str]:
        """Each denial, with the first failing test that meets it."""
        failed = {name: run.results[name] for name in failing}
        named = self._variables(re.findall(r"\$\{?(\w+)", self._executor.command.script))
        found = dict.fromkeys(named, WHOLE)
        watched = SuiteRun()
        if run.recorded:
            only = None if WHOLE in failed else list(failed)
            watched = self._executor.run(replace(plan, only=only, watch=True), {})
            self.on_import = [denial for denial in self._attempts(watched, "") if denial.option]
        doubtful: dict[Denial, str] = {}
        for name, result in failed.items():
            accesses = watched.accesses.get(name, [])
            said = [result.message, *(text for kind, text in accesses if kind == "error")]
            kinds = {kind for kind, _ in accesses}
            if name == WHOLE or "process" in kinds:
                said.append(watched.output if run.recorded else run.output)
            # An error that no attempt led to comes from a mock.
            reached_out = not run.recorded or result.group or bool(kinds & {"connect", "process"})
            for denial in self.in_text("\n".join(said), network=reached_out):
                found.setdefault(denial, name)
            for denial in self._attempts(watched, name):
                doubtful.setdefault(denial, name)
        if doubtful and not found:  # What a test can pass without is no cause.
            whole = self._executor.run(replace(plan, watch=True), {})
            spared = {denial for name in whole.passed() for denial in self._attempts(whole, name)}
            found = {denial: name for denial, name in doubtful.items() if denial not in spared}
        return found

    def of_time_limit(self, run: SuiteRun, plan: RunPlan) -> dict[Denial, str]:
        """A test that was stopped may be only slow."""
        slow = next((name for name, result in run.results.items() if result.outcome == "timeout"), None)
        longer = _PATIENCE_FACTOR * plan.limit
        if slow and slow in self._executor.run(RunPlan(longer, plan.patience, only=[slow]), {}).passed():
            return {Denial("needs more time than a test gets", f"--test-timeout {longer:g}"): slow}
        return {}

    def in_text(self, text: str, *, network: bool = True) -> Iterator[Denial]:
        for line in (line[:_LONGEST_LINE] for line in dict.fromkeys(text.splitlines())):
            if network and _OFFLINE.search(line):
                yield from self._network("uses the network")
            if network and _NO_LISTENER.search(line):
                yield from (d for port in _PORT.findall(line) for d in self._connection(f"localhost:{port}"))
            if _UNSET.search(line):
                yield from self._variables(re.findall(r"\b[A-Z][A-Z\d]*_[A-Z\d_]+\b", line))
            if (refused := bool(_REFUSED.search(line))) or _MISSING.search(line):
                for path in (max(groups) for groups in _PATH.findall(line)):
                    yield from self._path(path, write=refused)

    def _attempts(self, run: SuiteRun, test: str) -> Iterator[Denial]:
        made = [Path(target) for each in run.accesses.values() for kind, target in each if kind == "made"]
        for kind, target in run.accesses.get(test, []):
            if kind == "connect":
                yield from self._connection(target)
            elif kind == "variable":
                yield from self._variables([target])
            elif kind == "write" or (kind == "read" and not _within(Path(target), made)):
                yield from self._path(target, write=kind == "write")

    def _variables(self, names: Iterable[str]) -> Iterator[Denial]:
        for name in names:
            own = re.search(rf"\b{re.escape(name)}=", self._executor.command.script)
            if name in os.environ and name not in self._launch.variables and name != "PWD" and not own:
                yield Denial(f"reads the variable {name}", f"--allow-env {name}")

    def _connection(self, address: str) -> Iterator[Denial]:
        host, _, port = address.rpartition(":")
        if not _LOOPBACK.fullmatch(host) and host != socket.gethostname():
            yield from self._network(f"connects to {host}")
        elif port in _listening_ports():
            yield from self._network(f"connects to port {port} of this machine")

    def _network(self, action: str) -> Iterator[Denial]:
        if not self._launch.network:
            yield Denial(action, "--allow-network")

    def _path(self, name: str, *, write: bool) -> Iterator[Denial]:
        """With `write`, the access was refused, so a path that tests can read was being written."""
        with contextlib.suppress(OSError, ValueError):
            seen = Path(os.path.normpath(self._workspace.work / name))
            target, usual = Path(os.path.realpath(seen)), self._usual(seen)
            if _within(target, [self._workspace.mirror, self._executor.scratch.home]) and not write:
                if not seen.exists() and usual.exists() and (grant := self._absent(usual)):
                    yield Denial(f"reads {usual}", _allow(grant))
            elif _within(target, self._writable):
                return
            elif _within(target, self._readable) and not target.is_relative_to(self._workspace.mirror):
                if write and not (target.is_file() and os.access(target, os.X_OK)):
                    yield from self._writing(target)
            elif os.access(target, os.R_OK) and not target.is_relative_to(self._workspace.mirror):
                yield Denial(f"reads {target}", _allow(self._folder_of(target)))
            elif write:
                yield from self._writing(self._usual(target))

    def _usual(self, seen: Path) -> Path:
        """The path that the user's own shell would have used."""
        for ours, theirs in ((self._workspace.mirror, Path("/")), (self._executor.scratch.home, Path.home())):
            if seen.is_relative_to(ours):
                return theirs / seen.relative_to(ours)
        return seen

    def _absent(self, usual: Path) -> Path | None:
        if not usual.is_relative_to(self._workspace.original):
            return self._folder_of(usual)
        return next((one for one in self._workspace.contents.left_out if usual.is_relative_to(one)), None)

    def _writing(self, target: Path) -> Iterator[Denial]:
        there = next(path for path in (target, *target.parents) if path.exists())
        original = self._workspace.original
        if data := [path for path in self._workspace.contents.data if target.is_relative_to(path)]:
            yield Denial(f"writes {target}, which was too large to copy", _allow(data[0]))
        elif not os.access(there, os.W_OK):
            return  # It would fail in the user's shell too.
        elif there.is_relative_to(original) or original.is_relative_to(there):
            yield Denial(f"writes {target}, in or above the project's own folder")
        else:
            yield Denial(f"writes {target}", _allow(self._folder_of(there)))

    def _folder_of(self, path: Path) -> Path:
        """What to grant for a path: enough for its neighbours too, but no folder of private files."""
        for target in self._workspace.contents.links.values():
            if target.is_absolute() and path.is_relative_to(target):
                return target
        folder = path.parent
        wide = any(one.is_relative_to(folder) for one in (Path.home(), self._workspace.original))
        return path if path.is_dir() or wide or len(folder.parts) < 3 or folder.name[0] == "." else folder


def advice(denials: Mapping[Denial, str]) -> str:
    """What each test was denied, and the options that grant it."""
    first: dict[str, str] = {}
    for denial, test in denials.items():
        who = "The command" if test == WHOLE else test
        first.setdefault(denial.option or denial.action, f"\n  {who} {denial.action}")
    text = "".join(list(first.values())[:_MOST_SHOWN])
    if granting := options(denials):
        text += f"\nIf you trust the tests with that, add: {granting}"
    if not all(denial.option for denial in denials):
        text += (
            "\nNo option lets tests write there. Have them write in their working folder or a temporary one, "
            "or leave them out of --test."
        )
    return text


def options(denials: Iterable[Denial]) -> str:
    return " ".join(dict.fromkeys(denial.option for denial in denials if denial.option))


def _allow(path: Path) -> str:
    return f"--allow-path {shlex.quote(str(path))}"


def _within(path: Path, folders: Iterable[Path]) -> bool:
    return any(map(path.is_relative_to, folders))


def _listening_ports() -> set[str]:
    ports = set()
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        with contextlib.suppress(OSError):
            rows = map(str.split, Path(table).read_text().splitlines()[1:])
            ports |= {str(int(row[1].rpartition(":")[2], 16)) for row in rows if row[3] == _LISTENING}
    return ports
