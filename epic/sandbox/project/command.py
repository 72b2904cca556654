"""The user's test command, and the Python environment that it means."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from epic.core.errors import InputError
from epic.core.home import expanded
from epic.core.redaction import Redacted
from epic.sandbox.profile import Profile
from epic.sandbox.project.contents import is_environment
from epic.sandbox.project.launcher import Launcher
from epic.sandbox.project.process import Launch, Process
from epic.sandbox.project.workspace import Workspace

_BARE_PYTEST = re.compile(r"""^(\s*(?:\w+=(?:"[^"]*"|'[^']*'|[^\s"'])*\s+)*)pytest\b""")
_PYTHON = re.compile(r"(python|pypy)[\d.]*")
_PROGRAM = re.compile(rf"([^=]*/)?({_PYTHON.pattern}|py\.?test(-[\d.]+)?)")
_FIRST_WORD = re.compile(r"(?:^|[;&|(])\s*(?:\w+=\S*\s+)*([\w./~-]+)")
_PROBE_SECONDS = 60
# The working folder comes off the path first, so that none of the project runs unconfined.
_PROBE = """
import sys
sys.path[:] = [entry for entry in sys.path if entry]
import importlib.util, json
folders = [sys.prefix, sys.base_prefix, sys.base_exec_prefix] + sys.path
for name, module in list(sys.modules.items()):
    if name.startswith("__editable__"):
        folders += getattr(module, "MAPPING", {}).values()
print(json.dumps([folders, importlib.util.find_spec("pytest") is not None]))
"""


@dataclass(frozen=True)
class Command:
    script: str
    """For /bin/sh, in the working copy."""
    path: str
    """The value of PATH."""
    environment: Path | None
    folders: tuple[str, ...]
    """What its interpreter imports from."""
    direct: bool
    """It is one call of Python or pytest, with no step before or after."""


def prepare(text: str, workspace: Workspace, lent: Path) -> Command:
    words = _split(text)
    path = os.pathsep.join([*filter(None, os.get_exec_path()), str(Path(sys.executable).parent)])
    environment = _own_environment(workspace.original) or _poetry_environment(words, path, workspace.original)
    if environment:
        path = f"{environment / 'bin'}{os.pathsep}{path}"
    # A tool such as tox may have an environment of its own.
    tools = (_find(word, path, workspace.original) for word in _FIRST_WORD.findall(text))
    others = [python for python in tools if python and is_environment(python.parent.parent)]
    original = rf"(?<![\w.-]){re.escape(str(workspace.original))}(?![\w.-])"
    text = re.sub(original, lambda _: str(workspace.work), text)
    text = re.sub(r"(?<![\w$])PYTHONPATH=", lambda found: f"{found[0]}{shlex.quote(str(lent))}:", text)
    programs = [word for word in words if _PROGRAM.fullmatch(word)]
    first = next((word for word in words if not re.match(r"\w+=", word)), "")
    direct = first in programs and not re.search(r"[;&|<>`\n]|\$\(", re.sub(r"'[^']*'", "", text))
    pythons = {name: _find(name, path, workspace.original) for name in programs or ["python3"]}
    probes = {python: _probe(python, workspace) for python in dict.fromkeys([*pythons.values(), *others])}
    if first == "pytest" and (python := _python_for_pytest(environment, probes[pythons[first]][1])):
        script = python.with_name(first)
        program = [str(script)] if script.exists() else [str(python), "-m", first]
        text = _BARE_PYTEST.sub(lambda found: found[1] + shlex.join(program), text, count=1)
        probes = {python: _probe(python, workspace)}
    folders = tuple(folder for found, _ in probes.values() for folder in found)
    return Command(f"exec env {text}" if direct else text, path, environment, folders, direct)


def _python_for_pytest(environment: Path | None, path_has_it: bool) -> Path | None:
    """None if the pytest on PATH will do. A version manager's stand-in may be there, and not work."""
    if environment:
        return None if (environment / "bin" / "pytest").exists() else environment / "bin" / "python"
    return None if path_has_it else Path(sys.executable)


def _split(text: str) -> list[str]:
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InputError(
            f"The test command `{Redacted(text)}` cannot be read: {error}. Check its quotes."
        ) from error
    if not words:
        raise InputError('The test command is empty. Give one, such as --test "pytest -q".')
    return words


def _own_environment(project: Path) -> Path | None:
    folders = (project / name for name in (".venv", "venv", "env", ".env"))
    return next((folder for folder in folders if is_environment(folder)), None)


def _poetry_environment(words: list[str], path: str, project: Path) -> Path | None:
    """Poetry finds an environment by the project's path, so in the copy it would make an empty one."""
    if not (poetry := next((word for word in words if Path(word).name == "poetry"), None)):
        return None
    said = _ask_confined([poetry, "env", "info", "--path"], project, {**os.environ, "PATH": path})
    return next((Path(line) for line in said.splitlines() if line and is_environment(Path(line))), None)


def _ask_confined(command: list[str], folder: Path, variables: dict[str, str]) -> str:
    """The output of a program that a project can influence. It may read, and do nothing else."""
    profile = Profile(readable=("/",), writable=(os.devnull,), syscalls=frozenset())
    launch = Launch(shlex.join(command), folder, variables, profile, network=False)
    with closing(Launcher()) as launcher, closing(Process(launcher, launch)) as process:
        process.wait(_PROBE_SECONDS, threading.Event())
        return process.output


def _find(program: str, path: str, project: Path) -> Path | None:
    """The interpreter that a program is, or is run by."""
    found = shutil.which(project / expanded(program) if "/" in program else program, path=path)
    if not found or _PYTHON.fullmatch(Path(found).name):
        return Path(found) if found else None
    with Path(found).open("rb") as script:
        line = re.match(rb"#!\s*(/\S*/python[\d.]*)\s", script.readline(1000))
    return Path(os.fsdecode(line[1])) if line else Path(found).with_name("python3")


def _probe(python: Path | None, workspace: Workspace) -> tuple[tuple[str, ...], bool]:
    """The folders that an interpreter reads, and whether it has pytest."""
    if python is None:
        return (), False
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    command, folder = [str(python), "-B", "-c", _PROBE], workspace.work
    try:
        if not any(path.resolve().is_relative_to(workspace.original) for path in (python, python.parent)):
            said = subprocess.check_output(
                command,
                cwd=folder,
                env=variables,
                input="",
                text=True,
                stderr=subprocess.DEVNULL,
                timeout=_PROBE_SECONDS,
            )
        elif is_environment(python.parent.parent):
            said = _ask_confined(command, folder, variables)
        else:
            return (), False  # Any script of the project's could ask for the user's folders.
        folders, has_pytest = json.loads(said.splitlines()[-1])
    except (OSError, ValueError, IndexError, subprocess.SubprocessError):
        return (), False  # Running the command will show what is wrong.
    return tuple(folders), has_pytest
