"""Checks that a folder is free for a run, and writes the run's result files there."""

import glob
import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from epic.core.errors import InputError, Paused
from epic.store.database import write_error
from epic.store.folder import as_bytes, write_atomically
from epic.store.run import FILE_NAME, RunStore

SUMMARY_FORMAT = 1
_SUMMARY = "summary.json"
_RESULTS = (
    *(_SUMMARY, "tasks.jsonl", "samples.jsonl", "predictions.jsonl", "results.csv", "report.html"),
    *("templates.toml", "templates-[0-9]*.toml", "patch.diff", "patch-[0-9]*.diff", "closest.diff"),
    *("reproduce.py", "summary.md"),
)
Files = Mapping[str, Iterable[str] | bytes]
"""Each file's name, and its text or its exact bytes."""


@dataclass(frozen=True)
class Ended:
    """A run that has finished or paused."""

    folder: Path
    summary: dict[str, Any]
    pause: Paused | None = None
    checked: bool = False
    """A replay searched again and got the recorded results. Otherwise it only restored the files."""

    def whole(self) -> dict[str, Any]:
        """Return the summary of a finished run. For a paused one, raise its Paused or KeyboardInterrupt."""
        if self.pause:
            raise KeyboardInterrupt if self.pause.reason == "interrupted" else self.pause
        return self.summary


def holds_run(folder: Path) -> bool:
    """Whether the folder has a run's database."""
    return os.path.exists(folder / FILE_NAME)  # noqa: PTH110 (never raises)


def require_free(folder: Path, *further: str) -> None:
    """Raise InputError if the folder holds no run, but has a file that a run would write over.

    `further` names this job's result files beside the usual ones.
    """
    if holds_run(folder):
        return
    for pattern in (*_RESULTS, *map(glob.escape, further)):
        if found := glob.glob(pattern, root_dir=folder):  # noqa: PTH207 (never raises)
            raise InputError(
                f"The run would overwrite {folder / found[0]}. Choose another folder with --out."
            )


def end_run(store: RunStore, summary: dict[str, Any], files: Files, pause: Paused | None) -> Ended:
    """Write a run's result files and its summary, and return how it ended.

    If the run had already ended with these results, only missing files are written, since the user may have
    edited the others. A full disk pauses a run that `pause` has not paused already.
    """
    if _ended_before(store, summary):
        files = {name: text for name, text in files.items() if not (store.folder / name).exists()}
    try:
        for name, text in _with_summary(files, summary).items():
            store.write_file(name, text)
    except Paused as full_disk:
        pause = pause or full_disk
        summary = summary | {"stop_reason": pause.reason}
    return Ended(store.folder, summary, pause)


def end_replay(folder: Path, out: Path | None, summary: dict[str, Any], files: Files) -> Ended:
    """Write a replay's files to `out`, or without it restore those that the run's `folder` has lost.

    Raises InputError if `out` has one of them with other contents.
    """
    files = _with_summary(files, summary)
    if out:
        files = {name: b"".join(as_bytes(text)) for name, text in files.items()}
        try:
            out.mkdir(parents=True, exist_ok=True)
            other = [n for n, data in files.items() if (out / n).exists() and (out / n).read_bytes() != data]
        except OSError as error:
            raise write_error(out, error) from error
        if other:
            raise InputError(
                f"The replay would overwrite {out / other[0]}. Choose another folder with --out."
            )
    for name, text in files.items():
        if out:
            write_atomically(out / name, text)
        elif not (folder / name).exists():
            with suppress(InputError):  # The folder may be read-only.
                write_atomically(folder / name, text)
    return Ended(out or folder, summary)


def _ended_before(store: RunStore, summary: dict[str, Any]) -> bool:
    """Whether the folder's summary.json says that the run was done, with the same results."""
    try:
        written = json.loads((store.folder / _SUMMARY).read_bytes())
    except (OSError, ValueError):
        return False
    if not isinstance(written, dict) or written.get("stop_reason") != "done":
        return False
    if store.outdated:  # Another version words its summary differently, so only the counts can be compared.
        names = {"stop_reason", "calls", "tokens", "tasks", "finished", "seeds", "cells"}
    else:  # A job's settings include --workers and the like. A study's settings are its results.
        names = written.keys() - {"seconds", "base" if summary["job"] == "sweep" else "settings"}
    now = json.loads(json.dumps(summary))
    return all(now.get(name) == written.get(name) for name in names)


def _with_summary(files: Files, summary: dict[str, Any]) -> Files:
    """Add the summary as the last file, so that its presence shows that the others were written."""
    return {**files, _SUMMARY: [json.dumps(summary, indent=2) + "\n"]}
