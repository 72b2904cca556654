"""What the index knows about one file. A change here needs a new `cache.VERSION`."""

import ast
from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np

from epic.source import regions, syntax
from epic.source.index.terms import WORD, phrases, terms
from epic.source.languages import is_python
from epic.source.textfile import TextFile

TERM = np.dtype([("code", "<u4"), ("part", "<u4"), ("count", "<u2")])
PHRASE = np.dtype([("code", "<u4"), ("part", "<u4")])
_BLOCK_LINES = 40


class Part(NamedTuple):
    """A function, a class, or a block of lines outside every function. Classes own no lines."""

    kind: Literal["function", "class", "block"]
    name: str
    first: int
    last: int


@dataclass(frozen=True, slots=True)
class Entry:
    stamp: str
    """Changes whenever the file does. Empty if the file was too new for that to be sure."""
    digest: str
    parts: list[Part]
    terms: bytes
    """Rows of TERM."""
    phrases: bytes
    """Rows of PHRASE."""


def analyse(path: str, data: bytes, stamp: str, digest: str) -> Entry:
    """A file that does not parse has blocks alone."""
    file = TextFile.of(data)
    if "\0" in file.text:
        return Entry(stamp, digest, [], b"", b"")
    parts, words = _divide(_definitions(path, file.text), file.lines)
    counted: list[tuple[int, int, int]] = []
    runs = []
    for number, own in words.items():
        counts = Counter(term for word in own for term in terms(word))
        counted += [(term, number, min(count, 0xFFFF)) for term, count in counts.items()]
        codes = phrases(own)
        rows = np.empty(len(codes), PHRASE)
        rows["code"], rows["part"] = codes, number
        runs.append(rows.tobytes())
    return Entry(stamp, digest, parts, np.array(counted, TERM).tobytes(), b"".join(runs))


def _definitions(path: str, text: str) -> list[Part]:
    """Outer ones first."""
    if not is_python(path):
        return [Part("function", r.name, r.first, r.last) for r in regions.functions(path, text)]
    tree = syntax.parse(text)
    try:
        return [
            Part("class" if isinstance(node, ast.ClassDef) else "function", r.name, r.first, r.last)
            for r, node in (regions.definitions(tree) if tree else ())
        ]
    except RecursionError:  # A very long chain of `elif`.
        return []


def _divide(definitions: list[Part], lines: tuple[str, ...]) -> tuple[list[Part], dict[int, list[str]]]:
    """The definitions and the blocks between them, and the words that each holds itself."""
    owners = [-1] * len(lines)
    for number, part in enumerate(definitions):
        owners[part.first - 1 : part.last] = [number] * (part.last - part.first + 1)
    parts = list(definitions)
    words: dict[int, list[str]] = {}
    for owner, group in groupby(range(len(lines)), owners.__getitem__):
        filled = [index for index in group if lines[index].strip()]
        if owner >= 0 and parts[owner].kind == "function":
            words.setdefault(owner, []).extend(WORD.findall("\n".join(lines[index] for index in filled)))
            continue
        name = parts[owner].name if owner >= 0 else regions.MODULE
        for start in range(0, len(filled), _BLOCK_LINES):
            block = filled[start : start + _BLOCK_LINES]
            words[len(parts)] = WORD.findall("\n".join(lines[index] for index in block))
            parts.append(Part("block", name, block[0] + 1, block[-1] + 1))
    return parts, words
