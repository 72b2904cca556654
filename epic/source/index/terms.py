"""Text as numbers, in the same way for code and for reports. A change here needs a new `cache.VERSION`."""

import re
import zlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.uint32]

WORD = re.compile(r"[^\W\d]\w*")
_PART = re.compile(r"[A-Z]+(?![^\W\d_A-Z])|[A-Z]?[^\W\d_A-Z]+")
_ENDING = re.compile(r"(?<=...)(?:ations?|ions?|ings?|ate[ds]?|ating|ie[sd]|e[sdr]|ers|ly|(?<!s)s|e|y)$")
_FILLER = frozenset(
    """a about after also am an and any are as at be been but by can could def did do does for from had has
    have here how i if in into is it its just like me more my no not of on one only or our please self should
    so some such than thanks that the their them then there these they this to too us very was we were what
    when where which while who why will with would you your""".split()  # noqa: SIM905
)


def code(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


@lru_cache(maxsize=2**17)
def terms(word: str) -> tuple[int, ...]:
    """The stem of each part of a name, and the whole of a compound: `addItems` meets `add_item`."""
    parts = [part.lower() for part in _PART.findall(word)]
    stems = [_stem(part) for part in parts if len(part) > 1 and part not in _FILLER]
    if len(parts) > 1:
        stems.append(_stem("".join(parts)))
    return tuple(map(code, stems))


def terms_in(text: str) -> list[int]:
    return [term for word in WORD.findall(text) for term in terms(word)]


def phrases(words: Sequence[str]) -> Codes:
    """Each run of three words, so that a message matches whatever was formatted into the rest of it."""
    codes = np.fromiter(map(_spelling, words), np.uint32, len(words))
    return (codes[:-2] * np.uint32(0x9E3779B1) + codes[1:-1]) * np.uint32(0x85EBCA6B) + codes[2:]


@lru_cache(maxsize=2**17)
def _spelling(word: str) -> int:
    return code(word.lower())


def _stem(word: str) -> str:
    stem = _ENDING.sub("", word)
    return stem[:-1] if len(stem) > 3 and stem[-1] == stem[-2] else stem
