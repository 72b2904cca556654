"""How a run leaves its files."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from epic.core.errors import InputError, Paused
from epic.store.database import write_error
from epic.store.folder import write_atomically
from epic.store.run import RunStore

Files = Mapping[str, Iterable[str]]
"""Each file's name and text."""


@dataclass(frozen=True)
class Ended:
    """A run that has finished or paused."""

    folder: Path
    summary: dict[str, Any]
    pause: Paused | None = None


def end_run(store: RunStore, summary: dict[str, Any], files: Files, pause: Paused | None) -> Ended:
    try:
        for name, text in _with_summary(files, summary).items():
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
            write_atomically(out / name, text)
        elif not (folder / name).exists():
            with suppress(InputError):  # The folder may be read-only.
                write_atomically(folder / name, text)
    return Ended(out or folder, summary)


def _with_summary(files: Files, summary: dict[str, Any]) -> Files:
    """The summary is last, so that it vouches for the others."""
    return {**files, "summary.json": [json.dumps(summary, indent=2) + "\n"]}
