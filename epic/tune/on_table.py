"""Tunes on a recorded table of prompts by items, with no model: as a job's source, or in memory alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from statistics import fmean
from typing import Any, Self

from epic.core.errors import InputError
from epic.core.home import expanded
from epic.core.prompt import Prompt
from epic.core.seeds import digest
from epic.core.settings import flag
from epic.datasets.files import read_records
from epic.runs.template_files import template_text
from epic.store.run import RunStore
from epic.tune.settings import DATA_ONLY, REPAIR_ONLY, TuneSettings
from epic.tune.sizing import default_allowance
from epic.tune.splits import ROW_SHARES, Splits, by_function
from epic.tune.table import Row, TableEvaluator, read_table
from epic.tune.trials import Trials
from epic.tune.tuner import Tuner

_PREFIX = "table:"
"""Names a bundled table where a dataset has the same name, as in `table:mbpp`."""
_DATASETS = ("mbpp", "humaneval")
_FOR_OTHER_SOURCES = (*REPAIR_ONLY, *DATA_ONLY, "data", "templates", "task", "split", "every", "limit")


def bundled_tables() -> dict[str, Path]:
    """Return the tables that come with EPiC, by name."""
    folder = Path(str(resources.files("epic"))) / "experiments" / "tables"
    return {path.stem: path for path in sorted(folder.glob("*.jsonl"))}


def table_at(source: str) -> Path | None:
    """Return the table that a command's source names, or None if it names something else."""
    path, name = expanded(source), source.removeprefix(_PREFIX)
    if path.is_file():
        first = next(iter(read_records(path)), None) if ".jsonl" in path.name.lower() else None
        return path if first and first.has("genes") and first.has("scores") else None
    tables = bundled_tables()
    if source != name and name not in tables:
        raise InputError(f"There is no table {name!r}. EPiC comes with {', '.join(tables) or 'none'}.")
    return None if source in _DATASETS or path.exists() else tables.get(name)


@dataclass(frozen=True)
class TablePlan:
    name: str
    rows: Sequence[Row]

    @classmethod
    def read(cls, path: Path, settings: TuneSettings) -> Self:
        """Raises InputError if the table is malformed, or an option is for another kind of source."""
        defaults = settings.defaults()
        if given := [name for name in _FOR_OTHER_SOURCES if getattr(settings, name) != defaults[name]]:
            raise InputError(f"{flag(given[0])} does not apply to a recorded table. Leave it out.")
        return cls(path.name, read_table(path))

    @classmethod
    def from_store(cls, store: RunStore) -> Self:
        return cls(store.opening("plan")["name"], [Row(**row) for row in store.opening("table")])

    def record(self, store: RunStore) -> None:
        store.put("run", "plan", {"name": self.name})
        store.put("run", "table", [row.model_dump() for row in self.rows])

    def identity(self) -> dict[str, Any]:
        return {"job": "table", "table checksum": digest([row.model_dump() for row in self.rows])[:16]}

    def splits(self, seed: int) -> Splits:
        groups = {str(item): str(item) for item in range(len(self.rows[0].scores))}
        return by_function(groups, seed, "item", "Record more items.", ROW_SHARES)

    def tuner(self, splits: Splits, settings: TuneSettings) -> Tuner:
        """Return a tuner whose trials look up the table. Their tokens count against the allowance."""
        typical = fmean(cell[0] for row in self.rows for cell in row.tokens)
        allowance = settings.allowance or default_allowance(len(splits.training), max(typical, 1))
        trials = Trials(_SavedAsGenes(self.rows, settings.seed), settings.plugins()["fitness"])
        return Tuner(trials, splits, settings, allowance)


class _SavedAsGenes(TableEvaluator):
    def to_toml(self, prompt: Prompt) -> str:
        return template_text({}, genes=dict(prompt.settings))


def with_best(tuner: Tuner) -> dict[str, Any]:
    """Run a table's tuner, and return its outcome with the recommended row's genes as `best`."""
    outcome = tuner.run()
    return outcome | {"best": dict(tuner.chosen[0].settings)}


def tune_on_table(source: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """Tune on the table with this path or name, in memory, and return as `with_best` does."""
    settings = TuneSettings.parse(values)
    path = expanded(source)
    plan = TablePlan.read(path if path.is_file() else bundled_tables().get(source, path), settings)
    return with_best(plan.tuner(plan.splits(settings.seed), settings))
