"""Metrics: each scores a model's reply against an item's label, from 0 to 1."""

import math
import re
import unicodedata
from collections.abc import Sequence

from epic.core.registry import register

_NUMBER = re.compile(
    r"(?:(?<![\w)])-)?(?:\d{1,3}(?:,\d{3}(?!\d))+(?:\.\d+)?|\d+(?:\.\d+)?|(?<![\w.])\.\d+)(?:e[-+]?\d+)?"
)
_WORD_CHARACTER = r"[^\W\u0e00-\u0e7f\u3040-\u9fff]"
"""Chinese, Japanese and Thai put no spaces between words."""


def plain(text: str) -> str:
    """The text without differences of case, spacing or a final full stop."""
    return (
        " ".join(unicodedata.normalize("NFKC", text).casefold().split())
        .removesuffix(".")
        .removesuffix("\u3002")
        .rstrip()
    )


@register("metric", "exact")
def exact(reply: str, label: str) -> bool:
    """Whether the reply is the label, apart from case, spacing and a final full stop."""
    return plain(reply) == plain(label)


@register("metric", "contains")
def contains(reply: str, label: str, *, classes: Sequence[str] = ()) -> bool:
    """Whether the reply has the label as whole words, before any other of the classes.

    So a reply that lists every class is right no more often than a guess.
    """
    options = sorted({plain(label), *map(plain, classes)}, key=lambda option: (-len(option), option))
    words = "|".join(map(re.escape, options))
    first = re.search(rf"(?<!{_WORD_CHARACTER})(?<!\d\.)(?:{words})(?!{_WORD_CHARACTER}|\.\d)", plain(reply))
    return first is not None and first[0] == plain(label)


@register("metric", "number")
def number(reply: str, label: str) -> bool:
    """Whether the last number in the reply is the label's."""
    found, wanted = numbers(reply), numbers(label)
    return bool(found and wanted) and math.isclose(found[-1], wanted[-1], rel_tol=1e-9)


def numbers(text: str) -> list[float]:
    """The numbers in a text, written with a decimal point and perhaps with commas between thousands."""
    bare = re.sub(r"[$\u20ac\u00a3]", "", plain(text).replace("\u2212", "-"))
    return [float(found.replace(",", "")) for found in _NUMBER.findall(bare)]
