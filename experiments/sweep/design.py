"""Turns a study into its settings, all checked, and says which of them show each factor."""

import itertools
import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from epic.core.errors import InputError
from epic.experiments.sweep.layout import TASKS
from epic.experiments.sweep.study import CONNECTION, MOST_CELLS, Study
from epic.runs.settings import RunSettings

BANDS = 4
"""A range is shown in this many equal parts."""


@dataclass(frozen=True)
class Point:
    label: str
    changes: dict[str, Any]
    """What the design set."""
    settings: RunSettings
    tasks: str

    def value(self, name: str) -> object:
        value = self.changes[TASKS] if name == TASKS else getattr(self.settings, name, None)
        return spell(value) if isinstance(value, tuple) else value


class Design:
    """`points[0]` is the reference, with which the others are compared."""

    def __init__(self, study: Study, kind: Callable[[Mapping[str, Any]], type[RunSettings]]) -> None:
        """`kind` gives the class of settings that some values are for."""
        self._study, self._kind = study, kind
        self._points: dict[tuple[str, RunSettings], Point] = {}
        self._labels: set[str] = set()
        self._levels: dict[str, dict[Any, list[str]]] = defaultdict(lambda: defaultdict(list))
        self._check_size()
        {"one-at-a-time": self._one_at_a_time, "grid": self._grid, "sobol": self._sobol}[study.design]()
        for number, cell in enumerate(study.cells, 1):
            self._cell(cell, f"[[cells]] number {number}")
        self.points = list(self._points.values())

    @property
    def columns(self) -> list[str]:
        """The settings that vary."""
        names = itertools.chain(self._study.vary, *self._study.cells)
        return [name for name in dict.fromkeys(names) if name not in CONNECTION]

    def notes(self) -> list[str]:
        idle = [name for name in self.columns if all(name in one.settings.unused() for one in self.points)]
        notes = [
            f"{name} has no effect with these settings, so varying it measures nothing." for name in idle
        ]
        study = self._study
        if study.job == "tune" and study.design != "sobol" and len(study.seeds) == 1 and self.points[1:]:
            notes.append(
                "One seed cannot show how tunings vary, so none can be told apart. Give three or more."
            )
        return notes

    def factors(self) -> list[dict[str, Any]]:
        """Each factor's levels, with the labels of their settings. The first level is the reference."""
        return [
            {
                "name": name,
                "levels": [{"value": v, "settings": list(dict.fromkeys(s))} for v, s in levels.items() if s],
            }
            for name, levels in self._levels.items()
        ]

    def _check_size(self) -> None:
        study, sizes = self._study, [len(values) for values in self._study.vary.values()]
        points = {"grid": math.prod(sizes), "sobol": study.samples}.get(study.design, sum(sizes))
        if (cells := (points + len(study.cells)) * len(study.seeds)) > MOST_CELLS:
            raise InputError(
                f"{study.file} has {cells:,} cells, and the most is {MOST_CELLS:,}. "
                'Use fewer values or seeds, or design = "sobol".'
            )

    def _one_at_a_time(self) -> None:
        base = self._add({}, "[base]")
        for name, values in self._study.vary.items():
            for point in [base, *(self._add({name: value}, "[vary]") for value in values)]:
                self._place(name, point)

    def _grid(self) -> None:
        for values in itertools.product(*self._study.vary.values()):
            point = self._add(dict(zip(self._study.vary, values, strict=True)), "[vary]")
            for name in self._study.vary:
                self._place(name, point)

    def _sobol(self) -> None:
        vary = self._study.vary
        rows = list(_sobol_rows(len(vary), self._study.samples))
        corner = {name: v["min"] if isinstance(v, dict) else v[0] for name, v in vary.items()}
        whole = {name for name, value in self._parse(corner, "[vary]") if type(value) is int}
        for name, values in vary.items():
            for value in values.values() if isinstance(values, dict) else values:
                self._parse(corner | {name: value}, "[vary]")
            if isinstance(values, dict):
                self._levels[name].update({_band(values, n / BANDS, name in whole): [] for n in range(BANDS)})
        for row in rows:
            shares = dict(zip(vary, row, strict=True))
            point = self._add({name: _at(vary[name], shares[name], name in whole) for name in vary}, "[vary]")
            for name, values in vary.items():
                if isinstance(values, dict):
                    self._levels[name][_band(values, shares[name], name in whole)].append(point.label)
                else:
                    self._place(name, point)

    def _cell(self, cell: dict[str, Any], place: str) -> None:
        point, base = self._add(cell, place), next(iter(self._points.values()))
        names = [name for name in cell if name not in CONNECTION]
        if self._study.design == "one-at-a-time" and names:
            for each in (base, point):
                values = {name: each.value(name) for name in names}
                level = values[names[0]] if len(names) == 1 else _label(values) or "none"
                self._levels[" + ".join(names)][level].append(each.label)

    def _place(self, name: str, point: Point) -> None:
        self._levels[name][point.value(name)].append(point.label)

    def _add(self, changes: dict[str, Any], place: str) -> Point:
        settings = self._parse(changes, place)
        tasks = str(changes.get(TASKS, self._study.tasks))
        if (tasks, settings) not in self._points:
            shown = {name: getattr(settings, name, None) for name in changes if name not in CONNECTION}
            if TASKS in self.columns:
                shown[TASKS] = Path(tasks).name
            label = _label(shown) or "base"
            if label in self._labels:  # The same model at another address.
                label += f" ({len(self._points) + 1})"
            self._labels.add(label)
            self._points[tasks, settings] = Point(label, shown, settings, tasks)
        return self._points[tasks, settings]

    def _parse(self, changes: dict[str, Any], place: str) -> RunSettings:
        study = self._study
        origins = dict.fromkeys(study.base.keys() - study.options.keys(), f"{study.file}, [base]")
        origins |= dict.fromkeys(changes, f"{study.file}, {place}")
        try:
            values = {k: v for k, v in (study.base | study.options | changes).items() if k != TASKS}
            kind = self._kind(values)
            return kind.parse(kind.kept_from(study.recorded) | values, origins)
        except InputError as error:
            if not changes or str(error).startswith(study.file):
                raise
            shown = ", ".join(f"{name} = {spell(v)}" for name, v in changes.items() if name not in CONNECTION)
            raise InputError(f"{study.file}, {place}, with {shown}: {error}") from None


def spell(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _label(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name}={spell(value)}" for name, value in values.items() if value is not None)


def _sobol_rows(dimensions: int, samples: int) -> Iterator[list[float]]:
    """Unscrambled, so that the points are the same in every release, and more samples extend them."""
    from scipy.stats import qmc

    yield from (
        qmc.Sobol(dimensions, scramble=False).random_base2(math.ceil(math.log2(samples)))[:samples].tolist()
    )


def _at(values: Any, share: float, whole: bool) -> Any:
    if isinstance(values, list):
        return values[int(share * len(values))]
    low, high = values["min"], values["max"]
    return int(low + share * (high - low + 1)) if whole else float(f"{low + share * (high - low):.10g}")


def _band(values: dict[str, float], share: float, whole: bool) -> str:
    band = int(share * BANDS)
    low, high = (_at(values, edge / BANDS, whole) for edge in (band, band + 1))
    if whole:
        high = _at(values, (band + 1) / BANDS - 1e-9, whole)
    return f"{low:g}" if low == high else f"{low:g} to {high:g}"
