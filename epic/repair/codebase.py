"""A buggy project's source files, for a search that reads further than its suspects."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from epic.core.suites import Baseline
from epic.sandbox.project.protected import is_protected
from epic.source import regions
from epic.source.edits import split_lines
from epic.source.index.files import is_aside, source_files
from epic.source.locations import Location
from epic.source.textfile import TextFile

_MATCHES = 3


class SourceFile(NamedTuple):
    contents: bytes
    protected: bool
    """It is a test or configures tests, so a patch may not change it."""


class Codebase(Protocol):
    def read(self, path: str) -> SourceFile | None:
        """None for anything but source code, so that no reply can ask for data or secrets."""

    def find(self, name: str) -> list[Location]:
        """The files, functions, classes or constants of this name. Tests come last."""

    def mentions(self, pattern: str, besides: Sequence[str]) -> bool:
        """Whether a regular expression matches any source file but these."""


class FolderCodebase:
    def __init__(self, root: Path, baseline: Baseline, fault: Mapping[str, bytes] = {}) -> None:
        """`fault` has the contents that put a bug into a healthy project."""
        self._root, self._baseline, self._fault = root, baseline, fault

    def read(self, path: str) -> SourceFile | None:
        if path not in self._paths:
            return None
        return SourceFile(self._contents(path), is_protected(path, self._baseline))

    def find(self, name: str) -> list[Location]:
        file, _, member = name.partition(":")
        paths = [path for path in self._paths if f"/{path}".endswith(f"/{file.removeprefix('./')}")]
        member = member.strip(":").replace("::", ".")
        if paths and re.fullmatch(r"[A-Za-z_][\w.]*", member):
            found = [place for path in paths for place in self._named(path, member)]
        elif paths:
            found = [self._whole(path) for path in paths]
        else:
            found = [place for path in self._paths for place in self._named(path, name.replace("::", "."))]
        found.sort(key=lambda place: (is_protected(place.path, self._baseline), is_aside(place.path)))
        return found[:_MATCHES]

    def mentions(self, pattern: str, besides: Sequence[str]) -> bool:
        texts = (TextFile.of(self._contents(path)).text for path in self._paths if path not in besides)
        return any(re.search(pattern, text) for text in texts)

    @cached_property
    def _paths(self) -> dict[str, None]:
        return dict.fromkeys(path for path, _ in source_files(self._root))

    def _contents(self, path: str) -> bytes:
        return self._fault[path] if path in self._fault else (self._root / path).read_bytes()

    def _whole(self, path: str) -> Location:
        return Location(path, regions.MODULE, 1, len(split_lines(TextFile.of(self._contents(path)).text)))

    def _named(self, path: str, name: str) -> Iterator[Location]:
        """The name may start with any end of its module's, and a module's name alone means its file."""
        module = "." + path.rpartition(".")[0].removesuffix("/__init__").replace("/", ".")
        contents = self._contents(path)
        inside = (
            regions.named(path, TextFile.of(contents).text)
            if name.split(".")[-1].encode() in contents
            else []
        )
        if own := [region for region in inside if f"{module}.{region.name}".endswith(f".{name}")]:
            yield from (Location(path, region.name, region.first, region.last) for region in own)
        elif module.endswith(f".{name}"):
            yield self._whole(path)
