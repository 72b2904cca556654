"""Tables as spreadsheets and scripts save them."""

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
