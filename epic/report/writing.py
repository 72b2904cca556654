"""Writes the report of some runs."""

import gc
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Protocol

from epic.core.errors import InputError
from epic.report.blocks import PageSection
from epic.report.page import Page
from epic.report.reading import RunView, open_runs
from epic.store.database import write_error
from epic.store.folder import write_atomically

FILE_NAME = "report.html"
_JOBS = {"solve": "solve", "repair": "repair", "tune": "tune", "eval": "evaluation", "sweep": "study"}
"""The module here that has each job's sections."""


class _Job(Protocol):
    def sections(self, runs: Sequence[RunView]) -> list[PageSection]: ...


@contextmanager
def _no_collection() -> Iterator[None]:
    """A large run makes millions of objects and no cycles. Looking for some takes a quarter of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_no_collection()
def write_report(runs: Sequence[Path], out: Path | None = None, *, export: Path | None = None) -> Path:
    """Write one HTML file for these run folders, and return its path.

    `out` is that file or its folder: by default the run's own, or for several runs the current one.
    `export` is a folder for every table and figure as files.
    """
    if not runs:
        raise InputError("A report needs at least one run's folder.")
    with open_runs([Path(run) for run in runs]) as views:
        path = _destination(Path(out) if out else views[0].folder if len(views) == 1 else Path())
        page = _page(views)
    _write(path, page.html().encode())
    if export:
        for name, text in page.exports.items():
            _write(Path(export, name), text.encode())
        for name, data in page.pdfs().items():
            _write(Path(export, name), data)
    return path


def _destination(out: Path) -> Path:
    if out.suffix.lower() in (".html", ".htm") and not out.is_dir():
        return out
    if out.is_dir() or not (out.suffix or out.exists()):
        return out / FILE_NAME
    raise InputError(f"{out} is neither a folder nor a name that ends in .html. Give --out one of those.")


def _page(runs: Sequence[RunView]) -> Page:
    by_job = defaultdict(list)
    for run in runs:
        if run.job not in _JOBS:
            raise InputError(f"{run.folder} holds a {run.job} run, which this release cannot report on.")
        by_job[run.job].append(run)
    sections = []
    for name, group in by_job.items():
        job: _Job = import_module(f"epic.report.{_JOBS[name]}")
        prefix = f"{name.title()}: " if len(by_job) > 1 else ""
        sections += [PageSection(prefix + section.title, section.blocks) for section in job.sections(group)]
    facts = (
        _distinct(f"epic {job}" for job in by_job),
        _distinct(run.summary.get("dataset") for run in runs),
        _distinct(run.identity.get("model") for run in runs if not run.identity.get("without_model")),
    )
    return Page(_distinct(run.label for run in runs), " · ".join(filter(None, facts)), sections)


def _distinct(names: Iterable[str | None]) -> str:
    return ", ".join(dict.fromkeys(filter(None, names)))


def _write(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise write_error(path, error) from error
    write_atomically(path, data)
