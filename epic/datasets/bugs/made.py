"""The file that `epic bugs` writes: a line about the project, then a line for each bug."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from epic.core.bug import Bug
from epic.core.errors import InputError
from epic.core.notices import warn_once
from epic.core.redaction import Redacted
from epic.core.seeds import digest
from epic.core.suites import Failure, load_failure
from epic.datasets.bugs.solved import SolvedBug
from epic.datasets.files import Record
from epic.source.diffs import shared_ends
from epic.source.regions import functions
from epic.source.textfile import TextFile

FORMAT, VERSION = "epic-bugs", 1
_AGAIN = "make the bugs again with `epic bugs`"


@dataclass(frozen=True, slots=True)
class Checkout:
    """The healthy project that some bugs belong to."""

    folder: str
    test: str
    files: Mapping[str, str]
    """The checksum of each file that the tests ran."""
    origins: Mapping[str, str] = field(default_factory=dict)
    """For each bug, "commit" or "injected"."""

    def texts(self, if_moved: str) -> dict[str, str]:
        if not Path(self.folder).is_dir():
            raise InputError(f"The bugs' project is not at {self.folder}. {if_moved}")
        return {path: _text(Path(self.folder, path)) for path in self.files}

    def require_unchanged(self) -> None:
        texts = self.texts("Put it back, or give the run's command again.")
        if changed := [path for path, text in texts.items() if checksum(text) != self.files[path]]:
            listed = ", ".join(changed[:3]) + (f" and {len(changed) - 3} more" if changed[3:] else "")
            raise InputError(
                f"{self.folder} has changed since the run began: {listed}. Undo that, or start a new run."
            )


@dataclass(frozen=True, slots=True)
class Edit:
    """From `line` on, the healthy file has the lines of `fix`, and the buggy one those of `buggy`."""

    line: int
    fix: tuple[str, ...]
    buggy: tuple[str, ...]

    @classmethod
    def between(cls, healthy: str, buggy: str) -> "Edit":
        old, new = healthy.split("\n"), buggy.split("\n")
        head, tail = shared_ends(old, new)
        return cls(head + 1, tuple(old[head : len(old) - tail]), tuple(new[head : len(new) - tail]))

    def fits(self, healthy: str) -> bool:
        lines = healthy.split("\n")
        return self.line <= len(lines) and tuple(lines[self.line - 1 :][: len(self.fix)]) == self.fix

    def apply(self, healthy: str) -> str:
        lines = healthy.split("\n")
        lines[self.line - 1 : self.line - 1 + len(self.fix)] = self.buggy
        return "\n".join(lines)


@dataclass(frozen=True, slots=True)
class MadeBug:
    id: str
    path: str
    function: str
    origin: str
    """Either "injected" or "commit"."""
    source: str
    """The kind of fault, or the commit's hash."""
    report: str
    edit: Edit
    failing: tuple[str, ...]
    failure: Failure


def checksum(text: str) -> str:
    return digest(text)[:16]


def to_lines(out: Path, checkout: Checkout, seed: int, bugs: Iterable[MadeBug]) -> Iterator[str]:
    project = Path(os.path.relpath(checkout.folder, out.resolve().parent)).as_posix()
    head = {"format": FORMAT, "version": VERSION, "project": project, "test": checkout.test, "seed": seed}
    yield json.dumps(head | {"files": checkout.files}) + "\n"
    for bug in bugs:
        yield json.dumps(asdict(bug)) + "\n"


def is_made(records: Sequence[Record]) -> bool:
    """A file that has lost its first line counts too, so that the message can say so."""
    return bool(records) and (records[0].fields.get("format") == FORMAT or records[0].has("edit"))


def read(path: Path, records: Sequence[Record]) -> tuple[Checkout, tuple[SolvedBug, ...]]:
    checkout = _checkout(path, records[0])
    texts = checkout.texts(f'If it has moved, correct "project" in the first line of {path}.')
    today = {name: checksum(text) for name, text in texts.items()}
    changed = {name for name in today if today[name] != checkout.files[name]}
    found = [(record, _solved(record, texts, changed)) for record in records[1:]]
    bugs = tuple(solved for _, solved in found if solved)
    if lost := [record.text("id") for record, solved in found if not solved]:
        problem = f"The code has changed under {len(lost)} of the {len(found)} bugs, such as {lost[0]}."
        if not bugs:
            raise InputError(f"{problem} Undo that, or {_AGAIN}.")
        warn_once(f"{problem} They are left out.")
    origins = {record.text("id"): record.text("origin", "injected") for record, solved in found if solved}
    return replace(checkout, files=today, origins=origins), bugs


