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
from epic.sandbox.project.workspace import Workspace, is_environment

_ASSIGNMENTS = re.compile(r"""\s*(?:\w+=(?:"[^"]*"|'[^']*'|[^\s"'])*\s+)*""")
_PYTHON = re.compile(r"(python|pypy)[\d.]*")
_PYTEST = re.compile(r"py\.?test(-[\d.]+)?")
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
    start = len(match[0]) if (match := _ASSIGNMENTS.match(text)) else 0
    program = next((word for word in words if not re.match(r"\w+=", word)), "")
    is_python = bool(_PYTHON.fullmatch(Path(program).name) or _PYTEST.fullmatch(Path(program).name))
    found = _find(program if is_python else "python3", path, workspace.original)
    folders, has_pytest = _probe(found, workspace.work)
    if program == "pytest" and text.startswith(program, start):
        rest = text[start + len(program) :]
        if environment and not (environment / "bin" / program).exists():
            python = environment / "bin" / "python"
            text = f"{text[:start]}{shlex.quote(str(python))} -m pytest{rest}"
            folders, _ = _probe(python, workspace.work)
        elif not environment and not has_pytest and (beside / program).exists():
            # A version manager's stand-in is on PATH even when the chosen Python has no pytest.
            text = f"{text[:start]}{shlex.quote(str(beside / program))}{rest}"
            folders, _ = _probe(Path(sys.executable), workspace.work)
    direct = is_python and not re.search(r"[;&|<>`\n]|\$\(", re.sub(r"'[^']*'", "", text))
    return Command(f"exec env {text}" if direct else text, path, environment, folders, direct)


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
    found = shutil.which(project / Path(program).expanduser() if "/" in program else program, path=path)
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
