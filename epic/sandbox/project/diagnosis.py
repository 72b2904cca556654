"""Why a suite is unfit to judge patches, said before any token is spent."""

import re
from pathlib import Path, PurePosixPath

from epic.core.errors import InputError
from epic.core.suites import Baseline
from epic.sandbox.project.protected import named_as_test
from epic.sandbox.project.results import WHOLE, Result, SuiteRun
from epic.sandbox.project.workspace import Workspace

_NOTHING_COLLECTED = 5
_CANNOT_START = re.compile(
    r"^\S+: (No module named|can't open file)|^make.*(No rule to make target|No targets specified)"
    r"|Could not find or load main class|Unable to access jarfile|^Error while finding module"
    r"|^Fatal Python error: (init_|Failed to import)"
    r"|Start directory is not importable|^\S*sh: \d+: (Syntax error|cannot open|can't cd)|Missing script:",
    re.MULTILINE,
)
_REQUIREMENTS = re.compile(r"pyproject\.toml|setup\.(py|cfg)|Pipfile|.*requirements.*\.(txt|in)")
_SANDBOX = "--allow-network, --allow-env NAME and --allow-path PATH grant what the sandbox withholds."


def examine(run: SuiteRun, command: str, workspace: Workspace, patience: float) -> None:
    """Raises InputError unless the run is a sound baseline."""
    said = _last_words(run, workspace)
    if run.hung:
        raise InputError(
            f"`{command}` hangs: it was stopped after {patience:g} seconds in which no test began or ended. "
            f"Check that it ends by itself, or raise the timeout. {_SANDBOX}{said}"
        )
    if _cannot_start(run, command):
        raise InputError(
            f"`{command}` cannot start. Check that it runs in {workspace.original}. {_SANDBOX}{said}"
        )
    for result in run.results.values():
        if _lacks_package(result, workspace):
            raise InputError(
                f"`{command}` cannot start: there is no module named {result.missing!r}. "
                "Install it in the project's environment, or name the right interpreter in the command."
            )
    if (run.count == 0 and not run.status) or not (run.passed() or run.failed()):
        what = "skips every test" if run.results and WHOLE not in run.results else "collects no tests"
        raise InputError(f"`{command}` {what} in {workspace.original}. Give a command that runs them.{said}")
    _check_imports(run, workspace)


def require_health(baseline: Baseline, command: str) -> None:
    """Raises InputError unless a test's failure could be blamed on a fault that is put in."""
    if failures := baseline.failures:
        more = f" So do {len(failures) - 1:,} more." if failures[1:] else ""
        raise InputError(
            f"`{command}` must pass before bugs are put in, but {failures[0].test} fails.{more} "
            "Fix that, or leave it out of the test command, as pytest's --deselect does. "
            f"{_SANDBOX}\n  {failures[0].message.partition(chr(10))[0]}"
        )
    if flaky := baseline.flaky:
        raise InputError(
            f"`{command}` is flaky: {', '.join(flaky[:3])}{', ...' * bool(flaky[3:])} passed in one run and "
            "not in another. Fix that, or leave it out of the test command, as pytest's --deselect does."
        )
    if baseline.coverage is None:
        raise InputError(
            f"`{command}` does not show which lines each test runs, and bugs are made only in those. "
            'Give a command that calls pytest or unittest itself, such as --test "pytest -q".'
        )


def _cannot_start(run: SuiteRun, command: str) -> bool:
    if run.recorded:
        return not run.results and run.status not in (0, _NOTHING_COLLECTED)
    if WHOLE not in run.results or not run.status:
        return False
    # pytest ran no test, and the project's code is not to blame.
    stillborn = "pytest" in command and run.count is None and not run.results[WHOLE].frames
    return stillborn or run.status in (126, 127) or bool(_CANNOT_START.search(run.output))


def _last_words(run: SuiteRun, workspace: Workspace) -> str:
    output = run.output.replace(str(workspace.work), str(workspace.original))
    lines = [line[:200] for line in output.splitlines() if line.strip() and not line.startswith("Picked up ")]
    return "\nIts output ended:" + "".join(f"\n  {line}" for line in lines[-8:]) if lines else ""


def _lacks_package(result: Result, workspace: Workspace) -> bool:
    """A module is missing that tests import or the project requires. Any other may be a typing error."""
    if not result.group or not result.missing or "." in result.missing:
        return False
    if not result.frames or named_as_test(PurePosixPath(result.frames[-1].path)):
        return True
    name = re.compile(rf"\b(py)?{re.escape(result.missing).replace('_', '[-_]')}\b", re.IGNORECASE)
    lists = (workspace.pristine / path for path in workspace.files if _REQUIREMENTS.fullmatch(path))
    return any(name.search(path.read_text(errors="replace")) for path in lists)


def _check_imports(run: SuiteRun, workspace: Workspace) -> None:
    files = set(workspace.files)
    loaded = {name: Path(file) for name, file in run.modules.items()}
    for name, file in loaded.items():
        if file.is_relative_to(workspace.work):
            continue
        from_original = (
            file.is_relative_to(workspace.original)
            and file.relative_to(workspace.original).as_posix() in files
        )
        twins = {f"{folder}{name}{end}" for folder in ("", "src/", "lib/") for end in (".py", "/__init__.py")}
        installed = any(part.endswith("-packages") for part in file.parts) and any(
            not named_as_test(PurePosixPath(twin)) for twin in twins & files
        )
        if from_original or installed:
            raise InputError(
                f"The tests import {name} from {file}, not from the copy that is patched, so no patch could "
                "change their result. Install the project with `pip install -e .`, or start the test command "
                "with PYTHONPATH=FOLDER, naming the folder that holds the package."
            )
