"""Makes a file of bugs from a project whose tests pass."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from epic.bugs import commits
from epic.bugs.injecting import injected
from epic.bugs.journal import TrialJournal
from epic.bugs.mining import mined
from epic.bugs.mutant_filter import MutantFilter
from epic.bugs.subject import Subject
from epic.core.errors import InputError
from epic.core.home import expanded, home
from epic.core.notices import counted
from epic.core.seeds import digest
from epic.datasets.bugs import made
from epic.datasets.bugs.made import Checkout, MadeBug
from epic.datasets.files import read_records
from epic.repair.settings import ProjectSettings
from epic.repair.validators import open_runner, project_checksum
from epic.store.folder import write_atomically

_NOTE_EVERY = 10


def make_bugs(
    project: Path,
    out: Path,
    settings: ProjectSettings,
    *,
    limit: int,
    seed: int,
    note: Callable[[str], None],
    cache: bool = False,
) -> dict[str, Any]:
    """Write up to `limit` bugs to `out`, and return a summary. A smaller limit gives the first of them.

    With `cache`, what the tests said of each change is kept, and serves until the project changes.
    """
    project, out, test = expanded(project), expanded(out), settings.command
    _require_room(out, limit)
    progress = out.with_name(f"{out.name}.partial")
    kept = (
        home("bugs") / f"{digest(str(project.resolve()), test, sys.version)[:16]}.jsonl"
        if cache
        else progress
    )
    with open_runner(project, settings, trusted=True) as runner:
        note(f"Running `{test}` on a copy of {project.resolve()}")
        baseline = runner.healthy()
        subject = Subject(runner.root, baseline)
        if not any(subject.functions.values()):
            raise InputError(
                f"The tests run no function of {project} outside the test files, so no bug can be made. "
                "Give a --test command that does."
            )
        note(f"{len(baseline.passing):,} tests pass. Looking for {limit:,} bugs that they catch.")
        checksums = {path: made.checksum(file.text) for path, file in subject.files.items()}
        journal = TrialJournal(
            kept,
            runner,
            (
                project_checksum(runner) if cache else checksums,
                settings.model_dump(include={*ProjectSettings.OPTIONS}),
            ),
        )
        if journal.earlier:
            note(f"Reusing the results of the {counted(journal.earlier, 'change')} tried before.")
        mutants, bugs = MutantFilter(subject, runner, journal), list[MadeBug]()
        history = filter(None, map(mutants.attempt, mined(subject, commits.fixes(project))))
        for bug in islice(chain(history, injected(subject, seed, mutants.attempt), mutants.put_off()), limit):
            bugs.append(bug)
            if len(bugs) % _NOTE_EVERY == 0:
                note(f"{len(bugs):,} of {limit:,} bugs, from {mutants.tried:,} changes tried")
    if not bugs:
        progress.unlink(missing_ok=True)
        raise InputError(
            f"The tests caught none of {mutants.tried:,} changes to the code, so there is no bug to write. "
            "Add tests that check the functions' results, or choose another --test."
        )
    _write(out, "".join(made.to_lines(out, Checkout(str(project.resolve()), test, checksums), seed, bugs)))
    progress.unlink(missing_ok=True)
    return {"out": str(out), "tests": len(baseline.passing), "tried": mutants.tried} | _counts(bugs)


def _counts(bugs: Sequence[MadeBug]) -> dict[str, Any]:
    kinds = Counter(bug.source for bug in bugs if bug.origin == "injected")
    return {
        "bugs": len(bugs),
        "mined": len(bugs) - kinds.total(),
        "injected": kinds.total(),
        "functions": len({(bug.path, bug.function) for bug in bugs}),
        "files": len({bug.path for bug in bugs}),
        "kinds": dict(kinds.most_common()),
    }


def _require_room(out: Path, limit: int) -> None:
    """Said now, and not after minutes of work."""
    if limit < 1:
        raise InputError(f"--limit must be 1 or more, not {limit}.")
    if out.suffix != ".jsonl" or out.is_dir():
        raise InputError(f"--out {out} must name a file that ends in .jsonl, such as bugs.jsonl.")
    if out.exists() and not _is_replaceable(out):
        raise InputError(
            f"{out} exists and is not a file of `epic bugs`. Remove it, or choose another --out."
        )
    folder = next(parent for parent in out.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write in {folder}. Choose another --out.")


def _is_replaceable(out: Path) -> bool:
    try:
        first = list(islice(read_records(out), 1))
    except InputError:
        return False
    return not first or made.is_made(first)


def _write(out: Path, text: str) -> None:
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(out.resolve(), [text])
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}. Choose another --out.") from error
