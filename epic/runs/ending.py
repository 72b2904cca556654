"""How a run takes its folder, and leaves its files there."""

import glob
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
from epic.store.run import FILE_NAME, RunStore

SUMMARY_FORMAT = 1
_SUMMARY = "summary.json"
_RESULTS = (
    *(_SUMMARY, "tasks.jsonl", "samples.jsonl", "predictions.jsonl", "results.csv", "report.html"),
    *("templates.toml", "templates-[0-9]*.toml", "patch.diff", "patch-[0-9]*.diff", "closest.diff"),
    "reproduce.py",
)
Files = Mapping[str, Iterable[str] | bytes]
"""Each file's name, and its text or its exact bytes."""


@dataclass(frozen=True)
class Ended:
    """A run that has finished or paused."""

    folder: Path
    summary: dict[str, Any]
    pause: Paused | None = None


def require_free(folder: Path, *further: str) -> None:
    """A new run must not write over files that are no run's. `further` names those peculiar to it."""
    if os.path.exists(folder / FILE_NAME):  # noqa: PTH110 (never raises)
        return
    for pattern in (*_RESULTS, *map(glob.escape, further)):
        if found := glob.glob(pattern, root_dir=folder):  # noqa: PTH207 (never raises)
            raise InputError(
                f"The run would overwrite {folder / found[0]}. Choose another folder with --out."
            )


def begin_run(folder: Path, identity: Mapping[str, Any], *further: str) -> RunStore:
    require_free(folder, *further)
    return RunStore.start(folder, identity)


def end_run(store: RunStore, summary: dict[str, Any], files: Files, pause: Paused | None) -> Ended:
    """If the run had ended with these very results, its files stay: they may have been edited."""
    if _ended_before(store.folder, summary):
        files = {name: text for name, text in files.items() if not (store.folder / name).exists()}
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
    files = _with_summary(files, summary)
    if out:
        files = {name: _as_bytes(text) for name, text in files.items()}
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


def _as_bytes(contents: Iterable[str] | bytes) -> bytes:
    return contents if isinstance(contents, bytes) else "".join(contents).encode(errors="backslashreplace")


def _ended_before(folder: Path, summary: dict[str, Any]) -> bool:
    try:
        earlier = json.loads((folder / _SUMMARY).read_bytes())
    except (OSError, ValueError):
        return False
    # A job's settings include --workers and the like. A study's are its results.
    apart = dict.fromkeys(("seconds", "base" if summary["job"] == "sweep" else "settings"))
    same = isinstance(earlier, dict) and earlier | apart == json.loads(json.dumps(summary)) | apart
    return same and summary["stop_reason"] == "done"


def _with_summary(files: Files, summary: dict[str, Any]) -> Files:
    """The summary is last, so that it vouches for the others."""
    return {**files, _SUMMARY: [json.dumps(summary, indent=2) + "\n"]}
