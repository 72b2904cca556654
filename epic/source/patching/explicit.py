"""Applies search-and-replace blocks and the hunks of a diff, each as it is written."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from epic.source.diffs import changes
from epic.source.edits import EditFailed, NoMatch, find_lines, search_replace, split_lines
from epic.source.locations import Location
from epic.source.patching import definitions
from epic.source.patching.elisions import restored
from epic.source.patching.hunks import ReplyHunk
from epic.source.patching.marks import is_mark
from epic.source.patching.usage import Snippet
from epic.source.patching.working_copy import WorkingCopy


class SeveralPlaces(EditFailed):
    """A search text matches each of these `places`."""

    def __init__(self, places: Sequence[Location]) -> None:
        super().__init__(f"The search text matches {len(places)} places. Quote more of the lines around it.")
        self.places = places


def apply_hunks(copy: WorkingCopy, hunks: Sequence[ReplyHunk]) -> None:
    """Apply hunks in order. One that is repeated is applied once, unless its text is there as often.

    Args:
        copy: The files, which are changed in place.
        hunks: The reply's hunks. One that names no file belongs to the file that was named last.

    Raises:
        EditFailed: A hunk is malformed, or has no single place.
    """
    named: list[str] = []
    keyed = []
    for hunk in hunks:
        copy.require_editable(hunk.heading)
        named = copy.paths(hunk.heading) or named
        keyed.append((tuple(named), hunk.readings, hunk.line))
    for (paths, readings, line), times in Counter(keyed).items():
        if not readings:
            raise EditFailed("A block lacks its ======= or its >>>>>>> REPLACE.")
        _apply_first_reading(copy, list(dict.fromkeys([*paths, *copy.shown_paths])), readings, line, times)


def _apply_first_reading(
    copy: WorkingCopy, paths: Sequence[str], readings: Sequence[tuple[str, str]], line: int | None, times: int
) -> None:
    """Another file or reading is tried only if the old text is absent, never if its place is in doubt."""
    for old, new in readings:
        for path in paths:
            try:
                return _apply(copy, path, old, new, line, times)
            except NoMatch:
                continue
    present = {text.strip() for path in paths for text in split_lines(copy.text(path))}
    absent = (text.strip() for text in split_lines(readings[0][0]) if text.strip() not in {"", *present})
    raise NoMatch(next(absent, ""))


def _apply(copy: WorkingCopy, path: str, old: str, new: str, line: int | None, times: int) -> None:
    lines = split_lines(copy.text(path))
    start = None if line is None else _moved(copy, path, line - 1)
    if not old.strip() and start is None:
        return definitions.merge(copy, [Snippet("", new, [path])])
    if not old.strip() and start is not None:
        end = start + (len(split_lines(old)) if not "".join(lines[start : start + old.count("\n")]) else 0)
        return copy.write(path, "\n".join([*lines[:start], *split_lines(new), *lines[end:], ""]))
    spans = _exact_matches(lines, old) or find_lines(lines, old)
    if not spans and any(map(is_mark, split_lines(old))):
        spans, old, new = _expanded(lines, old, new)
    if len(spans) > 1 and len(spans) != times:
        spans = _chosen(copy, path, spans, start, times)
    if not spans:  # The search text may be a part of a line.
        shown = (range(place.first - 1, place.last) for place in copy.places(path))
        spans = [span for span in shown if old.strip() in "\n".join(lines[span.start : span.stop])]
        spans = spans if len(spans) == 1 else [range(len(lines))]
    for span in reversed(spans):
        before = "\n".join([*lines[span.start : span.stop], ""])
        indents_alike = ("\n\t" in f"\n{new}") == ("\n\t" in copy.text(path))
        after = new if before == old and indents_alike else search_replace(before, old, new)
        lines[span.start : span.stop] = split_lines(after)
    return copy.write(path, restored(copy.text(path), "\n".join([*lines, ""])))


def _moved(copy: WorkingCopy, path: str, index: int) -> int:
    """Return where a line of the original file lies after the edits so far."""
    lines = split_lines(copy.text(path))
    found = changes(split_lines(copy.read(path) or ""), lines)
    shift = sum(len(added) - len(removed) for removed, added in found if removed.stop <= index)
    return max(0, min(len(lines), index + shift))


def _exact_matches(lines: Sequence[str], old: str) -> list[range]:
    wanted = split_lines(old)
    starts = (index for index, line in enumerate(lines) if line == wanted[0])
    return [range(n, n + len(wanted)) for n in starts if lines[n : n + len(wanted)] == wanted]


def _chosen(copy: WorkingCopy, path: str, spans: list[range], start: int | None, times: int) -> list[range]:
    """Of several matches, return the one at a diff's line number, or else the only ones that were shown."""
    if at_line := [span for span in spans if span.start == start]:
        return at_line
    places = copy.places(path)
    spans = [s for s in spans if any(p.first <= s.stop and s.start < p.last for p in places)] or spans
    if start is not None:
        # Models miscount lines, so the number decides only if one match is much nearer than the others.
        nearest, *others = sorted(spans, key=lambda span: abs(span.start - start))
        if all(abs(other.start - start) > 2 * abs(nearest.start - start) for other in others):
            return [nearest]
    if len(spans) not in (1, times):
        raise SeveralPlaces([Location(path, "", span.start + 1, span.stop) for span in spans])
    return spans


def _expanded(lines: list[str], old: str, new: str) -> tuple[list[range], str, str]:
    """Find a search text that has marks for the lines it skips. Return its place, its lines and `new`."""
    parts = ["\n".join(run) for marks, run in groupby(split_lines(old), is_mark) if not marks]
    parts = [part for part in parts if part.strip()]
    # A mark at an end of both texts stands for what lies beyond the edit.
    sought, written = (text.strip("\n").split("\n") for text in (old, new))
    for edge in (0, -1):
        if written and is_mark(sought[edge]) and is_mark(written[edge]):
            del written[edge]
    starts = find_lines(lines, parts[0]) if parts else []
    if not starts:
        raise NoMatch
    if len(starts) > 1:
        raise EditFailed(f"The search text matches {len(starts)} places.")
    end = starts[0].stop
    for part in parts[1:]:
        found = find_lines(lines[end:], part)
        if not found:
            raise NoMatch
        end += found[0].stop
    if len(parts) > 1 and not any(map(is_mark, written)):
        raise EditFailed("The search text skips lines that the new text drops. Quote them, or keep them.")
    return [range(starts[0].start, end)], "\n".join(lines[starts[0].start : end]), "\n".join(written)
