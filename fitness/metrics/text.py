"""What all metrics share: comparing texts, a label's accepted answers, and a reply's final answer."""

import ast
import json
import re
import unicodedata
import warnings
from typing import Any, NamedTuple

_IS = r"\b[\"']?\s*(?:(?:is|would be|should be|must be)\b\s*:?|[:=])"
_OTHER_MARKS = r"\\boxed\s*\{|<answer>|^####(?=.*\s*\Z)|\u7b54\u6848[\u662f:]"
_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_EMPHASIS = re.compile(r"\*{2,}|`+|(?<![\w*])[*_]+(?=\S)|(?<=\S)[*_]+(?![\w*])")
_WORKING = re.compile(r"(?s).*^#### *(\S[^\n]*)", re.MULTILINE)


class Grade(NamedTuple):
    """A metric's result."""

    score: float
    """From 0 to 1."""
    feedback: str = ""
    """What was wrong with the reply, for reflection."""


def plain(text: str) -> str:
    """The text without differences of case, spacing, curly quotes or a final full stop."""
    folded = " ".join(unicodedata.normalize("NFKC", text).translate(_QUOTES).casefold().split())
    return folded.removesuffix(".").removesuffix("\u3002").rstrip()


def without_emphasis(text: str) -> str:
    """The text without Markdown's marks for bold, italics and code."""
    return _EMPHASIS.sub("", text)


def stated_answers(reply: str, *nouns: str) -> list[str]:
    """The line after each mark such as "Answer:" or `\\boxed{`, from the reply's last mark to its first.

    `nouns` are further words that announce an answer, as "verdict" does in "The verdict is". They rank lower.
    """
    patterns = [rf"\banswer{_IS}|{_OTHER_MARKS}", *([rf"\b(?:{'|'.join(nouns)}){_IS}"] if nouns else [])]
    return [
        reply[mark.end() :].lstrip().partition("\n")[0]
        for pattern in patterns
        for mark in reversed(list(re.finditer(pattern, reply, re.IGNORECASE | re.MULTILINE)))
    ]


def structure(text: str) -> dict[str, Any] | list[Any] | None:
    """The object or list that a whole cell holds, as JSON or as pandas writes one. Otherwise None."""
    if text.lstrip()[:1] not in ("[", "{"):
        return None
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        try:
            with warnings.catch_warnings(action="ignore"):
                value = json.loads(json.dumps(ast.literal_eval(text.strip())))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return None
    return value if isinstance(value, dict | list) else None


def accepted_answers(label: str) -> list[str]:
    """The answers that a label accepts.

    A list of texts or numbers accepts each of them. A label that shows its working, as GSM8K's do,
    accepts what follows its closing `####`. Any other label accepts itself.
    """
    listed = structure(label)
    if isinstance(listed, list) and listed and all(type(one) in (str, int, float) for one in listed):
        return [str(one) for one in listed if plain(str(one))] or [label]
    working = _WORKING.fullmatch(label.strip())
    return [working[1]] if working else [label]
