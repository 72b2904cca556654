"""BugsInPy and Defects4J. Each lists a project's bugs by commit, and the code comes from a git clone."""

import csv
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path

from epic.core.errors import InputError
from epic.core.redaction import Redacted
from epic.datasets.bugs import clones, defects4j
from epic.datasets.bugs.patches import changed_runs
from epic.datasets.files import read_text
from epic.datasets.tables import read_table
from epic.source.index.files import is_test
from epic.source.textfile import TextFile
from epic.source.trees import tree_digest

_COMMIT = re.compile(r"[0-9a-fA-F]{7,64}")
_ACTIVE = "active-bugs.csv"


@dataclass(frozen=True, slots=True)
class Revision:
    """A project as it was with one bug. A search gets its files, and never this."""

    id: str
    clone: str
    commit: str
    patch: str
    """What turns the commit into the buggy project with its failing tests. Bytes, as Latin-1."""
    test: str
    """The benchmark's own command. Empty if the user's replaces it, which may hold a secret."""
    at: list[str]
    """The lines that the true fix changes, as for `--at`."""
    fix: Mapping[str, str | None]
    """The digest of each fixed file's syntax tree."""
    placeholders: Mapping[str, str] = field(default_factory=dict)
    """What `{tests}` and the like stand for in the command."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """The environment variables that the tests need."""

    def command(self, given: str | None) -> Redacted:
        """Return the command that runs this bug's tests. `given` is the user's `--test`."""
        command = Redacted(self.test or given or "").revealed
        for name, words in self.placeholders.items():
            command = command.replace(f"{{{name}}}", words)
        for name, value in self.variables.items():
            assignment = f"{name}={shlex.quote(value)}"
            # A single command stays one, since the sandbox can run a lone call of Python faster.
            is_script = re.search(r"[;&|(\n]", command)
            command = f"export {assignment}; {command}" if is_script else f"{assignment} {command}"
        return Redacted(command)

    def exported(self) -> AbstractContextManager[Path]:
        return clones.exported(Path(self.clone), self.commit, "project", self.patch.encode("latin-1"))


def bug_numbers(folder: Path) -> list[str] | None:
    """None unless this is one project's folder in BugsInPy or Defects4J."""
    if (folder / _ACTIVE).is_file():
        return list(_active(folder))
    if (folder / "project.info").is_file() and (folder / "bugs").is_dir():
        return sorted(
            (path.parent.name for path in folder.glob("bugs/*/bug.info")), key=lambda n: (len(n), n)
        )
    for pattern in (f"framework/projects/*/{_ACTIVE}", "projects/*/project.info"):
        if found := sorted(folder.glob(pattern)):
            raise InputError(
                f"{folder} lists the bugs of many projects. Name one, such as {found[0].parent}."
            )
    return None


def read(folder: Path, number: str, clone: Path, test: str | None) -> Revision:
    """`test` replaces the benchmark's own command, where it has one."""
    if not clones.is_clone(clone):
        raise InputError(f"--repository {clone} is no git clone. Clone the project that {folder} is about.")
    try:
        return (_defects4j if (folder / _ACTIVE).is_file() else _bugsinpy)(folder, number, clone, test)
    except InputError as error:
        raise InputError(f"Bug {number} of {folder.name}: {error}") from None


def _bugsinpy(folder: Path, number: str, clone: Path, test: str | None) -> Revision:
    """The buggy commit, with the fixed commit's tests and their data."""
    own = folder / "bugs" / number
    info = dict(re.findall(r"""^\s*(\w+)\s*=\s*["']?(.*?)["']?\s*$""", read_text(own / "bug.info"), re.M))
    buggy, fixed = (
        _commit(clone, info.get(f"{name}_commit_id", ""), own / "bug.info") for name in ("buggy", "fixed")
    )
    named = [path for path in info.get("test_file", "").split(";") if path]
    tests = clones.difference(
        clone, buggy, fixed, *named, *filter(is_test, clones.changed_files(clone, buggy, fixed))
    )
    commands = (line.strip() for line in read_text(own / "run_test.sh").splitlines())
    own_test = "" if test else " && ".join(line for line in commands if line and not line.startswith("#"))
    folders = _import_folders(clone, buggy, info.get("pythonpath", ""))
    return replace(
        _revision(number, clone, buggy, tests, _faulty(own / "bug_patch.txt"), fixed),
        test=own_test,
        placeholders={"tests": shlex.join(named)},
        variables={"PYTHONPATH": ":".join(folders)} if folders else {},
    )


