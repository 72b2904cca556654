"""Turns a reply into new texts, whether it has search-and-replace blocks, a diff or whole definitions."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby

from epic.source.edits import EditFailed, find_lines, search_replace, split_lines
from epic.source.locations import Location
from epic.source.patching import definitions
from epic.source.patching.elisions import is_elision, restored
from epic.source.patching.hunks import ReplyHunk, diff_hunks, search_blocks
from epic.source.patching.working_copy import WorkingCopy
from epic.source.replies import clean
from epic.source.syntax import unix_newlines
from epic.source.trees import tree_digest

_FENCED = re.compile(r"^([ \t]*)(`{3,}|~{3,})([^\n`]*)\n(.*?)(?:^\1? {0,3}\2[`~]*[ \t]*$|\Z)", re.M | re.S)
_FILE_COMMENT = re.compile(r"^(?=(?:#|//) *(?:[Ff]ile: *|[Ii]n +)?[\w./-]+\.\w+:? *$)", re.M)


class NoEdit(EditFailed):
    """The reply proposes no change."""


def read_edits(
    reply: str,
    read: Callable[[str], str | None],
    shown: Sequence[Location],
    unseen: Mapping[str, Sequence[range]] = {},
) -> dict[str, str]:
    """The new text of each file that the reply changes. The arguments are those of a `WorkingCopy`.

    Raises EditFailed, with words for the model, unless every edit has one place and the results parse.
    """
    reply, copy = unix_newlines(clean(reply)), WorkingCopy(read, shown, unseen)
    every = list(dict.fromkeys(place.path for place in shown))
    if hunks := list(search_blocks(reply)) or list(diff_hunks(reply)):
        _apply_hunks(copy, hunks, every)
    else:
        for heading, code in _code_blocks(reply):
            if paths := copy.paths(heading) or every:
                definitions.merge(copy, code, paths)
    trees = {path: tree_digest(path, text) for path, text in copy.changed.items()}
    if broken := [path for path, tree in trees.items() if tree is None]:
        raise EditFailed(f"{broken[0]} does not parse with it.")
    if all(tree == tree_digest(path, read(path) or "") for path, tree in trees.items()):
        raise NoEdit("It changes no code." if hunks or trees else "It has no SEARCH and REPLACE block.")
    return {path: text for path, text in copy.changed.items() if text != read(path)}


def _code_blocks(reply: str) -> Iterator[tuple[str, str]]:
    """Each with the text that may name its file. A reply with no fence may be code itself."""
    position = 0
    for block in _FENCED.finditer(reply):
        for code in filter(str.strip, _FILE_COMMENT.split(block[4])):
            own = code.partition("\n")[0] if _FILE_COMMENT.match(code) else ""
            yield f"{reply[position : block.start()]} {block[3]} {own}", code
        position = block.end()
    if not position and (
        start := re.search(r"^\s*(?:@\w|(?:async )?def |class |import |from \S+ import )", reply, re.M)
    ):
        yield reply[: start.start()], reply[start.start() :]


def _apply_hunks(copy: WorkingCopy, hunks: Sequence[ReplyHunk], every: Sequence[str]) -> None:
    """A block that the reply repeats is applied once, unless its text is there as often as it is repeated."""
    named: list[str] = []
    keyed = []
    for hunk in hunks:
        named = copy.paths(hunk.heading) or named
        keyed.append((tuple(named), hunk.readings, hunk.line))
    for (paths, readings, line), times in Counter(keyed).items():
        problems = []
        for old, new in readings:
            for path in dict.fromkeys([*paths, *every]):
                try:
                    _apply_hunk(copy, path, old, new, line, times)
                    break
                except EditFailed as error:
                    problems.append(error)
            else:
                continue
            break
        else:
            telling = [error for error in problems if "matches nowhere" not in str(error)] or problems
            raise telling[0] if telling else EditFailed("A block lacks its ======= or its >>>>>>> REPLACE.")


def _apply_hunk(copy: WorkingCopy, path: str, old: str, new: str, line: int | None, times: int) -> None:
    text = copy.text(path)
    lines = split_lines(text)
    if not old.strip():
        if line is None:
            return definitions.merge(copy, new, [path])
        at = (
            Location(path, "", line, line).moved(copy.read(path) or "", text).first - 1
            if line <= len(lines)
            else len(lines)
        )
        return copy.write(path, "\n".join([*lines[:at], *split_lines(new), *lines[at:], ""]))
    spans = find_lines(lines, old)
    if not spans and any(map(is_elision, split_lines(old))):
        spans, old, new = _expanded(lines, old, new)
    if len(spans) > 1 and len(spans) != times:
        if line is not None:
            spans = [min(spans, key=lambda span: abs(span.start + 1 - line))]
        else:
            spans = [
                s for s in spans if any(p.first <= s.stop and s.start < p.last for p in copy.places(path))
            ] or spans
        if len(spans) not in (1, times):
            raise EditFailed(
                f"The search text matches {len(spans)} places. Quote more of the lines around it."
            )
    if not spans:  # It may be a part of a line.
        shown = (range(place.first - 1, place.last) for place in copy.places(path))
        spans = [span for span in shown if old.strip() in "\n".join(lines[span.start : span.stop])]
        spans = spans if len(spans) == 1 else [range(len(lines))]
    for span in reversed(spans):
        before = "\n".join([*lines[span.start : span.stop], ""])
        lines[span.start : span.stop] = split_lines(restored(before, search_replace(before, old, new)))
    return copy.write(path, "\n".join([*lines, ""]))


def _expanded(lines: list[str], old: str, new: str) -> tuple[list[range], str, str]:
    """A search text with marks for the lines that it skips: where it is, and both texts without the marks."""
    parts = ["\n".join(run) for marks, run in groupby(split_lines(old), is_elision) if not marks]
    parts = [part for part in parts if part.strip()]
    # A mark at an end of both texts stands for what lies beyond the edit.
    sought, written = (text.strip("\n").split("\n") for text in (old, new))
    for edge in (0, -1):
        if written and is_elision(sought[edge]) and is_elision(written[edge]):
            del written[edge]
    starts = find_lines(lines, parts[0]) if parts else []
    if len(starts) != 1:
        raise EditFailed(f"The search text matches {f'{len(starts)} places' if starts else 'nowhere'}.")
    end = starts[0].stop
    for part in parts[1:]:
        if not (found := find_lines(lines[end:], part)):
            raise EditFailed("The search text matches nowhere.")
        end += found[0].stop
    if len(parts) > 1 and not any(map(is_elision, written)):
        raise EditFailed("The search text skips lines that the new text drops. Quote them, or keep them.")
    return [range(starts[0].start, end)], "\n".join(lines[starts[0].start : end]), "\n".join(written)
