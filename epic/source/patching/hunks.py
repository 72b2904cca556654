"""Search-and-replace blocks, unified diffs and replaced lines, each read as some old lines and new ones."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

_START = re.compile(r"^[ \t]*<{5,9} ?(?:SEARCH|ORIGINAL)[ \t]*\n", re.M)
_DIVIDER = re.compile(r"^[ \t]*={5,9}[ \t]*\n", re.M)
_END = re.compile(r"^[ \t]*>{5,9} ?(?:REPLACE|UPDATED)", re.M)
_BARE_END = re.compile(r"^[ \t]*>{5,9}", re.M)
_FILE = re.compile(r"^(?:--- .*\n\+\+\+|\*\*\* Update File:) .*\n", re.M)
_HEAD = re.compile(r"^@@(?: -(\d{1,7})(,0\b)?)?.*\n", re.M)
_DIFF_FENCE = re.compile(r"^```(?:diff|patch)[ \t]*\n", re.M)
_REPLACED_LINE = re.compile(
    r"^Replace: *`([^`]+)`[^`\n]*?\s*[Ww]ith:? *`([^`]+|(?=`\s*$))`(?=[\s.,;)]|$)", re.M
)
"""The new text may be empty. One with a backtick of its own does not match, as its end is in doubt."""
_BEYOND = ("```", "diff --git ", "*** ")
_CONTEXT = (3, 1)


@dataclass(frozen=True, slots=True)
class ReplyHunk:
    heading: str
    """The text before it, which may name its file."""
    readings: tuple[tuple[str, str], ...]
    """The old text and the new, in each way that it can be read. The likeliest comes first."""
    line: int | None = None
    """Where a diff says that the old text starts."""


def search_blocks(reply: str) -> Iterator[ReplyHunk]:
    """Code may hold a line like the divider, so each such line gives a reading: the longest search first."""
    heading, *parts = _START.split(reply)
    for part in parts:
        end = _END.search(part) or _BARE_END.search(part)
        body = part[: end.start()] if end else ""
        readings = [(body[: found.start()], body[found.end() :]) for found in _DIVIDER.finditer(body)]
        yield ReplyHunk(heading, tuple(reversed(readings)))
        heading = part[end.end() :] if end else ""


def replaced_line(reply: str) -> list[ReplyHunk]:
    """Read "Replace: `old`" and "With: `new`". A later such pair is mostly a second guess, and is ignored."""
    found = _REPLACED_LINE.search(reply)
    if not found:
        return []
    # The indentation of a single quoted line means nothing: a model often gives it on one side only.
    old, new = (text if "\n" in text.strip() else text.strip() for text in found.groups())
    return [ReplyHunk("", ((f"{old}\n", f"{new}\n"),))] if old and old != new else []


def diff_hunks(reply: str) -> Iterator[ReplyHunk]:
    """Line counts are not read, as models get them wrong. Later readings make do with less context."""
    marks = sorted(
        (found for pattern in (_FILE, _HEAD, _DIFF_FENCE) for found in pattern.finditer(reply + "\n")),
        key=lambda found: found.start(),
    )
    heading, fenced = reply[: marks[0].start()] if marks else "", "```" in reply
    for mark, following in zip(marks, [*marks[1:], None], strict=False):
        heading = mark[0] if mark.re is _FILE else heading
        body = reply[mark.end() : following.start() if following else None].split("\n")
        rows = list(
            takewhile(lambda row: not row.startswith(_BEYOND) and (fenced or row[:1] in " +-\\"), body)
        )
        while rows and not rows[-1]:
            rows.pop()
        rows = [row if row[:1] in " +-" else f" {row}" for row in rows if not row.startswith("\\ No newline")]
        if changed := [index for index, row in enumerate(rows) if row.startswith(("+", "-"))]:
            cuts = (rows[max(0, changed[0] - lines) : changed[-1] + 1 + lines] for lines in _CONTEXT)
            line = int(mark[1]) + bool(mark[2]) if mark.re is _HEAD and mark[1] else None
            yield ReplyHunk(heading, tuple(dict.fromkeys(map(_sides, (rows, *cuts)))), line)


def _sides(rows: list[str]) -> tuple[str, str]:
    old, new = ("".join(f"{row[1:]}\n" for row in rows if not row.startswith(mark)) for mark in "+-")
    return old, new
