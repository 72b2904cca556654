"""Load tasks by name or by path, and pick among them."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from epic.core.errors import InputError
from epic.core.hidden import Problem
from epic.datasets import mbpp
from epic.datasets.files import Record, read_records, read_text, read_toml
from epic.datasets.formats import to_problems
from epic.datasets.ids import TaskIds
from epic.datasets.public import SOURCES
from epic.datasets.stubs import stub_problems
from epic.datasets.visible import tested_together

_EXAMPLES = Path(__file__).parent / "data" / "examples.toml"


@dataclass(frozen=True, slots=True)
class Dataset:
    name: str
    """A known name in its usual spelling, or a file's name."""
    problems: Sequence[Problem]
    module: str | None = None
    """The text of a Python file of stubs."""


def load_problems(source: str, *, split: str | None = None, tests: str = "") -> Dataset:
    """A known name wins over a file of that name, which `./NAME` reaches.

    Stubs that one test of the Python file `tests` uses together become one task.
    """
    dataset = _load(source, tests)
    return dataset if split is None else replace(dataset, problems=_split(dataset, split))


def pick(
    problems: Sequence[Problem], *, tasks: Sequence[str] = (), every: int = 1, limit: int | None = None
) -> list[Problem]:
    """The named tasks, or all; then every so many of those; then the first few. They keep their order."""
    for option, value in (("--every", every), ("--limit", limit)):
        if value is not None and value < 1:
            raise InputError(f"{option} must be 1 or more, not {value}.")
    ids = TaskIds(problem.task.id for problem in problems)
    joint = (problem.task for problem in problems if problem.task.id == problem.task.entry_point)
    holding = {target: task.id for task in joint for target in task.targets}
    wanted = {holding.get(written) or ids.resolve(written, "--task") for written in tasks}
    return [problem for problem in problems if not wanted or problem.task.id in wanted][::every][:limit]


def availability() -> list[tuple[str, Path | None, str]]:
    """Each public dataset's name, its file if it is on this machine, and its address. Downloads nothing."""
    return [(source.name, source.find(), source.address) for source in SOURCES.values()]


def _load(source: str, tests: str) -> Dataset:
    name = re.sub(r"[-_]?plus$", "+", source.casefold()).replace("_", "-")
    if name == "examples":
        records = (Record(fields, str(_EXAMPLES)) for fields in read_toml(_EXAMPLES)["tasks"])
        return Dataset(name, to_problems(records, _EXAMPLES))
    if public := SOURCES.get(name):
        path = public.find() or public.download()
        return Dataset(name, to_problems(public.records(path), path))
    if not re.search(r"[./\\]", source) and not os.path.lexists(source):
        raise _unknown(source, name)
    path = Path(source)
    if path.suffix.lower() == ".py":
        text = read_text(source)
        return Dataset(path.name, tuple(stub_problems(text, source, partial(tested_together, tests))), text)
    return Dataset(path.name, to_problems(read_records(source), source))


def _unknown(source: str, name: str) -> InputError:
    import difflib

    names = ["examples", *SOURCES]
    guess = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(name, names, n=1))
    return InputError(
        f'"{source}" is neither a dataset nor a file.{guess} The datasets are {", ".join(names)}.'
    )


def _split(dataset: Dataset, split: str) -> tuple[Problem, ...]:
    numbers = [mbpp.number(problem.task.id) for problem in dataset.problems]
    if None in numbers:
        raise InputError(f"{dataset.name} has no splits, which only MBPP has. Leave out --split.")
    wanted = mbpp.SPLITS.get(split.casefold())
    if wanted is None:
        raise InputError(f'There is no split "{split}". Choose from {", ".join(mbpp.SPLITS)}.')
    problems = tuple(p for p, number in zip(dataset.problems, numbers, strict=True) if number in wanted)
    if not problems:
        raise InputError(f"{dataset.name} has no task in the {split} split, ids {wanted[0]} to {wanted[-1]}.")
    return problems
