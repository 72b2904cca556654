"""Load a benchmark of bugs by name or by path."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from epic.core.errors import InputError
from epic.core.home import expanded
from epic.datasets.bugs import humanevalfix, made, quixbugs
from epic.datasets.bugs.solved import SolvedBug
from epic.datasets.files import read_records


@dataclass(frozen=True, slots=True)
class Benchmark:
    name: str
    bugs: tuple[SolvedBug, ...]
    checkout: made.Checkout | None = None
    """For the bugs that `epic bugs` made."""


def load_bugs(source: str) -> Benchmark | None:
    """None for a folder that is no benchmark. A known name wins over a path, which `./NAME` reaches."""
    path = expanded(source)
    if source.casefold() == "humanevalfix":
        public = humanevalfix.SOURCE
        found = public.records(public.find() or public.download())
        return _checked("humanevalfix", tuple(map(humanevalfix.solved_bug, found)))
    if source.casefold() == "quixbugs" and not path.is_dir():
        path = expanded(Path(os.environ.get("EPIC_DATA", ""), "QuixBugs"))
        if not quixbugs.is_checkout(path):
            raise InputError(
                "QuixBugs is not on this machine. Clone https://github.com/jkoppel/QuixBugs, "
                "then give its path, or put it in the folder that EPIC_DATA names."
            )
    if quixbugs.is_checkout(path):
        return _checked("quixbugs", tuple(quixbugs.solved_bugs(path)))
    if path.is_dir():
        return None
    if not path.exists():
        raise InputError(f'"{source}" is no folder, file or benchmark. Those are humanevalfix and quixbugs.')
    if not {".jsonl", ".json"} & {suffix.lower() for suffix in path.suffixes}:
        raise InputError(
            f"{source} is a file. Name the project's folder, and the place with --at FILE:LINES."
        )
    records = list(read_records(path))
    if made.is_made(records):
        checkout, bugs = made.read(path, records)
        return replace(_checked(path.name, bugs), checkout=checkout)
    return _checked(path.name, tuple(map(humanevalfix.solved_bug, records)))


def _checked(name: str, bugs: tuple[SolvedBug, ...]) -> Benchmark:
    if not bugs:
        raise InputError(f"{name} holds no bug. Check the path.")
    seen = set()
    for solved in bugs:
        if solved.bug.id in seen:
            raise InputError(f'{name} has two bugs with the id "{solved.bug.id}". Rename one.')
        seen.add(solved.bug.id)
    return Benchmark(name, bugs)
