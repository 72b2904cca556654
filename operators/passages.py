"""Finds the pieces of a prompt's text that only make sense together."""

import re
from collections.abc import Iterator

from epic.operators.words.data import data_spans

_SENTENCE_END = re.compile(r"(?<=[.?!\u3002])\s+|\n")
_FRAME = r"[-=*_~`\"'#]{3,}\w*"
_OPENS = re.compile(rf".*[:\uff1a]\W*|#+ .*|\*\*.*\*\*|<\w[^<>]*>|\[[^\[\]]*\]|\w[.)]|\d+\.|{_FRAME}")
_CLOSES = re.compile(rf"</\w+>|{_FRAME}")
_BLOCK = re.compile(r"```.*?```|~~~.*?~~~|^[{\[][ \t]*\n.*?^[}\]]", re.DOTALL | re.MULTILINE)
INPUT = re.compile(r"(?:[^\W\d]\w*(?: \w+){0,2}: *)?\{[^{}]+\}")
"""A placeholder on its own, perhaps after a short caption."""


def sentences(text: str) -> list[str]:
    """Split a text at the ends of its sentences and lines."""
    return [piece.strip() for piece in _SENTENCE_END.split(text) if piece.strip()]


def belong_together(before: str, after: str) -> bool:
    """Return whether a text ends in a heading, lead-in or opening mark, or the next starts by closing."""
    last, first = sentences(before)[-1:], sentences(after)[:1]
    return bool(last and first and (_OPENS.fullmatch(last[0]) or _CLOSES.fullmatch(first[0])))


def passages(text: str) -> list[str]:
    """Return the text's sentences, with those that belong together joined by a space."""
    found: list[str] = []
    previous = ""
    for sentence in sentences(text):
        if belong_together(previous, sentence):
            found[-1] += f" {sentence}"
        else:
            found.append(sentence)
        previous = sentence
    return [" ".join(passage.split()) for passage in found]


def blocks(text: str) -> Iterator[tuple[int, int]]:
    """Yield the spans of code, samples of data and text between tags."""
    yield from (found.span() for found in _BLOCK.finditer(text))
    for start, end in data_spans(text):
        span = text[start:end].strip()
        # A line with a placeholder is an input, which may get a caption or move, unless marks enclose it.
        if span and ("{" not in span or span.startswith(("<", '"""'))):
            yield start, end


def may_part(before: str, after: str) -> bool:
    """Return whether other text may come between these two, which follow each other in a prompt."""
    inside = any(
        start < len(before) and end > len(before) + 2 for start, end in blocks(f"{before}\n\n{after}")
    )
    return not inside and not belong_together(before, after)
