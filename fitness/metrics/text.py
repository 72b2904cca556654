"""What all metrics share: comparing texts, a label's accepted answers, and a reply's final answer."""

import ast
import json
import re
import unicodedata
import warnings
from typing import Any, NamedTuple

_ANSWER_MARK = re.compile(
    r"\b(?:answer|result|verdict|label|class|category|classification)\b[\"']?\s*"
    r"(?:(?:is|would be|should be|must be)\b\s*:?|[:=])"
    r"|\b(?:correct|right|best) (?:option|choice)\s*(?:is\b\s*:?|:)"
    r"|\\boxed\s*\{|<answer>|^####(?=.*\s*\Z)|\u7b54\u6848[\u662f:]",
    re.IGNORECASE | re.MULTILINE,
)
_EMPHASIS = re.compile(r"\*{2,}|`+|(?<![\w*])[*_]+(?=\S)|(?<=\S)[*_]+(?![\w*])")
_WORKING = re.compile(r"(?s).*^#### *(\S[^\n]*)", re.MULTILINE)


class Grade(NamedTuple):
    """A metric's result."""

    score: float
    """From 0 to 1."""
    feedback: str = ""
    """What was wrong with the reply, for reflection."""


def plain(text: str) -> str:
    """The text without differences of case, spacing or a final full stop."""
    folded = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return folded.removesuffix(".").removesuffix("\u3002").rstrip()


def without_emphasis(text: str) -> str:
    """The text without Markdown's marks for bold, italics and code."""
    return _EMPHASIS.sub("", text)


def stated_answers(reply: str) -> list[str]:
    """The line after each mark such as "Answer:" or `\\boxed{`, from the reply's last mark to its first.

    The word "answer" and its like outrank a word such as "result", which working steps use too.
    """
    marks = list(_ANSWER_MARK.finditer(reply))
    explicit = [mark for mark in marks if not mark[0].lower().startswith("result")]
    last_line = reply.rstrip().rfind("\n") + 1
    marks = explicit or [mark for mark in marks if mark.start() >= last_line]
    return [reply[mark.end() :].lstrip().partition("\n")[0] for mark in reversed(marks)]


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
