"""What a study keeps of each tuning: the prompt that it found, and what finding it took."""

import re
from typing import Any, NamedTuple

from epic.core.seeds import digest
from epic.experiments.sweep.layout import Cell, Layout
from epic.store.run import RunStore

_LONGEST_LABEL = 80


class Winner(NamedTuple):
    columns: dict[str, Any]
    """For the cell's row of results.csv. `winner_file` names the file."""
    toml: str
    """What the tuning would have saved as templates.toml."""


def winner_of(layout: Layout, cell: Cell, store: RunStore) -> Winner | None:
    """Read a cell's winner from the study's record. None unless the cell is a finished tuning."""
    if layout.job != "tune":
        return None
    [unit] = layout.units_of(cell)
    result = store.within(cell.key).get("result", unit)
    if not result:
        return None
    [won] = [one for one in result["templates"] if one["number"] == result["winner"]]
    dollars = result["test"]["winner"].get("usd")
    columns = {
        "search_tokens": result["tuning_tokens"],
        "winner_usd": None if dollars is None else round(dollars, 10),
        "improved": result["improved"],
        "winner_file": _file_name(cell),
    }
    return Winner(columns, result.get("sequence", won)["toml"])


def _file_name(cell: Cell) -> str:
    """A label that a file's name cannot hold is shortened, and a checksum keeps it apart from others."""
    label = cell.setting.label.replace(", ", ",")
    safe = re.sub(r"[^a-z0-9_=,.+-]", "_", label.lower())[:_LONGEST_LABEL]
    name = safe if safe == label else f"{safe}-{digest(label)[:6]}"
    return f"winner-{name}-seed-{cell.seed}.toml"
