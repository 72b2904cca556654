"""Reads a table from CSV, TSV, Excel or JSON, as spreadsheets and scripts save them."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from epic.core.errors import InputError
from epic.datasets.fields import MISSING, Repeated, cell_text, column_key, paths, value_of
from epic.datasets.files import Record, read_records, read_text
from epic.datasets.sheets import delimited_rows, workbook_rows

_OTHER_FORMATS = {".xls", ".ods", ".numbers", ".parquet", ".arrow", ".feather"}


@dataclass(frozen=True, slots=True)
class TableRow:
    cells: dict[str, str]
    """The text of the columns that were asked for, spelt as they were asked for."""
    place: str
    """For messages: "data.csv, line 3"."""
    fields: dict[str, Any]
    """The whole row, as the file has it."""


@dataclass(frozen=True, slots=True)
class Table:
    name: str
    records: Sequence[Record]
    """The rows that are not empty."""
    is_json: bool = False
    """A program wrote it, so the spaces around a text are meant."""

    @classmethod
    def read(cls, path: str | Path, required: Sequence[str], likely: Sequence[str] = ()) -> Self:
        """Read a file that must have the `required` columns. `likely` ones also help to find the header."""
        suffixes, columns = set(Path(str(path).lower()).suffixes), [*required, *likely]
        if Path(str(path).lower()).suffix in _OTHER_FORMATS:
            raise InputError(f"{path} is in a format that EPiC does not read. Save it as .xlsx, CSV or JSON.")
        if suffixes & {".xlsx", ".xlsm"}:
            header, rows = workbook_rows(path, columns)
        else:
            text = read_text(path)
            if suffixes & {".json", ".jsonl", ".ndjson"} or re.match(r'\s*(\[\s*)?\{\s*"', text):
                table = cls(str(path), _filled(_json_rows(path, columns)), is_json=True)
                table.require(required)
                return table
            header, rows = delimited_rows(text, str(path), columns)
        for column in required:
            if column_key(column) not in map(column_key, header):
                raise _no_column(str(path), column, header)
        table = cls(str(path), _filled(list(rows)))
        if not table.records:
            raise InputError(f"{path} is empty. It needs a header that names its columns, and rows below it.")
        return table

    def has(self, column: str) -> bool:
        return any(value_of(one.fields, column, one.place) is not MISSING for one in self.records)

    def columns(self) -> list[str]:
        """Return the columns' names. A nested field has its path, and what holds it is left out."""
        found = (pair for record in self.records for pair in paths(record.fields))
        return list(dict.fromkeys(path for path, value in found if not isinstance(value, dict)))

    def require(self, columns: Sequence[str], advice: str = "") -> None:
        """Raise InputError, which ends with `advice`, unless the table has all of these columns."""
        for column in columns:
            if not self.has(column):
                raise _no_column(self.name, column, self.columns(), advice)

    def select(self, columns: Sequence[str]) -> list[TableRow]:
        """Return each row with the text of these columns."""
        self.require(columns)
        return [
            TableRow(
                {name: cell_text(value_of(one.fields, name, one.place)) for name in columns},
                one.place,
                {name: value for name, value in one.fields.items() if not isinstance(value, Repeated)},
            )
            for one in self.records
        ]


def read_table(path: str | Path, columns: Sequence[str]) -> list[TableRow]:
    """Return the rows that are not empty. The header is the first row that names all of `columns`."""
    return Table.read(path, columns).select(columns)


def _filled(records: Sequence[Record]) -> list[Record]:
    def is_filled(value: Any) -> bool:
        return not isinstance(value, Repeated) and bool(cell_text(value).strip())

    return [record for record in records if any(map(is_filled, record.fields.values()))]


def _json_rows(path: str | Path, columns: Sequence[str]) -> list[Record]:
    """A file that is one object has its rows under a key, or has one list for each column."""
    records = list(read_records(path))
    if len(records) != 1:
        return records
    whole = records[0].fields
    lists = {
        key: [Record(row, f"{path}, {key}, row {number}") for number, row in enumerate(rows, 1)]
        for key, rows in paths(whole)
        if isinstance(rows, list) and rows and all(isinstance(row, dict) for row in rows)
    }
    if not lists:
        return _by_column(whole, str(path)) or records
    found = {key: sum(map(Table(key, rows).has, columns)) for key, rows in lists.items()}
    best = [key for key, count in found.items() if count == max(found.values())]
    if len(best) > 1 and (found[best[0]] or not columns):
        raise InputError(
            f'{path} has rows under both "{best[0]}" and "{best[1]}". Keep one in this file. '
            "--validation-data and --test-data take files of their own."
        )
    return lists[best[0]]


def _by_column(whole: dict[str, Any], name: str) -> list[Record]:
    """The rows of an object of columns, as pandas and Hugging Face's datasets write one."""
    columns = {
        key: dict(enumerate(cells)) if isinstance(cells, list) else cells for key, cells in whole.items()
    }
    first = next(iter(columns.values()), None)
    if not isinstance(first, dict) or not all(str(key).isdecimal() for key in first):
        return []
    if not all(isinstance(cells, dict) and cells.keys() == first.keys() for cells in columns.values()):
        return []
    return [
        Record({key: cells[index] for key, cells in columns.items()}, f"{name}, row {number}")
        for number, index in enumerate(first, 1)
    ]


def _no_column(name: str, column: str, header: Sequence[str], advice: str = "") -> InputError:
    found = [cell.strip()[:40] for cell in header if cell.strip()]
    if not found:
        return InputError(f"{name} is empty. It needs a header that names its columns, and rows below it.")
    near = difflib.get_close_matches(column, found, n=1)
    guess = f' Did you mean "{near[0]}"?' if near else ""
    listed = ", ".join(found[:20])
    return InputError(f'{name} has no column "{column}".{guess} Its columns are: {listed}. {advice}'.strip())
