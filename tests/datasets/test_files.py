import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from epic.core.errors import InputError
from epic.datasets import files
from epic.datasets.files import read_records, read_text, read_toml

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
texts = st.text(st.characters(codec="utf-8") | st.sampled_from('\u2028\u2029\x85\ufeff\r\n"\\[{'), max_size=8)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("files") / "records.jsonl"


@pytest.mark.slow
@settings(max_examples=60)
@given(
    records=st.lists(st.dictionaries(texts, values, max_size=3), min_size=1, max_size=3),
    as_array=st.booleans(),
    indent=st.sampled_from([None, 2]),
    gap=st.sampled_from(["\n", "\n\n", " \n\t\n", "\n\ufeff", ",\n"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(ENCODINGS),
    zipped=st.booleans(),
)
def test_however_it_was_saved(scratch, records, as_array, indent, gap, newline, encoding, zipped):
    parts = [records] if as_array else records
    text = gap.join(json.dumps(part, ensure_ascii=False, indent=indent) for part in parts)
    data = text.replace("\n", newline).encode(encoding)
    scratch.write_bytes(gzip.compress(data) if zipped else data)
    assert [record.fields for record in read_records(scratch)] == records


@given(at=st.integers(0, 60), cut=st.integers(0, 9), junk=st.binary(max_size=4), zipped=st.booleans())
def test_damage_gives_records_or_a_message_with_the_file(scratch, at, cut, junk, zipped):
    data = b'{"task_id": 1, "tests": ["a", "b"]}\n[{"task_id": "x"}, {}]\n'
    data = gzip.compress(data, mtime=0) if zipped else data
    scratch.write_bytes(data[:at] + junk + data[at + cut :])
    try:
        assert all(isinstance(record.fields, dict) for record in read_records(scratch))
    except InputError as error:
        assert scratch.name in str(error)


def test_places_count_lines_as_an_editor_does(write):
    path = write('\r\n{"a": "\u2028"}\r\n\r\n[\n {"a": 2}, {"a": 3},\n {"a": 4}]')
    places = [record.place.removeprefix(f"{path}, ") for record in read_records(path)]
    assert places == ["line 2", "line 5", "line 5, record 2", "line 6"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{}\n{"a": }', "line 2: not valid JSON"),
        ('{}\n{"a": "cut', "line 2: not valid JSON"),
        ("[{},\n{}", "no closing"),
        ("{}\n\n7", "line 3: found a number"),
        ('{"a": 1, "a": 2}', 'line 1: the field "a" appears twice'),
        ('{"a": ' + "9" * 5000 + "}", "too many digits"),
        ('{"a": ' + "[" * 100 + "]" * 100 + "}", "limit of 100 levels"),
        ('{"a": ' + "[" * 100_000, "limit of 100 levels"),
        ('{}\n{"a": "café"}'.encode("cp1252"), "line 2: this is not UTF-8"),
        (b"PK\x03\x04\x00\x00", "binary"),
        (gzip.compress(b"{}" * 99)[:-9], "incomplete gzip"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_bad_files(write, content, message):
    with pytest.raises(InputError, match=message):
        list(read_records(write(content)))


def test_nesting_up_to_the_limit_and_brackets_in_strings_are_read(write):
    path = write('{"a": ' + "[" * 99 + "]" * 99 + ', "b": "' + "[" * 500 + '"}')
    assert next(read_records(path)).text("b") == "[" * 500


@pytest.mark.parametrize("pack", [bytes, lambda data: gzip.compress(data) + b"never reached"])
def test_reading_stops_at_the_size_limit(write, monkeypatch, pack):
    monkeypatch.setattr(files, "MAX_BYTES", 2**20)
    with pytest.raises(InputError, match="limit of 1 MB"):
        read_text(write(pack(b" " * 2**22)))


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(InputError, match=r"none\.txt does not exist"):
        read_text(tmp_path / "none.txt")
    with pytest.raises(InputError, match="is a folder"):
        read_text(tmp_path)


def test_python_may_declare_its_encoding(write):
    source = "#!/usr/bin/python\n# coding: latin-1\nname = 'café'\n"
    assert read_text(write(source.encode("latin-1"), "a.py")) == source


def test_half_an_emoji_becomes_text_that_can_be_saved(write):
    assert next(read_records(write('{"a": "x\\ud83d"}'))).text("a") == "x\ufffd"


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_toml(write, encoding):
    assert read_toml(write("a = '''é\r\nb'''\r\n".encode(encoding))) == {"a": "é\nb"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a = 1\na = 2\n", "line 2"),
        ("a = " + "[" * 5000, "100 levels"),
        ("a" + ".a" * 200 + "=1", "100 levels"),
    ],
    ids=["repeated", "arrays", "tables"],
)
def test_bad_toml(write, content, message):
    with pytest.raises(InputError, match=message):
        read_toml(write(content))
