"""The user's test command, and the Python environment that it means."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from epic.core.errors import InputError
from epic.core.home import expanded
from epic.sandbox.project.workspace import Workspace, is_environment

_BARE_PYTEST = re.compile(r"""^(\s*(?:\w+=(?:"[^"]*"|'[^']*'|[^\s"'])*\s+)*)pytest\b""")
_PYTHON = re.compile(r"(python|pypy)[\d.]*")
_PROGRAM = re.compile(rf"([^=]*/)?({_PYTHON.pattern}|py\.?test(-[\d.]+)?)")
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
    environment = _own_environment(workspace.original)
    beside = Path(sys.executable).parent
    entries = [str(environment / "bin")] if environment else []
    path = os.pathsep.join([*entries, *filter(None, os.get_exec_path()), str(beside)])
    text = re.sub(re.escape(str(workspace.original)) + r"(?![\w.-])", lambda _: str(workspace.work), text)
    text = re.sub(r"(?<![\w$])PYTHONPATH=", lambda found: f"{found[0]}{shlex.quote(str(lent))}:", text)
    programs = [word for word in words if _PROGRAM.fullmatch(word)]
    first = next((word for word in words if not re.match(r"\w+=", word)), "")
    direct = first in programs and not re.search(r"[;&|<>`\n]|\$\(", re.sub(r"'[^']*'", "", text))
    pythons = {name: _find(name, path, workspace.original) for name in programs or ["python3"]}
    probes = {python: _probe(python, workspace.work) for python in pythons.values()}
    if first == "pytest" and (python := _python_for_pytest(environment, probes[pythons[first]][1])):
        script = python.with_name(first)
        program = [str(script)] if script.exists() else [str(python), "-m", first]
        text = _BARE_PYTEST.sub(lambda found: found[1] + shlex.join(program), text, count=1)
        probes = {python: _probe(python, workspace.work)}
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
        raise InputError(f"The test command `{text}` cannot be read: {error}. Check its quotes.") from error
    if not words:
        raise InputError('The test command is empty. Give one, such as --test "pytest -q".')
    return words


def _own_environment(project: Path) -> Path | None:
    folders = (project / name for name in (".venv", "venv", "env", ".env"))
    return next((folder for folder in folders if is_environment(folder)), None)


def _find(program: str, path: str, project: Path) -> Path | None:
    """The interpreter that a program is, or is run by."""
    found = shutil.which(project / expanded(program) if "/" in program else program, path=path)
    if not found or _PYTHON.fullmatch(Path(found).name):
        return Path(found) if found else None
    with Path(found).open("rb") as script:
        line = re.match(rb"#!\s*(/\S*/python[\d.]*)\s", script.readline(1000))
    return Path(os.fsdecode(line[1])) if line else Path(found).with_name("python3")


def _probe(python: Path | None, folder: Path) -> tuple[tuple[str, ...], bool]:
    """The folders that an interpreter reads, and whether it has pytest."""
    if python is None:
        return (), False
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    try:
        command = [str(python), "-B", "-c", _PROBE]
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, timeout=60, input=b"")
        folders, has_pytest = json.loads(done.stdout.splitlines()[-1])
    except (OSError, ValueError, IndexError, subprocess.TimeoutExpired):
        return (), False  # Running the command will show what is wrong.
    return tuple(folders), has_pytest