def by_origin(origins: Mapping[str, str], rows: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """A summary's counts for each kind of bug. A tuning's rows also tell how the default did."""
    counts = defaultdict[str, Counter[str]](Counter)
    for row in rows if origins else ():
        default = {"default_solved": int(row["default"]["solved"])} if "default" in row else {}
        counts[origins[row["task_id"]]].update({"bugs": 1, "solved": int(row["solved"]), **default})
    return {"by_origin": {origin: dict(counts[origin]) for origin in sorted(counts)}} if counts else {}


def _checkout(path: Path, head: Record) -> Checkout:
    if head.fields.get("format") != FORMAT:
        raise InputError(f"{path} lacks its first line, which names the project. Restore it, or {_AGAIN}.")
    if (version := head.fields.get("version")) != VERSION:
        raise InputError(
            f"{path} has version {version!r}, and this EPiC reads {VERSION}. Upgrade, or {_AGAIN}."
        )
    files = head.fields.get("files")
    if not isinstance(files, dict) or not all(map(_is_inside, files)):
        raise head.wrong("files", "an object of checksums by paths within the project")
    if "\0" in (project := head.text("project")):
        raise head.wrong("project", "a folder's path")
    return Checkout(str((path.resolve().parent / project).resolve()), Redacted(head.text("test")), files)


def _solved(record: Record, texts: Mapping[str, str], changed: Container[str]) -> SolvedBug | None:
    """None if its lines have changed since the bug was made."""
    if (path := record.text("path")) not in texts:
        raise record.wrong("path", 'one of the "files" in the first line')
    edit = _edit(record)
    if path in changed:
        if not (moved := _moved(edit, path, texts[path], record.text("function"))):
            return None
        edit = moved
    elif edit.fix == edit.buggy or not edit.fits(texts[path]):
        raise InputError(f"{record.place}: the edit does not fit its file. Remove this bug, or {_AGAIN}.")
    if not (failing := record.texts("failing")):
        raise record.wrong("failing", "a list of one test or more")
    try:
        failure = load_failure(record.fields["failure"])
    except (KeyError, TypeError, ValueError, OverflowError):
        raise record.wrong("failure", "an object with test, message, assertion and frames") from None
    bug = Bug(
        record.text("id"),
        path,
        edit.apply(texts[path]),
        location=(edit.line, edit.line + len(edit.buggy) - 1),
        function=record.text("function"),
        report=record.text("report", ""),
        failing=tuple(dict.fromkeys(failing)),
        failure=failure,
    )
    return SolvedBug(bug, texts[path])


def _edit(record: Record) -> Edit:
    fields = record.fields.get("edit")
    if not isinstance(fields, dict):
        raise record.wrong("edit", "an object with line, fix and buggy")
    inner = Record(fields, record.place)
    if type(line := fields.get("line")) is not int or line < 1:
        raise inner.wrong("line", "a number from 1 up")
    return Edit(line, inner.texts("fix"), inner.texts("buggy"))


def _moved(edit: Edit, path: str, text: str, function: str) -> Edit | None:
    """The edit at the one place in its function that still has its lines."""
    lines = (
        n for one in functions(path, text) if one.name == function for n in range(one.first, one.last + 1)
    )
    fitting = [moved for line in lines if edit.fix and (moved := replace(edit, line=line)).fits(text)]
    return fitting[0] if len(fitting) == 1 else None


def _is_inside(path: str) -> bool:
    pure = PurePosixPath(path)
    return not pure.is_absolute() and ".." not in pure.parts and "\0" not in path


def _text(path: Path) -> str:
    try:
        return TextFile.of(path.read_bytes()).text
    except OSError:
        return "\0"  # Unlike any source file.
