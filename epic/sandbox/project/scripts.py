"""Runs a Python script on the working copy, confined as the tests are and with their interpreter."""

import json
import re
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from epic.sandbox.project.agent.script import TIMED_OUT
from epic.sandbox.project.command import Command
from epic.sandbox.project.executor import Executor

NAME = "_reproduce.py"
_ASSIGNMENT = re.compile(r"""(?<!\S)[A-Z_][A-Z\d_]*=(?:"[^"]*"|'[^']*'|[^\s"';&|])*""")
_PROGRAM = re.compile(r"(?:[^=]*/)?(?:(python|pypy)[\d.]*|py\.?test(?:-[\d.]+)?)")
_CHANCE = re.compile(r"(?<= at 0x)[0-9a-f]+|(?<=/tmp/tmp)[a-z0-9_]{8}|\x1b\[[\d;]*m|^ *[~^]+ *\n", re.M)
_START_SECONDS = 20


@dataclass(frozen=True, slots=True)
class ScriptRun:
    status: int | None
    """None if it did not finish."""
    output: str
    files: Sequence[str] = ()
    """The project's files that ran, on import or later."""
    called: Sequence[tuple[str, int]] = ()
    """The path and first line of each function that ran, but not on import."""


def run_script(
    executor: Executor,
    script: str,
    files: Mapping[str, bytes],
    seconds: float,
    *,
    traced: bool,
    readable: Sequence[str],
    history: bool,
) -> ScriptRun:
    notes = executor.scratch.exchange / "reach.json"
    arguments = ["-u", "-m", "_epic_agent.script", NAME, str(seconds), str(notes), str(traced)]
    command = f"exec env {_interpreter(executor.command)} {shlex.join(arguments)}"
    contents = {**files, NAME: script.encode(errors="replace")}
    status, output = executor.run_other(command, contents, 3 * seconds + _START_SECONDS, readable, history)
    output = output.replace(f"{executor.workspace.work}/", "").replace(str(executor.workspace.work), ".")
    output = _CHANCE.sub("", output.replace(str(executor.scratch.root), "")).strip()
    output = output.replace(str(executor.workspace.mirror), "")
    return ScriptRun(None if status == TIMED_OUT else status, output, *_reach(notes, executor))


def _reach(notes: Path, executor: Executor) -> tuple[list[str], list[tuple[str, int]]]:
    """The script can write this file too, so only the project's own paths are taken from it."""
    known = set(executor.workspace.files)
    try:
        found = json.loads(notes.read_bytes() if notes.is_file() and not notes.is_symlink() else b"")
        called = [(path, int(line)) for path, line in found["called"] if path in known]
        return [path for path in found["files"] if path in known], called
    except (OSError, ValueError, KeyError, TypeError, OverflowError):
        return [], []


def _interpreter(command: Command) -> str:
    """The test command's variables and its Python, as shell text."""
    found = next(filter(None, map(_PROGRAM.fullmatch, shlex.split(command.script))), None)
    if found is None:
        python = shutil.which("python3", path=command.path) or sys.executable
    else:
        python = (
            found[0] if found[1] else _python_behind(shutil.which(found[0], path=command.path) or found[0])
        )
    spelled = python if python.startswith(("~", "$")) else shlex.quote(python)
    return " ".join([*_ASSIGNMENT.findall(command.script), spelled])


def _python_behind(program: str) -> str:
    path = Path(program)
    first = re.match(rb"#!\s*(/\S*/python[\d.]*)\s", path.read_bytes()) if path.is_file() else None
    return first[1].decode() if first else str(path.with_name("python3"))
