"""Give a model's code the indentation of the place where it goes."""

import re
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise

from epic.source.syntax import STRING, indentation, mask

_LITERAL = re.compile(rf"(?P<opens_block>:[ \t]*\n\s*[rRuU]?)?(?:{STRING})|#.*|//.*")


def fit(code: Sequence[str], margin: str, file: Sequence[str]) -> list[str]:
    """Move `code` so that it starts at `margin`."""
    data = string_lines(code)
    written = [line for index, line in enumerate(code) if line.strip() and index not in data]
    if not written:
        return list(code)
    margins = {indentation(written[0]): margin}
    if _lost_first_margin(written, margin):
        margins[margin.expandtabs(4) if written[1].startswith(" ") else margin] = margin
    return move(code, margins, file)


def move(code: Sequence[str], margins: Mapping[str, str], file: Sequence[str]) -> list[str]:
    """Swap each margin for its entry in `margins`. Others keep their distance from the nearest entry."""
    ours, theirs = _step(file), _step(code)
    if ours and theirs and ours[0] == theirs[0] and all(old == new for old, new in margins.items()):
        return list(code)
    ours = ours or theirs or "    "
    size = min(len(theirs), 4) if theirs.startswith(" ") else 4

    def width(margin: str) -> int:
        return len(margin.expandtabs(size if ours == "\t" else len(ours)))

    def moved(margin: str) -> str:
        if margin in margins:
            return margins[margin]
        nearest = min(
            margins, key=lambda known: (width(known) > width(margin), abs(width(known) - width(margin)))
        )
        columns = max(0, width(margins[nearest]) + width(margin) - width(nearest))
        return "\t" * (columns // size) + " " * (columns % size) if ours == "\t" else " " * columns

    data = string_lines(code)
    return [
        line if index in data or not line.strip() else moved(indentation(line)) + line.lstrip(" \t")
        for index, line in enumerate(code)
    ]


def _lost_first_margin(written: Sequence[str], margin: str) -> bool:
    """Whether the first line alone was stripped, as happens at the start of a reply."""
    first, *rest = written
    if indentation(first) or not margin or not rest or not all(map(indentation, rest)):
        return False
    # The lines that continue a signature may stand anywhere, so the body's first line is the evidence.
    masked = mask("\n".join(written)).split("\n")
    if re.match(r"(?:async )?def ", first):
        depths = accumulate(line.count("(") - line.count(")") for line in masked)
        end = next((index for index, depth in enumerate(depths) if depth <= 0), 0)
        first, rest = written[end], rest[end:] or rest
    opens = mask(first).rstrip().endswith((":", "{", "(", "["))
    return not opens or len(indentation(rest[0]).expandtabs(4)) > len(margin.expandtabs(4))


def _step(lines: Sequence[str]) -> str:
    """The usual step of indentation: a tab, some spaces, or "" if no line is indented."""
    margins = [indentation(line) for line in lines if line.strip() and not line.lstrip().startswith("*")]
    starts = [margin[0] for margin in margins if margin]
    if not starts:
        return ""
    if starts.count("\t") > starts.count(" "):
        return "\t"
    steps = [len(b) - len(a) for a, b in pairwise(margins) if len(b) > len(a)]
    return " " * max(sorted(set(steps)), key=steps.count, default=4)


def string_lines(code: Sequence[str], *, docstrings: bool = False) -> set[int]:
    """Return the indices of the lines that begin inside a string, whose indentation is therefore data.

    A docstring's lines are included only if `docstrings` is true.
    """
    text = "\n".join(code)
    inside: set[int] = set()
    line = counted = 0
    for match in _LITERAL.finditer(text):
        if "\n" in match[0] and (docstrings or not match["opens_block"]):
            start = max(match.start(), match.end("opens_block"))
            line, counted = line + text.count("\n", counted, start), start
            inside.update(range(line + 1, line + 1 + text.count("\n", start, match.end())))
    return inside
