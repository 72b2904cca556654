"""Reads the rows below a header, from CSV, TSV or an Excel workbook."""

import csv
import io
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from epic.core.errors import InputError
from epic.datasets.fields import Repeated, cell_text, column_key, trimmed
from epic.datasets.files import MAX_BYTES, Record, read_bytes

Line = tuple[int, list[str]]
"""A row's number in its file, and its cells."""
_SEPARATORS = ",;\t|"
_ABOVE_THE_HEADER = 50


def delimited_rows(text: str, name: str, columns: Sequence[str]) -> tuple[list[str], Iterator[Record]]:
    """Return the header of a CSV or TSV text, and the rows below it.

    The separator and the header are those that give the most of `columns`. `name` is for messages.
    """
    csv.field_size_limit(MAX_BYTES)

    def top(separator: str) -> list[str]:
        return _header(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True), columns)

    tops = {separator: top(separator) for separator in _SEPARATORS}
    separator = max(tops, key=lambda one: (len(_named(columns, tops[one])), len(tops[one]) > 1))
    header = tops[separator]

    def rows() -> Iterator[Record]:
        for own_header, (number, cells) in _below(header, _lines(text, name, separator, header), columns):
            if any(cell.strip() for cell in cells[len(own_header) :]):
                raise InputError(
                    f"{name}, line {number}: there are {len(cells)} cells, but the header has "
                    f"{len(own_header)}. Put double quotes around a text that holds {separator!r}."
                )
            yield _record(own_header, cells, f"{name}, line {number}")

    return header, rows()


def workbook_rows(path: str | Path, columns: Sequence[str]) -> tuple[list[str], Iterator[Record]]:
    """Return the header and the rows of the workbook's visible sheet that has the most of `columns`."""
    sheets = _sheets(path)
    headers = {title: _header(rows, columns) for title, rows in sheets.items()}
    found = {title: len(_named(columns, header)) for title, header in headers.items() if header}
    best = [title for title, count in found.items() if count == max(found.values())]
    if not best:
        return [], iter(())
    if len(best) > 1 and (found[best[0]] or not columns):
        raise InputError(
            f'{path}: the sheets "{best[0]}" and "{best[1]}" both have the columns. Keep one in this file. '
            "--validation-data and --test-data take files of their own."
        )
    title = best[0]
    below = _below(headers[title], enumerate(sheets[title], 1), columns)
    rows = (_record(header, cells, f"{path}, {title}, row {number}") for header, (number, cells) in below)
    return headers[title], rows


def _sheets(path: str | Path) -> dict[str, list[list[str]]]:
    """The text of each visible sheet's cells. A formula gives the value that was saved with it."""
    from openpyxl import load_workbook  # It is slow to import.
    from openpyxl.utils.escape import unescape

    data, sheets = io.BytesIO(read_bytes(path)), {}
    try:
        with warnings.catch_warnings(action="ignore"):  # openpyxl warns of each style that it skips.
            for sheet in load_workbook(data, read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # Some programs record too small a size.
                    rows = sheet.iter_rows(values_only=True)
                    sheets[sheet.title] = [
                        [unescape(cell_text(cell)).replace("\r\n", "\n") for cell in row] for row in rows
                    ]
    except Exception:  # A damaged workbook raises the errors of zipfile, of XML parsers and more.
        raise InputError(
            f"{path} is not a workbook that can be read. Save it again as .xlsx with no password, or as CSV."
        ) from None
    return sheets


def _header(rows: Iterable[list[str]], columns: Sequence[str]) -> list[str]:
    """The first of the top rows that names the most of `columns`. A title may stand above it."""
    top = [cells for cells in islice(rows, _ABOVE_THE_HEADER) if any(cell.strip() for cell in cells)]
    if not columns:
        return top[0] if top else []
    return max(top, key=lambda cells: (len(_named(columns, cells)), len(cells) > 1), default=[])


def _named(columns: Sequence[str], cells: Sequence[str]) -> set[str]:
    return set(map(column_key, columns)) & set(map(column_key, cells))


def _below(
    header: list[str], lines: Iterable[Line], columns: Sequence[str]
) -> Iterator[tuple[list[str], Line]]:
    """The lines below the header, each with its header. Files that were joined repeat theirs."""
    wanted, started = _named(columns, header), False
    for number, cells in lines:
        if cells == header or (len(wanted) > 1 and wanted <= _named(columns, cells)):
            header, started = cells, True
        elif started:
            yield header, (number, cells)


def _lines(text: str, name: str, separator: str, header: Sequence[str]) -> list[Line]:
    """Most TSV files quote nothing, so that a cell which opens with a quote must not swallow rows."""
    unquoted = [(number, line.split("\t")) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    widths = [len(cells) for _, cells in unquoted]
    first = widths.index(len(header)) if len(header) in widths else 0
    is_regular = separator == "\t" and set(widths[first:]) == {len(header)}
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    lines, number = [], 1
    try:
        for cells in reader:
            if is_regular and reader.line_num > number:
                return unquoted
            lines.append((number, cells))
            number = reader.line_num + 1
    except csv.Error:
        if is_regular:
            return unquoted
        raise InputError(
            f"{name}, line {number}: a cell opens with a double quote, but does not end with one. "
            'Put double quotes around the whole cell, and write those inside it twice ("").'
        ) from None
    return lines


def _record(header: Sequence[str], cells: Sequence[str], place: str) -> Record:
    names = [name.strip() for name in header]
    texts = [trimmed(cell) for cell in cells] + [""] * (len(header) - len(cells))
    counts = Counter(names)
    pairs = ((name, text) for name, text in zip(names, texts, strict=False) if name)
    return Record(
        {name: text if counts[name] == 1 else Repeated(counts[name]) for name, text in pairs}, place
    )
