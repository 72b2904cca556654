"""Tells what `epic tune` was pointed at, and makes a project's bugs."""

from pathlib import Path

from epic.bugs.making import make_bugs
from epic.core.errors import InputError
from epic.core.home import expanded
from epic.core.notices import log
from epic.datasets.bugs import made, quixbugs
from epic.datasets.files import read_records
from epic.repair.templates import Templates
from epic.runs.ending import require_free
from epic.runs.identity import settings_identity
from epic.runs.run import default_folder
from epic.store.database import write_error
from epic.store.run import FILE_NAME
from epic.tune.settings import TuneSettings

BUGS_A_PROJECT = 200
_TASKS_BY_NAME = ("examples", "humaneval", "mbpp")


def holds_bugs(source: str) -> bool:
    """Return whether the source is a benchmark of bugs, or a file that `epic bugs` made."""
    path = expanded(source)
    if source.casefold() in ("humanevalfix", "quixbugs") or quixbugs.is_checkout(path):
        return True
    if not path.is_file() or not {".json", ".jsonl"} & set(path.suffixes):
        return False
    first = list(read_records(path))[:1]
    return made.is_made(first) or any(record.has("buggy_solution") for record in first)


def is_project(source: str, settings: TuneSettings) -> bool:
    """Return whether the source is a project, whose bugs have yet to be made."""
    is_folder = not settings.data and source not in _TASKS_BY_NAME and expanded(source).is_dir()
    return is_folder and bool(settings.test or not holds_bugs(source))


def with_bugs(source: str, out: Path | None, settings: TuneSettings) -> tuple[str, Path | None]:
    """Make a project's bugs if need be, and return their file and the run's folder, which holds it.

    Any other source is returned as it is.
    """
    if not is_project(source, settings):
        return source, out
    project = expanded(source)
    Templates.load(settings.templates)  # Making the bugs takes minutes, so a bad file is refused first.
    chosen = settings_identity(settings) | {"templates": settings.templates}
    folder = project.resolve()
    out = out or default_folder(f"{folder.name}-tune", {"project": str(folder), **chosen})
    bugs = out / "bugs.jsonl"
    if bugs.exists() and (out / FILE_NAME).exists():
        _require_bugs_of(folder, bugs)
    else:
        require_free(out)
        _make(project, bugs, settings)
    return str(bugs), out


def _require_bugs_of(project: Path, bugs: Path) -> None:
    try:
        same = made.read(bugs, list(read_records(bugs)))[0].folder == str(project)
    except InputError:
        same = False
    if not same:
        raise InputError(
            f"{bugs.parent} holds a tuning of another project, or of this one before it changed. "
            "Choose another folder with --out."
        )


def _make(project: Path, bugs: Path, settings: TuneSettings) -> None:
    try:
        bugs.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise write_error(bugs.parent, error) from error
    limit = settings.limit or BUGS_A_PROJECT
    make_bugs(project, bugs, settings, limit=limit, seed=settings.seed, note=log.info, cache=settings.cache)
