"""Which of a project's files are indexed, and what each is for."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from epic.core.notices import warn_once
from epic.source.languages import braced_language, is_python

MAX_BYTES = 4 * 2**20

_AS_TEXT = (
    ".pyx",
    ".pxd",
    ".rb",
    ".pl",
    ".pm",
    ".lua",
    ".sh",
    ".sql",
    ".r",
    ".jl",
    ".ex",
    ".hs",
    ".ml",
    ".vue",
)
_INSTALLED = frozenset({"node_modules", "site-packages", "__pycache__"})
_BUILT = frozenset({"build", "_build", "dist", "target"})
_TEST = re.compile(
    r"(?:^|/)(?:(?:unit_?|integration_?)?tests?|__tests__|test_?(?:cases|data)|[^/]+[_-]test(?:s|cases))/"
    r"|(?:^|/)(?:test_[^/]*|tests?|conftest|[^/]*[_.](?:tests?|spec))\.\w+$"
    r"|(?:Tests?|TestCase)\.(?:java|kt|scala|groovy|cs|php|swift)$"
)
_ASIDE = re.compile(
    r"(?:^|/)_?(?:docs?|examples?|samples?|demos?|tutorials?|bench(?:marks?)?|scripts|vendor(?:ed)?"
    r"|third_?party)/|^(?:setup|noxfile)\.py$|\.pyi$"
)


def is_test(path: str) -> bool:
    # Maven and Gradle keep no tests under src/main, whatever a class is named.
    return bool(_TEST.search(re.sub(r"\bsrc/main/.*\.(?:java|kt|scala|groovy)$", "", path)))


def is_aside(path: str) -> bool:
    """Documentation, examples and the like: they use a report's words, but seldom hold its fault."""
    return bool(_ASIDE.search(path))


def source_files(folder: Path, prefix: str = "") -> Iterator[tuple[str, os.stat_result]]:
    """Links are not followed: what they lead to is found by its own path, or is not the project's."""
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError as error:
        warn_once(f"{folder} is not searched: {error.strerror}.")
        return
    for entry in entries:
        name, path = entry.name, prefix + entry.name
        if name.startswith(".") or not name.isprintable():
            continue
        if entry.is_dir(follow_symlinks=False):
            if not _is_generated(folder / name, prefix):
                yield from source_files(folder / name, f"{path}/")
        elif entry.is_file(follow_symlinks=False) and _is_source(name):
            try:
                status = entry.stat()
            except OSError:
                continue
            if status.st_size <= MAX_BYTES:
                yield path, status
            else:
                warn_once(f"{path} is not searched: it is larger than {MAX_BYTES // 2**20} MB.")


def _is_source(name: str) -> bool:
    known = is_python(name) or braced_language(name) or name.lower().endswith(_AS_TEXT)
    return bool(known) and not name.endswith(".min.js")


def _is_generated(folder: Path, prefix: str) -> bool:
    if folder.name in _BUILT and not {"src", "lib"} & set(prefix.split("/")):
        return not os.path.lexists(folder / "__init__.py")
    marks = ("pyvenv.cfg", "conda-meta")
    return folder.name in _INSTALLED or any(os.path.lexists(folder / mark) for mark in marks)
