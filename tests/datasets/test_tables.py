"""Tables as spreadsheets and scripts save them."""

import json
from datetime import datetime

import openpyxl
import pytest

from epic.core.errors import InputError
from epic.datasets.tables import read_table

ROWS = [("Fine, really", "good"), ('A "dull"\nfilm', "bad")]


def read(tmp_path, text, name="data.csv", encoding="utf-8"):
    (tmp_path / name).write_text(text, encoding, newline="")
    return [
        (row.cells["Review text"], row.cells["label"])
        for row in read_table(tmp_path / name, ["Review text", "label"])
    ]


@pytest.mark.parametrize(
    "text",
    [
        'Review text,label\n"Fine, really",good\n"A ""dull""\nfilm",bad',
        'sep=;\r\nReview text;label\r\nFine, really;good\r\n"A ""dull""\r\nfilm";bad\r\n',
        'My reviews\t\n\t\nREVIEW_TEXT \tLabel\nFine, really\t good\n\t\n"A ""dull""\nfilm"\tbad\n',
        ',label,Review text,\n0,good,"Fine, really",\n,label,Review text,\n1,bad,"A ""dull""\nfilm",,\n',
        'Review text, label\n"Fine, really", "good"\n"A ""dull""\nfilm", bad',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_every_spelling_of_a_csv_file_gives_the_same_rows(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding=encoding) == ROWS


def test_json_values_become_text(tmp_path):
    lines = '{"Review text": "a", "Label": 1.0}\n\n{"Review text": "b", "Label": true}\n{"Review text": "c"}'
    assert read(tmp_path, lines, "data.jsonl") == [("a", "1"), ("b", "true"), ("c", "")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("Review txt,label\na,b", 'no column "Review text". Did you mean "Review txt"'),
        ("Review text,label\nFine, really,good", "line 2: there are 3 cells"),
        ('Review text,label\na,b\n"Fine,good\nc,d', "line 3: a cell opens with a double quote"),
        ("Review text,label,label\na,b,c", '2 columns are named "label"'),
    ],
)
def test_an_unclear_file_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("closing", ['a screen of 15"', "no closing quote"])
def test_a_stray_quote_in_a_tsv_swallows_no_row(tmp_path, closing):
    rows = [('"Never again', "bad"), ("Fine", "good"), (closing, "good")]
    text = "Review text\tlabel\n" + "".join(f"{review}\t{label}\n" for review, label in rows)
    assert read(tmp_path, text, "data.tsv") == rows


def test_a_text_of_several_lines_keeps_its_first_indent(tmp_path):
    assert read(tmp_path, 'Review text,label\n"\n    a = 1\n    b = 2\n",ok') == [
        ("    a = 1\n    b = 2", "ok")
    ]


RECORDS = [{"Review text": review, "label": label} for review, label in ROWS]


@pytest.mark.parametrize(
    "document",
    [
        {"title": "Films", "authors": [{"name": "A"}], "data": {"examples": RECORDS}},
        [{"fields": {"review_text": review}, "label": label} for review, label in ROWS],
        {name: [row[name] for row in RECORDS] for name in RECORDS[0]},
        {name: dict(enumerate(row[name] for row in RECORDS)) for name in RECORDS[0]},
    ],
)
def test_json_rows_may_be_nested_under_a_key_or_by_column(tmp_path, document):
    assert read(tmp_path, json.dumps(document), "data.json") == ROWS


def test_a_path_picks_a_nested_field_and_an_unclear_one_is_refused(tmp_path):
    row = {"a": {"text": "x"}, "b": {"text": "y"}, "answers": [{"word": "p"}, {"word": "q"}]}
    (path := tmp_path / "data.jsonl").write_text(f"{json.dumps(row)}\n" * 2)
    cells = read_table(path, ["b.text", "answers[1].word", "answers.word"])[0].cells
    assert list(cells.values()) == ["y", "q", '["p", "q"]']
    with pytest.raises(InputError, match=r'"text" may mean a\.text or b\.text'):
        read_table(path, ["text"])
    with pytest.raises(InputError, match='under both "train" and "test"'):
        read(tmp_path, json.dumps({"train": RECORDS, "test": RECORDS}), "data.json")


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "data.xlsx"
    book.active.append(["Notes on the data"])
    sheet = book.create_sheet("Reviews")
    for row in (
        ["My reviews"],
        [],
        ["LABEL", "Review text"],
        ["good", " Fine "],
        [3.0, datetime(2026, 1, 2)],
    ):
        sheet.append(row)
    book.save(path)
    rows = read_table(path, ["Review text", "label"])
    assert [tuple(row.cells.values()) for row in rows] == [("Fine", "good"), ("2026-01-02", "3")]
    assert rows[0].place.endswith("Reviews, row 4")
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(InputError, match="both have the columns"):
        read_table(path, ["Review text", "label"])
    with pytest.raises(InputError, match="not a workbook"):
        read(tmp_path, "Review text,label", "data.xlsx")
