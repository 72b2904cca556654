"""A study file, as its author wrote it."""

import difflib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib import resources
from pathlib import Path
from typing import Any, Self

from epic.core.errors import InputError
from epic.core.home import expanded
from epic.core.settings import Settings, option
from epic.datasets.files import read_toml
from epic.runs.config import with_files_beside
from epic.runs.job import job_named
from epic.runs.settings import TASKS, RunSettings

JOBS = ("solve", "repair", "tune")
DESIGNS = ("one-at-a-time", "grid", "sobol")
FORMAT = 1
MOST_CELLS = 100_000
CONNECTION = frozenset(("base_url", "price_input", "price_output"))
"""These go with a model, so a cell that names its own model may give them."""
_KEYS = ("format", "job", "tasks", "seeds", "design", "samples", "base", "vary", "cells")


class SweepSettings(Settings):
    """The options of `epic sweep` itself. Any other overrides the study's [base]."""

    tasks: str | None = option(None, "Other tasks or bugs than the study's.", "TASKS", TASKS)
    seed: tuple[int, ...] = option((), "Only this seed.")
    scheduler: str | None = option(
        None, "For a study: call and test on this Dask scheduler's workers.", "ADDRESS", adjustable=True
    )


@dataclass(frozen=True)
class Study:
    file: str
    job: str
    tasks: str
    seeds: list[int]
    design: str
    samples: int
    base: dict[str, Any]
    vary: dict[str, Any]
    cells: list[dict[str, Any]]
    options: dict[str, Any] = field(default_factory=dict)
    """Settings from the command line, which override `base`."""
    scheduler: str | None = None
    recorded: dict[str, Any] = field(default_factory=dict)
    """The settings of the run that this continues, if any."""

    @property
    def name(self) -> str:
        return Path(self.file).stem

    @classmethod
    def read(cls, source: str) -> Self:
        """`source` is a path, or the name of a study that comes with EPiC."""
        path = _find(source)
        try:
            return cls._parse(source, path.parent, read_toml(path))
        except ValueError as error:
            raise InputError(f"{source}: {error}") from None

    def overridden(self, options: Mapping[str, Any]) -> Self:
        own = SweepSettings.parse({name: options[name] for name in SweepSettings.OPTIONS if name in options})
        settings = {name: value for name, value in options.items() if name not in SweepSettings.OPTIONS}
        varied = {*self.vary, *(name for cell in self.cells for name in cell)} - CONNECTION
        if fixed := sorted(varied & {*settings, *(["tasks"] if own.tasks else [])}):
            raise InputError(f"{self.file} varies {fixed[0]}, so an option cannot set it. Edit the file.")
        tasks, seeds = own.tasks or self.tasks, list(dict.fromkeys(own.seed or self.seeds))
        return replace(self, tasks=tasks, seeds=seeds, options=settings, scheduler=own.scheduler)

    @classmethod
    def _parse(cls, file: str, folder: Path, table: dict[str, Any]) -> Self:
        if _typed(table, "format", int, FORMAT, "a whole number") != FORMAT:
            raise ValueError(f"This release reads format {FORMAT}, not {table['format']}. Upgrade EPiC.")
        if unknown := [key for key in table if key not in _KEYS]:
            near = difflib.get_close_matches(unknown[0], _KEYS, n=1)
            advice = f"Did you mean {near[0]}?" if near else "Settings go under [base] or [vary]."
            raise ValueError(f"A study has no key {unknown[0]!r}. {advice}")
        design = _choice(table, "design", DESIGNS)
        if "samples" in table and design != "sobol":
            raise ValueError('samples goes with design = "sobol".')
        study = cls(
            file,
            _choice(table, "job", JOBS),
            _typed(table, "tasks", str, "", "a dataset's name or a path, in quotes"),
            _seeds(_typed(table, "seeds", list, [0], "a list, such as [0, 1, 2]")),
            design,
            _typed(table, "samples", int, 16, "a whole number"),
            _typed(table, "base", dict, {}, "a table, under the heading [base]"),
            _typed(table, "vary", dict, {}, "a table, under the heading [vary]"),
            _typed(table, "cells", list, [], "tables, each under the heading [[cells]]"),
        )
        study._check()
        kinds = job_named(study.job).SETTINGS
        base, vary, *cells = (
            with_files_beside(each, folder, kinds) for each in (study.base, study.vary, *study.cells)
        )
        varied = [_tasks(one, folder) for one in vary.get("tasks", ())]
        vary |= {"tasks": varied} if varied else {}
        cells = [
            cell | {"tasks": _tasks(cell["tasks"], folder)} if "tasks" in cell else cell for cell in cells
        ]
        tasks = varied[0] if varied and not study.tasks else _tasks(study.tasks, folder)
        return replace(study, tasks=tasks, base=base, vary=vary, cells=cells)

    def _check(self) -> None:
        if not 2 <= self.samples <= MOST_CELLS:
            raise ValueError(f"samples should be from 2 to {MOST_CELLS:,}, not {self.samples}.")
        if not all(isinstance(cell, dict) and cell for cell in self.cells):
            raise ValueError("Each [[cells]] should be a table with at least one setting.")
        if any("seed" in table for table in (self.base, self.vary, *self.cells)):
            raise ValueError("Give the seeds at the top of the file, as in seeds = [0, 1, 2].")
        if misplaced := [key for key in _KEYS if key in self.base and key != "samples"]:
            raise ValueError(f"{misplaced[0]} goes at the top of the file, before [base].")
        varied = {*self.vary, *(name for cell in self.cells for name in cell.keys() - CONNECTION)}
        if idle := sorted(varied & RunSettings.ADJUSTABLE):
            raise ValueError(f"{idle[0]} does not affect results, so it cannot vary. Put it under [base].")
        for name, values in self.vary.items():
            _check_values(name, values, self.design)
        if self.design == "sobol" and not any(isinstance(values, dict) for values in self.vary.values()):
            raise ValueError(
                "A Sobol sample needs a range under [vary], such as top_n = {min = 1, max = 20}."
            )
        if self.design == "grid" and not self.vary:
            raise ValueError("A grid needs a list of values under [vary].")


