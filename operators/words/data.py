"""Finds the data inside a prompt: worked examples, tables, quoted documents and lists of labels."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from random import Random

from epic.operators.words.mutator import WordMutator, apply

Span = tuple[int, int]
_FIELD = re.compile(r"^[ \t]*(?:[-*]|\d+[.)])?[ \t]*([A-Za-z][A-Za-z _]{0,24}?) ?\d*:(.*)$", re.MULTILINE)
_DATA_FIELD = re.compile(
    r"(?i:q|a|question|answer|input|output|label|text|data|context|document|article|passage|review|sentence)"
)
_ENCLOSED = re.compile(r'"""[\s\S]{0,20000}?"""|<(\w+)[^<>\n]{0,80}>[\s\S]{0,20000}?</\1>')
_ROW = re.compile(r"^.*(?:\S[ \t]*(?:->|=>|\u2192)|\S\t|\|.*\|).*$|^[ \t]*>.*$", re.MULTILINE)
_HEADED = re.compile(
    r"^[ \t#]*(?:[\w ]{0,30} )?(?:examples?|data|table|rows|context|document|article|passage|text)"
    r"(?: ?\d+)?:[ \t]*\n+(?:.+\n?)+",
    re.IGNORECASE | re.MULTILINE,
)
_OPTIONS = re.compile(
    r"\b(?:as|one of|either|into|is|answer|reply|with|labels?|categories|classes):? "
    r"((?:[\w/-]+(?: [\w/-]+)?, ){0,30}[\w/-]+(?: [\w/-]+)?,? or [\w/-]+"
    r"|(?:[\w/-]+, ){2,30}(?:and )?[\w/-]+)",
    re.IGNORECASE,
)
_LONGEST_LABEL = 2


def data_spans(text: str) -> Iterator[Span]:
    """Yield the spans of the text that hold data, as opposed to the prompt's own wording."""
    yield from _blocks(text)
    yield from (found.span(1) for found in _OPTIONS.finditer(text))


def _blocks(text: str) -> Iterator[Span]:
    fields = list(_FIELD.finditer(text))
    counts = Counter(field[1].lower() for field in fields)
    yield from (f.span() for f in fields if counts[f[1].lower()] > 1 or _DATA_FIELD.fullmatch(f[1]))
    for pattern in (_ENCLOSED, _ROW, _HEADED):
        yield from (found.span() for found in pattern.finditer(text))
    lines = list(re.finditer(r"^.*[^\s,;][,;]\S.*$", text, re.MULTILINE))
    yield from (line.span() for line in lines if len(lines) > 1)  # The rows of a CSV table.


def example_labels(text: str) -> set[str]:
    """Return the words of the short answers in the text's examples."""
    answers = [field[2] for field in _FIELD.finditer(text)] + re.findall(r"(?:->|=>|\u2192)(.*)", text)
    words = (re.findall(r"(?<![{\w])[A-Za-z]+", answer) for answer in answers)
    return {word for short in words if len(short) <= _LONGEST_LABEL for word in short}


def reword_prose(mutator: WordMutator, text: str, rng: Random) -> str:
    """Return the text after word mutation, with its data and its examples' labels unchanged."""
    spans = list(data_spans(text))
    changes = mutator.changes(text, rng, example_labels(text))
    kept = [change for change in changes if not any(start <= change.start < end for start, end in spans)]
    # An article changes only with the word after it.
    follows = {change.start: after for change, after in pairwise(changes)}
    return apply(text, [c for c in kept if c.old.lower() not in ("a", "an") or follows.get(c.start) in kept])


def keeps_data(before: str, after: str) -> bool:
    """Whether a new wording still has the old one's examples and tables. Captions and lists may change."""
    pieces = (before[start:end].strip() for start, end in _blocks(before))
    return all(piece in after for piece in pieces if "{" not in piece and not piece.endswith(":"))
