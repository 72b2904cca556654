"""How a run leaves its files."""

import json
import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from epic.core.errors import InputError, Paused
from epic.store.database import write_error
from epic.store.folder import write_atomically
from epic.store.run import RunStore

Files = Mapping[str, Iterable[str] | bytes]
"""Each file's name, and its text or its exact bytes."""


@dataclass(frozen=True)
class Ended:
    """A run that has finished or paused."""

    folder: Path
    summary: dict[str, Any]
    pause: Paused | None = None


def end_run(store: RunStore, summary: dict[str, Any], files: Files, pause: Paused | None) -> Ended:
    try:
        for name, text in _with_summary(files, summary).items():
            if isinstance(text, bytes):
                _write(store.folder / name, text)
            else:
                store.write_file(name, text)
    except Paused as full_disk:
        pause = pause or full_disk
        summary = summary | {"stop_reason": pause.reason}
    return Ended(store.folder, summary, pause)


def end_replay(folder: Path, out: Path | None, summary: dict[str, Any], files: Files) -> Ended:
    """Write the files to `out`. Without it, restore those that the run's folder has lost."""
    if out:
        try:
            out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise write_error(out, error) from error
    for name, text in _with_summary(files, summary).items():
        if out:
            _write(out / name, text)
        elif not (folder / name).exists():
            with suppress(InputError):  # The folder may be read-only.
                _write(folder / name, text)
    return Ended(out or folder, summary)


def write_bytes(path: Path, data: bytes) -> None:
    """Replace a file all at once, keeping its mode and, where allowed, its owner."""
    partial = path.with_name(f".{os.getpid()}.epic-partial")
    try:
        with partial.open("wb") as file:
            if path.exists():
                with suppress(OSError):
                    os.chown(partial, path.stat().st_uid, path.stat().st_gid)
                shutil.copymode(path, partial)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


def _write(path: Path, contents: Iterable[str] | bytes) -> None:
    if not isinstance(contents, bytes):
        return write_atomically(path, contents)
    try:
        write_bytes(path, contents)
    except OSError as error:
        raise write_error(path, error) from error


def _with_summary(files: Files, summary: dict[str, Any]) -> Files:
    """The summary is last, so that it vouches for the others."""
    return {**files, "summary.json": [json.dumps(summary, indent=2) + "\n"]}