def shipped() -> dict[str, Path]:
    folder = Path(str(resources.files("epic.experiments"))) / "studies"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def _find(source: str) -> Path:
    path = expanded(source)
    if path.suffix or path.is_file() or "/" in source:
        return path
    if source not in (studies := shipped()):
        raise InputError(f"There is no study {source!r}. Name a TOML file, or one of {', '.join(studies)}.")
    return studies[source]


def _typed(table: dict[str, Any], key: str, kind: type, default: Any, wanted: str) -> Any:
    if type(value := table.get(key, default)) is not kind:
        raise ValueError(f"{key} should be {wanted}, not {value!r}.")
    return value


def _choice(table: dict[str, Any], key: str, choices: tuple[str, ...]) -> str:
    if (value := table.get(key, choices[0])) not in choices:
        raise ValueError(f"{key} should be {', '.join(choices[:-1])} or {choices[-1]}, not {value!r}.")
    return str(value)


def _tasks(tasks: object, folder: Path) -> str:
    if not isinstance(tasks, str) or not tasks.strip():
        raise ValueError('Name the tasks at the top of the file, as in tasks = "humaneval".')
    return str(folder / tasks) if os.path.exists(folder / tasks) else tasks  # noqa: PTH110 (never raises)


def _seeds(seeds: list[Any]) -> list[int]:
    if not seeds or any(type(seed) is not int for seed in seeds):
        raise ValueError(f"seeds should list whole numbers, such as [0, 1, 2], not {seeds!r}.")
    if len(set(seeds)) < len(seeds):
        raise ValueError("seeds lists a seed twice, which would count one result twice.")
    return seeds


def _check_values(name: str, values: object, design: str) -> None:
    if isinstance(values, dict):
        if design != "sobol":
            raise ValueError(f'[vary] {name} is a range, which needs design = "sobol". Or list its values.')
        numbers = all(type(end) in (int, float) for end in values.values())
        if values.keys() != {"min", "max"} or not numbers or not values["min"] < values["max"]:
            raise ValueError(
                f"[vary] {name} should be a range such as {{min = 1, max = 20}}, not {values!r}."
            )
    elif not isinstance(values, list):
        raise ValueError(f"[vary] {name} should be a list of values, not {values!r}.")
    elif not values:
        raise ValueError(f"[vary] {name} is an empty list. Give it values, or remove it.")
