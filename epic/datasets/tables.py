"""Reads a table from CSV or JSON Lines, as spreadsheets and scripts save them."""

import csv
import difflib
import io
import json
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from epic.core.errors import InputError
from epic.datasets.files import MAX_BYTES, Record, read_records, read_text

_SEPARATORS = ",;\t|"
_ABOVE_THE_HEADER = 50


@dataclass(frozen=True, slots=True)
class TableRow:
    cells: dict[str, str]
    """By column. A column that was asked for is spelt as it was asked for."""
    place: str
    """For messages: "data.csv, line 3"."""


def folded(text: str) -> str:
    """The text without differences of case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def read_table(path: str | Path, columns: Sequence[str]) -> list[TableRow]:
    """The rows that are not empty. The header is the first row that names all of `columns`."""
    text = read_text(path)
    is_json = {".json", ".jsonl", ".ndjson"} & set(Path(str(path).lower()).suffixes) or text.lstrip()[
        :2
    ] == '{"'
    rows = _json_rows(path, columns) if is_json else _csv_rows(text, str(path), columns)
    return [row for row in rows if any(row.cells.values())]


def _json_rows(path: str | Path, columns: Sequence[str]) -> Iterator[TableRow]:
    records = list(read_records(path))
    found = list(dict.fromkeys(name for record in records for name in record.fields))
    if missing := _missing(columns, found):
        raise _no_column(str(path), missing[0], found)
    for record in records:
        cells = [_cell(record, name) for name in record.fields]
        yield _row(list(record.fields), cells, columns, record.place)


def _cell(record: Record, name: str) -> str:
    value = record.fields[name]
    if value is None or isinstance(value, str):
        return record.text(name, "")
    if isinstance(value, float) and value != value:  # pandas writes NaN for an empty cell.
        return ""
    return json.dumps(
        int(value) if isinstance(value, float) and value.is_integer() else value, ensure_ascii=False
    )


def _csv_rows(text: str, name: str, columns: Sequence[str]) -> Iterator[TableRow]:
    csv.field_size_limit(MAX_BYTES)
    tops = [
        (separator, cells)
        for separator in _SEPARATORS
        for cells in islice(
            csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True), _ABOVE_THE_HEADER
        )
    ]
    separator, header = min(
        tops or [(",", [])], key=lambda top: (len(_missing(columns, top[1])), len(top[1]) < 2)
    )
    if missing := _missing(columns, header):
        raise _no_column(name, missing[0], header)
    below = False
    for line, cells in _lines(text, name, separator):
        if not _missing(columns, cells):  # Files that were joined repeat their header.
            header, below = cells, True
        elif below and any(cell.strip() for cell in cells[len(header) :]):
            raise InputError(
                f"{name}, line {line}: there are {len(cells)} cells, but the header has {len(header)}. "
                f"Put double quotes around a text that holds {separator!r}."
            )
        elif below:
            yield _row(header, cells, columns, f"{name}, line {line}")


def _lines(text: str, name: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{name}, line {line}: a cell opens with a double quote, but does not end with one. "
            'Put double quotes around the whole cell, and write those inside it twice ("").'
        ) from None


def _row(header: Sequence[str], cells: Sequence[str], columns: Sequence[str], place: str) -> TableRow:
    texts = [cell.strip() for cell in cells] + [""] * (len(header) - len(cells))
    row = {name.strip(): text for name, text in zip(header, texts, strict=False) if name.strip()}
    for column in columns:
        exact = [n for n, name in enumerate(header) if name.strip() == column]
        found = exact or [n for n, name in enumerate(header) if column_key(name) == column_key(column)]
        if len(found) > 1:
            raise InputError(f'{place}: {len(found)} columns are named "{column}". Rename all but one.')
        row[column] = texts[found[0]] if found else ""
    return TableRow(row, place)


def column_key(name: str) -> str:
    """The same for all spellings of a column's name."""
    return folded(name.replace("_", " "))


def _missing(columns: Sequence[str], header: Sequence[str]) -> list[str]:
    present = {column_key(name) for name in header}
    return [column for column in columns if column_key(column) not in present]


def _no_column(name: str, column: str, header: Sequence[str]) -> InputError:
    found = [cell.strip()[:40] for cell in header if cell.strip()]
    if not found:
        return InputError(f"{name} is empty. It needs a header that names its columns, and rows below it.")
    near = difflib.get_close_matches(column, found, n=1)
    guess = f' Did you mean "{near[0]}"?' if near else ""
    return InputError(f'{name} has no column "{column}".{guess} Its columns are: {", ".join(found[:20])}.')
