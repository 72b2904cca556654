"""Locks a run's folder, and writes files so that they appear whole or not at all."""

import fcntl
import os
import shutil
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from epic.core.errors import InputError
from epic.core.notices import warn_once
from epic.store.database import write_error


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Hold the folder's lock during the block. Raises InputError if another process has it.

    The lock is on the folder itself, so it leaves no file behind, and the kernel releases it if the process
    dies.
    """
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        raise write_error(folder, error) from error
    try:
        _lock(descriptor, folder)
        for leftover in folder.glob(".*.epic-partial"):
            with suppress(OSError):
                leftover.unlink()
        yield
    finally:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # A forked child may still hold the descriptor.
        os.close(descriptor)


def _lock(descriptor: int, folder: Path) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(
            f"Another process is writing to the run in {folder}. Wait for it, stop it, or use another folder."
        ) from None
    except OSError as error:
        warn_once(f"Cannot lock {folder}: {error.strerror}. Take care that only one process writes to it.")


def write_atomically(path: Path, contents: Iterable[str] | bytes) -> None:
    """Replace the file at `path` with these pieces of text or these bytes, all at once.

    The file keeps its mode and, where the system allows, its owner. Raises Paused if the disk is full, and
    InputError for any other failure.
    """
    partial = path.with_name(f".{os.getpid()}.{threading.get_ident()}.epic-partial")
    try:
        with partial.open("wb") as file:
            if path.exists():
                with suppress(OSError):
                    os.chown(partial, path.stat().st_uid, path.stat().st_gid)
                shutil.copymode(path, partial)
            file.writelines(as_bytes(contents))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise write_error(path, error) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def as_bytes(contents: Iterable[str] | bytes) -> Iterable[bytes]:
    """Return a file's contents as pieces of UTF-8. A lone surrogate is written as its escape."""
    if isinstance(contents, bytes):
        return [contents]
    return (chunk.encode(errors="backslashreplace") for chunk in contents)
