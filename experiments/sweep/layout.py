"""What a study's folder records: its cells, and how each task ended in each."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

from epic.core.errors import InputError
from epic.core.records import rebuilt
from epic.runs.job import TaskScore
from epic.store.run import RunStore

TASKS = "tasks"
"""A study may vary its tasks as it does a setting."""


@dataclass(frozen=True, eq=False)
class Setting:
    label: str
    changes: dict[str, Any]
    values: dict[str, Any]
    """All of the job's settings, free of credentials."""
    material: str
    """Names the recorded plan: the tasks, prompt texts and other files that were read."""
    resources: dict[str, Any]
    """The identities of the model and of any other data that the run does not hold."""
    key: str
    """A checksum of all that decides the results, but for the seed."""

    def value(self, name: str) -> Any:
        """Of a setting, or the `tasks` of a study that varies them."""
        return self.values.get(name, self.changes.get(name))


class Cell(NamedTuple):
    setting: Setting
    seed: int

    @property
    def key(self) -> str:
        return f"{self.setting.key}-{self.seed}"

    @property
    def label(self) -> str:
        return f"{self.setting.label}, seed {self.seed}"


class Work(NamedTuple):
    """One of the job's items, in one cell."""

    cell: Cell
    unit: str

    def __str__(self) -> str:
        return f"{self.cell.label}, {self.unit}"


@dataclass(frozen=True)
class Layout:
    name: str
    job: str
    dataset: str
    design: str
    seeds: list[int]
    columns: list[str]
    factors: list[dict[str, Any]]
    settings: list[Setting]
    units: dict[str, list[str]]
    """For each material, the pieces of work in one cell."""
    notes: list[str]
    scheduler: str | None

    @classmethod
    def recorded(cls, store: RunStore) -> Self:
        if store.identity.get("job") != "sweep":
            raise InputError(f"{store.folder} holds no study. Name a folder made by `epic sweep`.")
        record = store.opening("study")
        return rebuilt(cls, record, settings=[Setting(**setting) for setting in record["settings"]])

    def identity(self) -> dict[str, Any]:
        """A study's identity leaves out its settings, so that cells can be added."""
        return {"job": "sweep", "study of": self.job, "tasks": self.dataset}

    def record(self, store: RunStore) -> None:
        store.put("run", "study", asdict(self))

    def cells(self) -> Iterator[Cell]:
        return (Cell(setting, seed) for setting in self.settings for seed in self.seeds)

    def reference_for(self, setting: Setting) -> Setting:
        """What it is compared with: the first setting on the same tasks."""
        return next(one for one in self.settings if one.value(TASKS) == setting.value(TASKS))

    def differing(self) -> list[str]:
        """What the study varies, and the settings whose defaults follow from that."""
        first = self.settings[0]
        others = (
            k for one in self.settings for k in one.values if repr(one.value(k)) != repr(first.value(k))
        )
        return list(dict.fromkeys([*self.columns, *others]))

    def units_of(self, cell: Cell) -> list[str]:
        return self.units[cell.setting.material]


@dataclass(frozen=True, slots=True)
class CellOutcome:
    """How one piece of work ended: a task's search, or a whole tuning."""

    scores: list[TaskScore]
    calls: int = 0
    tokens: int = 0
    fault: str = ""
    """A failure that says nothing about the setting. It fails the cell, and a resume tries again."""
    seconds: float = 0.0


def outcomes(store: RunStore, cell: Cell) -> dict[str, CellOutcome]:
    return {
        unit: rebuilt(CellOutcome, record, scores=[TaskScore(**score) for score in record["scores"]])
        for unit, record in store.within(cell.key).items("outcome")
    }
