"""Reads what a model wants in a reply of the `explore` strategy that holds no edit."""

import re
from typing import NamedTuple

_SHOW = re.compile(r"^\W*SHOW\b[:*\s]*(.+)", re.M)
_NAME = re.compile(r"[\w/][\w./:-]*\w|\w")
_CODE_NAME = re.compile(r"`([\w./:]+)(?:\(\))?`|\b(\w+[._/][\w./]*\w|_\w+|\w+(?=\(\))|[A-Z][a-z]+[A-Z]\w*)")
_QUOTED = re.compile(r"`[^`]*`")
_ASKS = re.compile(
    r"\b(?:you (?:\w+ )?(?:show|share|provide)|(?:I|to) (?:see|look at)|please|show me)\b", re.I
)
_SEES_NO_FAULT = re.compile(
    r"\belsewhere\b|\bsomewhere else\b|\b(?:not|isn't) (?:here|in (?:this|these|the code))\b"
    r"|\b(?:nothing|anything) wrong\b|(?:\bno|(?:not|n't) (?:see|find) \w+) (?:fault|bug|problem|issue|error)"
    r"|\b(?:is|looks?|seems?|appears?)(?: to be)? (?:right|correct|fine|ok)\b",
    re.I,
)
_DIAGNOSES = re.compile(r"\b(?:should|must|instead|wrong line|is wrong|off by)\b", re.I)
_MOST_NAMES, _SHORT_WORDS = 5, 60


class Intent(NamedTuple):
    """A reply that neither `asks` nor `declines` explains the fault, or says nothing of use."""

    names: list[str]
    """The code that the reply names."""
    asks: bool
    """Whether it wants to read that code."""
    declines: bool
    """Whether it finds no fault in the code that it was shown."""


def intent_of(reply: str) -> Intent:
    """Only a short reply asks or declines in its own words, since a long diagnosis uses such words too."""
    demanded = [name for line in _SHOW.findall(reply) for name in _NAME.findall(line)]
    short = "```" not in reply and len(reply.split()) <= _SHORT_WORDS
    mentioned = [quoted or bare for quoted, bare in _CODE_NAME.findall(reply)] if short else []
    names = list(dict.fromkeys(demanded or mentioned))[:_MOST_NAMES]
    if demanded:
        return Intent(names, True, False)
    prose = _QUOTED.sub("code", reply) if short else ""
    if _DIAGNOSES.search(prose):
        return Intent(names, False, False)
    declines = bool(_SEES_NO_FAULT.search(prose))
    return Intent(names, bool(names and _ASKS.search(prose)) and not declines, declines)
