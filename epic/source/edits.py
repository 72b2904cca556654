"""Apply a model's edit to a text with LF endings."""

import re
from collections.abc import Callable, Sequence

from epic.core.errors import EpicError
from epic.source import margins
from epic.source.diffs import kept_lines
from epic.source.syntax import indentation, unix_newlines


class EditFailed(EpicError):
    """An edit has no single place to go, so there is no new program."""


class NoMatch(EditFailed):
    """A search text is not in the file. `absent` is a line of it that the file lacks, if one is known."""

    def __init__(self, absent: str = "") -> None:
        detail = f" The file has no line `{absent}`." if absent else ""
        super().__init__(f"The search text matches nowhere.{detail}")


def split_lines(text: str) -> list[str]:
    """Unlike `splitlines`, this does not break at form feeds or Unicode's separators."""
    return text.removesuffix("\n").split("\n") if text else []


def replace_lines(text: str, first: int, last: int, new: str) -> str:
    """Put `new`, indented to fit, in place of lines `first` to `last`. With `last = first - 1`, insert it."""
    lines = split_lines(text)
    if not 0 <= first - 1 <= last <= len(lines):
        raise EditFailed(f"Lines {first} to {last} are not within the file's {len(lines)} lines.")
    old = lines[first - 1 : last]
    margin = next((indentation(line) for line in lines[first - 1 :] if line.strip()), "")
    code = margins.fit(_trimmed(new), margin, lines)
    if code:
        start, stop = _written(old)
        code = [*old[:start], *code, *old[stop:]]
    code = _merged(old, old, code, code)
    return _joined([*lines[: first - 1], *code, *lines[last:]], text)


def search_replace(text: str, search: str, new: str) -> str:
    """Replace the one place that matches: whole lines exactly, else but for spacing, else part of a line."""
    lines, wanted, code = split_lines(text), _trimmed(search), _trimmed(new)
    if not wanted:
        raise EditFailed("The search text is empty.")
    places = _find(lines, wanted, str.rstrip) or _find(lines, wanted, str.strip)
    if not places:
        return _replace_fragment(text, "\n".join(wanted).strip(), "\n".join(code).strip())
    _require_one(len(places))
    [place] = places
    sought = [line for line in wanted if line.strip()]
    pairs = [(indentation(line), indentation(lines[at])) for line, at in zip(sought, place, strict=True)]
    moved = margins.move(code, dict(reversed(pairs)), lines)
    moved = _merged(lines[place[0] : place[-1] + 1], wanted, code, moved)
    return _joined([*lines[: place[0]], *moved, *lines[place[-1] + 1 :]], text)


def find_lines(lines: Sequence[str], search: str) -> list[range]:
    """The indices of each run of whole lines that matches: exactly, or else but for spacing."""
    wanted = _trimmed(search)
    places = (_find(lines, wanted, str.rstrip) or _find(lines, wanted, str.strip)) if wanted else []
    return [range(place[0], place[-1] + 1) for place in places]


def _find(lines: Sequence[str], wanted: Sequence[str], key: Callable[[str], str]) -> list[list[int]]:
    """For each match, the indices of its lines. Blank lines do not count."""
    indices = [index for index, line in enumerate(lines) if line.strip()]
    keys = [key(lines[index]) for index in indices]
    sought = [key(line) for line in wanted if line.strip()]
    size = len(sought)
    return [
        indices[i : i + size] for i, k in enumerate(keys) if k == sought[0] and keys[i : i + size] == sought
    ]


def _replace_fragment(text: str, search: str, new: str) -> str:
    # `x = 1` is not in `max = 10`.
    before, after = (r"\b" if re.match(r"\w", edge) else "" for edge in (search[0], search[-1]))
    body = r"\s*\n\s*".join(re.escape(line.strip()) for line in search.split("\n") if line.strip())
    spans = [match.span(1) for match in re.finditer(f"(?=({before}{body}{after}))", text)]
    _require_one(len(spans))
    [(start, end)] = spans
    margin = indentation(text[text.rfind("\n", 0, start) + 1 :])
    code = margins.fit(split_lines(new), margin, split_lines(text))
    return text[:start] + "\n".join(code).lstrip(" \t") + text[end:]


def _require_one(places: int) -> None:
    if not places:
        raise NoMatch
    if places > 1:
        raise EditFailed(f"The search text matches {places} places.")


def _merged(old: list[str], search: list[str], code: list[str], moved: list[str]) -> list[str]:
    """`moved`, except that what `code` only repeats of `search` stays as the file has it in `old`."""
    repeats = kept_lines([line.rstrip() for line in search], [line.rstrip() for line in code])
    origins = kept_lines([line.strip() for line in old], [line.strip() for line in search])
    omitted = {index for index, line in enumerate(old) if not line.strip()} - set(origins.values())
    merged = []
    for index, line in enumerate(moved):
        if index not in repeats:
            merged.append(line)
        elif (start := origins.get(repeats[index])) is not None:
            stop = start + 1
            while start - 1 in omitted:
                start -= 1
            while stop in omitted:
                stop += 1
            omitted -= set(range(start, stop))
            merged += old[start:stop]
        elif line.strip():
            merged.append(line)
    return merged


def _written(lines: Sequence[str]) -> tuple[int, int]:
    """The slice left without the blank lines at each end."""
    indices = [index for index, line in enumerate(lines) if line.strip()]
    return (indices[0], indices[-1] + 1) if indices else (0, len(lines))


def _trimmed(code: str) -> list[str]:
    lines = split_lines(unix_newlines(code)) if code.strip() else []
    return lines[slice(*_written(lines))]


def _joined(lines: Sequence[str], original: str) -> str:
    return "\n".join(lines) + ("\n" if lines and original.endswith("\n") else "")
