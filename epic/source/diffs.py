"""Compare lines, and write the difference for `git apply`."""

import os
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import takewhile

Change = tuple[range, range]
"""Indices of old lines, and of the new lines that take their place."""

_CONTEXT = 3


def changes(old: Sequence[str | bytes], new: Sequence[str | bytes]) -> list[Change]:
    # Most edits are small, and the matcher is quadratic.
    head, tail = shared_ends(old, new)
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail], autojunk=False)
    return [
        (range(head + a, head + b), range(head + c, head + d))
        for tag, a, b, c, d in matcher.get_opcodes()
        if tag != "equal"
    ]


def kept_lines(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """For each untouched line, its index in `new` and its index in `old`."""
    found = changes(old, new)
    removed = {index for before, _ in found for index in before}
    added = {index for _, after in found for index in after}
    stayed = (index for index in range(len(old)) if index not in removed)
    return dict(zip((index for index in range(len(new)) if index not in added), stayed, strict=True))


def make_diff(path: str, old: bytes, new: bytes) -> bytes:
    """A unified diff of one file, empty if nothing changed. Diffs of several files can be joined."""
    before, after = _git_lines(old), _git_lines(new)
    hunks = [b"".join(_hunk(group, before, after)) for group in grouped(changes(before, after))]
    if not hunks:
        return b""
    # With a `diff --git` line, git would silently skip the patch in a project below its repository's root.
    return b"--- %s\n+++ %s\n%s" % (_name("a/" + path), _name("b/" + path), b"".join(hunks))


def shared_ends(old: Sequence[object], new: Sequence[object]) -> tuple[int, int]:
    """How many lines both begin with, and how many of the rest both end with."""
    head = _shared(old, new)
    return head, _shared(old[head:][::-1], new[head:][::-1])


def _shared(old: Sequence[object], new: Sequence[object]) -> int:
    return sum(takewhile(bool, (a == b for a, b in zip(old, new, strict=False))))


def _git_lines(data: bytes) -> list[bytes]:
    """Git ends a line at LF alone: not at CR or a form feed."""
    return re.findall(rb"[^\n]*\n|[^\n]+", data)


def grouped(found: list[Change]) -> list[list[Change]]:
    """The changes that a diff shows in one hunk each."""
    groups: list[list[Change]] = []
    for change in found:
        if groups and change[0].start - groups[-1][-1][0].stop <= 2 * _CONTEXT:
            groups[-1].append(change)
        else:
            groups.append([change])
    return groups


def _hunk(group: list[Change], old: list[bytes], new: list[bytes]) -> Iterator[bytes]:
    (old_first, new_first), (old_last, new_last) = group[0], group[-1]
    lead, trail = min(_CONTEXT, old_first.start), min(_CONTEXT, len(old) - old_last.stop)
    position, end = old_first.start - lead, old_last.stop + trail
    yield b"@@ -%s +%s @@\n" % (_span(position, end), _span(new_first.start - lead, new_last.stop + trail))
    for removed, added in group:
        yield from _marked(b" ", old[position : removed.start])
        yield from _marked(b"-", old[removed.start : removed.stop])
        yield from _marked(b"+", new[added.start : added.stop])
        position = removed.stop
    yield from _marked(b" ", old[position:end])


def _span(start: int, stop: int) -> bytes:
    return b"%d,%d" % (start + (stop > start), stop - start)


def _marked(mark: bytes, lines: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield mark + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n")


def _name(path: str) -> bytes:
    name = os.fsencode(path)
    escaped = re.sub(rb'[^ -~]|["\\]', lambda match: b"\\%03o" % match[0][0], name)
    if escaped != name:
        return b'"%s"' % escaped
    return name + b"\t" if b" " in name else name
