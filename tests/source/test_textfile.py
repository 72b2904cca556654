import random

import pytest

from epic.source.edits import EditFailed
from epic.source.textfile import TextFile


@pytest.mark.parametrize(
    ("header", "encoding", "word"),
    [
        ("", "utf-8", "caf\u00e9"),
        ("", "utf-8-sig", "caf\u00e9"),
        ("", "utf-16", "caf\u00e9"),
        ("", "utf-32", "caf\u00e9"),
        ("", "latin-1", "caf\u00e9"),
        ("#!/bin/python\n# -*- coding: cp1251 -*-\n", "cp1251", "\u0434\u0430"),
        ("# coding=shift_jis\n", "shift_jis", "\u8868"),
        ("# coding: unheard-of\n", "utf-8", "caf\u00e9"),
        ("# coding: hex\n", "utf-8", "caf\u00e9"),
    ],
)
def test_the_encoding_is_read_and_kept(header, encoding, word):
    text = f"{header}x = '{word}'\n"
    file = TextFile.of(text.encode(encoding))
    assert file.text == text
    assert file.encode(f"{text}y = '{word}'\n") == f"{text}y = '{word}'\n".encode(encoding)


def test_a_character_that_the_encoding_lacks_fails_the_edit():
    with pytest.raises(EditFailed, match="latin-1"):
        TextFile.of(b"# \xe9\n").encode("# \u2192\n")


def test_lines_are_counted_as_python_counts_them():
    assert TextFile.of("a\x0cb\r\nc\u2028d\re\n".encode()).lines == ("a\x0cb", "c\u2028d", "e")


@pytest.mark.parametrize(
    ("old", "text", "new"),
    [
        (b"a\r\nb\nc\r\n", "x\na\nb\nc\n", b"x\r\na\r\nb\nc\r\n"),
        (b"a\r\nb\nc\r\n", "b\nc\n", b"b\nc\r\n"),
        (b"a\r\nb\nc\r\n", "a\nB\nc\nd\n", b"a\r\nB\nc\r\nd\r\n"),
        (b"a\r\nb", "a\nb\nc\n", b"a\r\nb\r\nc"),
        (b"a\n", "b", b"b\n"),
        (b"", "a\n", b"a\n"),
    ],
)
def test_endings_are_kept(old, text, new):
    assert TextFile.of(old).encode(text) == new


def test_any_bytes_come_back_and_any_edit_reads_back():
    chance = random.Random(0)
    parts = [
        b"a",
        b"b",
        b"\n",
        b"\r\n",
        b"\r",
        b"\x0c",
        b"\x85",
        b"\xc3\xa9",
        b"\xef\xbb\xbf",
        b"\xff\xfe",
        b"\0",
    ]
    for _ in range(2000):
        data = b"".join(chance.choices(parts, k=chance.randint(0, 12)))
        file = TextFile.of(data)
        assert file.encode(file.text) == data
        file = TextFile.of(b"".join(chance.choices(parts[:6], k=12)))
        lines = list(file.lines)
        lines.insert(chance.randint(0, len(lines)), chance.choice(["", "new"]))
        assert TextFile.of(file.encode("\n".join(lines) + "\n")).lines == tuple(lines)
