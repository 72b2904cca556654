"""A project's source files, divided into parts that can be searched by term, phrase and name."""

import hashlib
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from epic.core.errors import InputError
from epic.core.home import expanded
from epic.core.notices import warn_once
from epic.source.index import cache
from epic.source.index.entries import PHRASE, TERM, Entry, analyse
from epic.source.index.files import is_test, source_files
from epic.source.index.terms import Codes
from epic.source.textfile import TextFile

Numbers = NDArray[np.intp]
Scores = NDArray[np.float64]

_CLOCK_TICK_NS = 2 * 10**9
_SIEVE = 2**20


@dataclass(frozen=True, slots=True)
class Hits:
    """Three columns: which of the codes asked for, in which part, how often."""

    which: Numbers
    part: Numbers
    count: Scores

    def within(self, parts: NDArray[np.bool_]) -> "Hits":
        keep = parts[self.part]
        return Hits(self.which[keep], self.part[keep], self.count[keep])


class Index:
    """A snapshot: open it again after the files change. Threads may share it."""

    def __init__(self, root: Path, entries: Mapping[str, Entry]) -> None:
        self.root, self.entries = root, entries
        self.paths = list(entries)
        self.parts = [part for entry in entries.values() for part in entry.parts]
        sizes = np.array([len(entry.parts) for entry in entries.values()], np.intp)
        self.starts: Numbers = np.cumsum(sizes) - sizes
        """The number of each file's first part."""
        self.file_of: Numbers = np.repeat(np.arange(len(sizes)), sizes)
        """The number of each part's file."""
        self.tests = np.array([is_test(path) for path in self.paths], bool)
        self._terms = self._joined([entry.terms for entry in entries.values()], TERM)
        self._phrases = self._joined([entry.phrases for entry in entries.values()], PHRASE)
        self.lengths = np.bincount(self._terms["part"], self._terms["count"], len(self.parts)).astype(float)
        """How many terms each part holds."""

    @classmethod
    def open(cls, project: Path) -> Self:
        """Index a project, reading only the files that changed since it was last cached."""
        root = _folder(project)
        known = cache.load(root)
        entries = _scan(root, known)
        cache.save(root, known, entries)
        return cls(root, entries)

    @classmethod
    def of_copy(cls, copy: Path, like: "Path | Index | None" = None) -> Self:
        """Index a temporary folder, and cache nothing.

        Files are not parsed again if they are the same as in `like`: a cached project, or another index.
        """
        root = _folder(copy)
        known = like.entries if isinstance(like, Index) else cache.load(like.resolve()) if like else {}
        return cls(root, _scan(root, known))

    @cached_property
    def defined(self) -> dict[str, list[int]]:
        """The functions and classes that have each undotted name."""
        found: dict[str, list[int]] = {}
        for number, part in enumerate(self.parts):
            if part.kind != "block":
                found.setdefault(part.name.rpartition(".")[2], []).append(number)
        return found

    def path_of(self, part: int) -> str:
        return self.paths[int(self.file_of[part])]

    def lines(self, path: str) -> tuple[str, ...]:
        """None, if the file has gone."""
        try:
            return TextFile.of((self.root / path).read_bytes()).lines
        except OSError:
            return ()

    def with_terms(self, codes: Codes) -> Hits:
        """`codes` must be sorted and distinct."""
        rows, which = _matching(self._terms, codes)
        return Hits(which, rows["part"].astype(np.intp), rows["count"].astype(float))

    def with_phrases(self, codes: Codes) -> Hits:
        rows, which = _matching(self._phrases, codes)
        return Hits(which, rows["part"].astype(np.intp), np.ones(len(rows)))

    def _joined(self, blobs: list[bytes], row: np.dtype[Any]) -> NDArray[Any]:
        rows = np.frombuffer(bytearray().join(blobs), row)
        rows["part"] += np.repeat(self.starts.astype(np.uint32), [len(b) // row.itemsize for b in blobs])
        return rows


def _matching(rows: NDArray[Any], codes: Codes) -> tuple[NDArray[Any], Numbers]:
    # A sieve on the low bits drops nearly all of the millions of rows in one pass.
    sieve = np.zeros(_SIEVE, bool)
    sieve[codes & (_SIEVE - 1)] = True
    rows = rows.compress(sieve.take(rows["code"] & (_SIEVE - 1)))
    which = np.searchsorted(codes, rows["code"]).clip(max=len(codes) - 1)
    same = codes[which] == rows["code"]
    return rows.compress(same), which[same]


def _folder(project: Path) -> Path:
    root = expanded(project).resolve()
    if not root.is_dir():
        raise InputError(f"{project} is not a folder. Give the project's top folder.")
    return root


def _scan(root: Path, known: Mapping[str, Entry]) -> dict[str, Entry]:
    entries = {}
    for path, status in source_files(root):
        entry, stamp = known.get(path), _stamp(status)
        if not (entry and stamp and entry.stamp == stamp):
            try:
                data = (root / path).read_bytes()
            except OSError as error:
                warn_once(f"{path} is not searched: {error.strerror}.")
                continue
            digest = hashlib.sha256(data).hexdigest()
            same = entry and entry.digest == digest
            entry = replace(entry, stamp=stamp) if entry and same else analyse(path, data, stamp, digest)
        entries[path] = entry
    return entries


def _stamp(status: os.stat_result) -> str:
    """A file may change again within one tick of its clock, so a new one is known by its content alone."""
    if time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns) < _CLOCK_TICK_NS:
        return ""
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