def _defects4j(folder: Path, number: str, clone: Path, test: str | None) -> Revision:
    """The fixed commit, with the patch that puts the bug back."""
    if not test:
        raise InputError(
            "Defects4J needs --test, with a command that compiles the project and runs its tests. In it, "
            "{sources} and {tests} stand for their folders, and {classes} for the bug's test classes."
        )
    fixed = _commit(clone, _active(folder)[number], folder / _ACTIVE)
    layouts = {row[0]: row[1:] for row in _rows(folder / "dir-layout.csv") if len(row) == 3}
    if fixed not in layouts:
        raise InputError(f"{folder / 'dir-layout.csv'} has no row for {fixed}. Restore the file.")
    excluded = defects4j.excluded_tests(folder, fixed)
    relevant = read_text(folder / "relevant_tests" / number).split()
    classes = [name for name in relevant if "" not in excluded.get(name, ())]
    sources, tests = layouts[fixed]
    patch = folder / "patches" / f"{number}.src.patch"
    set_up = defects4j.excluding_patch(clone, fixed, tests, excluded) + _bytes(patch)
    defects4j.warn_of_other_java()
    return replace(
        _revision(number, clone, fixed, set_up, _faulty(patch, reverse=True), fixed),
        placeholders={
            "sources": shlex.quote(sources),
            "tests": shlex.quote(tests),
            "classes": shlex.join(classes),
        },
        variables={"TZ": defects4j.TIME_ZONE},
    )


def _import_folders(clone: Path, commit: str, pythonpath: str) -> list[str]:
    """Return the folders that BugsInPy's `pythonpath` means, relative to the project.

    Its entries start with the project's name. `build/lib` is the copy that setup.py would make, which no
    patch reaches, so the folder that it is copied from takes its place.
    """
    top = clones.git(clone, "ls-tree", "-d", "--name-only", commit).decode(errors="replace").split("\n")
    sources = next((name for name in ("lib", "src") if name in top), ".")
    entries = (entry.strip("/").partition("/")[2] or "." for entry in pythonpath.split(";") if entry)
    return [sources if entry == "build/lib" else entry for entry in entries]


def _revision(
    number: str,
    clone: Path,
    commit: str,
    patch: bytes,
    faulty: Iterator[tuple[str, int, int]],
    fixed: str,
) -> Revision:
    places = [place for place in faulty if not is_test(place[0])]
    texts = {
        path: TextFile.of(clones.git(clone, "cat-file", "blob", f"{fixed}:{path}")).text
        for path, _, _ in places
    }
    at = [f"{path}:{first}-{last}" for path, first, last in places]
    fix = {path: tree_digest(path, text) for path, text in texts.items()}
    return Revision(number, str(clone), commit, patch.decode("latin-1"), "", at, fix)


def _faulty(patch: Path, *, reverse: bool = False) -> Iterator[tuple[str, int, int]]:
    """Each run of changed lines on the patch's buggy side. For missing lines, the one before."""
    for path, lines in changed_runs(_bytes(patch).decode(errors="replace"), reverse=reverse):
        first = lines.start if lines else max(1, lines.start - 1)
        yield path, first, max(first, lines.stop - 1)


def _commit(clone: Path, name: str, source: Path) -> str:
    if not _COMMIT.fullmatch(name):
        raise InputError(f"{source} does not give a git commit for it.")
    try:
        return clones.git(clone, "rev-parse", "--verify", f"{name}^{{commit}}").decode().strip()
    except InputError:
        raise InputError(
            f"{clone} lacks the commit {name[:12]}. Fetch the project's whole history, "
            "or choose other bugs with --task."
        ) from None


def _active(folder: Path) -> dict[str, str]:
    """Each bug's fixed commit."""
    rows = (row.cells for row in read_table(folder / _ACTIVE, ["bug.id", "revision.id.fixed"]))
    return {row["bug.id"]: row["revision.id.fixed"] for row in rows if row["bug.id"].isdigit()}


def _rows(path: Path) -> list[list[str]]:
    return [[cell.strip() for cell in row] for row in csv.reader(read_text(path).splitlines())]


def _bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Restore the file.") from None
