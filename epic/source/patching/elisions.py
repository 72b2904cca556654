"""Puts back the code that an edit replaces with a mark, or refuses the edit where that code is in doubt.

Code is put back only if the lines on both sides of the mark are found in the old text. A new line beside a
mark may be an addition or a replacement, and guessing wrongly would run the old line as well as its fix.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from epic.source.diffs import Change, changes
from epic.source.edits import EditFailed, split_lines
from epic.source.margins import string_lines
from epic.source.patching.marks import DOTS, comment_text, hints_at_omission, is_mark, speaks_of_code
from epic.source.syntax import CLAUSE, indentation, mask

_AFTER_CODE = re.compile(r"\S\s+(?:#|//|/\*)(.*)")
_IN_CODE = re.compile(rf"[(,{{\[=:]\s*{DOTS}\s*(?:[,)}}\]]|$)")
_SUBSCRIPT = re.compile(r"\w\[.*\]")
_STUB = re.compile(r"\s*(?:async )?(?:def|class) .*|\s*\).*:.*")
_HEAD = re.compile(r"\s*(?:return\b|([\w.\[\]]+)\s*=(?!=))")
_DOCSTRING_START = re.compile(r"""\s*[rRuU]?(?:"{3}|'{3})""")
_LARGE_LOSS = 3


class CodeLeftOut(EditFailed):
    """It is in doubt whether a line stands for other code, or for which."""

    def __init__(self, mark: str) -> None:
        super().__init__(
            f"It may leave code out at `{mark.strip()}`. Use SEARCH and REPLACE on only the lines that "
            "change, and write no comment or dots in place of code."
        )


@dataclass(frozen=True, slots=True)
class _Line:
    index: int
    text: str
    in_string: bool

    @property
    def is_code(self) -> bool:
        return not self.in_string and comment_text(self.text) is None and self.text.strip() != "pass"


def restored(old: str, new: str, *, rewritten: bool = False) -> str:
    """Replace each mark in edited code by the lines that it stands for.

    Args:
        old: The code before the edit.
        new: The code after it, as the model wrote it.
        rewritten: Whether `new` is a whole definition written afresh. An explicit edit names the lines that
            it deletes. A rewrite does not, so any comment in place of code is in doubt.

    Returns:
        `new`, unchanged if it has no marks.

    Raises:
        CodeLeftOut: A line may stand for code, and it is not certain for which.
    """
    before, after = split_lines(old), split_lines(new)
    olds, news = _written_lines(before), _written_lines(after)
    found = changes([line.text for line in olds], [line.text for line in news])
    kept_from = [0, *(added.stop for _, added in found)]
    kept_until = [*(added.start for _, added in found), len(news)]
    loses_its_end = False
    _refuse_misplaced_marks(olds, news, found, rewritten=rewritten)
    for number, (removed, added) in reversed(list(enumerate(found))):
        gone, come = olds[removed.start : removed.stop], news[added.start : added.stop]
        marks = [news[n] for n in added if _stands_for_code(news, n, gone, rewritten=rewritten)]
        if not marks:
            _refuse_possible_marks(gone, come, rewritten=rewritten)
            loses_its_end |= rewritten and removed.stop == len(olds) and _loss(gone, come) > 0
            continue
        first, last = come.index(marks[0]), come.index(marks[-1])
        above = news[kept_from[number] : added.start]
        below = news[added.stop : kept_until[number + 1]]
        anchored_above = number == 0 or _occurrences(above, olds) == 1
        anchored_below = number == len(found) - 1 or _occurrences(below, olds) == 1
        if loses_its_end or (gone and not (anchored_above and anchored_below)):
            raise CodeLeftOut(marks[0].text)
        _refuse_possible_marks(gone, [line for line in come if line not in marks], rewritten=False, loss=0)
        if not gone:
            for mark in reversed(marks):
                del after[mark.index]
            continue
        if last - first >= len(marks):
            raise CodeLeftOut(marks[0].text)
        gone = _not_replaced(gone, come[:first], marks[0])
        gone = _not_replaced(gone[::-1], come[:last:-1], marks[-1])[::-1]
        if gone and _continues_statement(gone[0], marks[0]):
            raise CodeLeftOut(marks[0].text)
        after[marks[0].index : marks[-1].index + 1] = (
            before[gone[0].index : gone[-1].index + 1] if gone else []
        )
    return new if after == split_lines(new) else "\n".join([*after, ""])


def _written_lines(lines: Sequence[str]) -> list[_Line]:
    strings = string_lines(lines, docstrings=True)
    strings |= {n for n, line in enumerate(lines) if _DOCSTRING_START.match(line)}
    return [_Line(n, line.rstrip(), n in strings) for n, line in enumerate(lines) if line.strip()]


def _refuse_misplaced_marks(
    olds: Sequence[_Line], news: Sequence[_Line], found: Sequence[Change], *, rewritten: bool
) -> None:
    """Refuse a mark where no code is missing, if code is missing where no mark is.

    That happens when the line after a mark, such as `try:`, is matched with an earlier line like it.
    """
    idle: list[_Line] = []
    loses_code = False
    for removed, added in found:
        gone, come = olds[removed.start : removed.stop], news[added.start : added.stop]
        marks = [line for line in come if not line.in_string and is_mark(line.text)]
        # In a rewrite, lines that seem to be replaced may be the ones that the mark stands for.
        loses_code |= not marks and _loss(gone, [] if rewritten else come) > 0
        if not any(line.is_code for line in gone):
            idle += [mark for mark in marks if rewritten or mark.text.strip() != "..."]
    if idle and loses_code:
        raise CodeLeftOut(idle[0].text)


def _stands_for_code(lines: Sequence[_Line], at: int, gone: Sequence[_Line], *, rewritten: bool) -> bool:
    """Whether a new line is a mark. Bare dots are also Python, and are common in docstrings."""
    line = lines[at]
    if line.text.strip() == "pass" and at > 0:  # It only lets a body that is a mark parse.
        above = lines[at - 1]
        return bool(gone) and is_mark(above.text) and indentation(above.text) == indentation(line.text)
    if not is_mark(line.text):
        return False
    dots_only = line.text.strip() in ("...", "...,")
    if line.in_string:
        return bool(gone) and not dots_only
    if not dots_only:
        return True
    previous = next((above for above in reversed(lines[:at]) if comment_text(above.text) is None), line)
    is_body = mask(previous.text).rstrip().endswith(":") or previous.in_string
    if not any(old.is_code for old in gone):
        if not is_body and previous.text.endswith((",", "[", "(", "{")):
            raise CodeLeftOut(line.text)
        return not is_body
    if not rewritten and _STUB.fullmatch(previous.text):
        raise CodeLeftOut(line.text)
    return True


def _continues_statement(first: _Line, mark: _Line) -> bool:
    """Whether the code for a mark would start inside the statement above, which may be cut short."""
    is_deeper = len(indentation(first.text)) > len(indentation(mark.text))
    return first.is_code and (is_deeper or bool(CLAUSE.match(first.text)))


def _loss(gone: Sequence[_Line], come: Sequence[_Line]) -> int:
    """How many more lines of code a change removes than it adds."""
    return sum(line.is_code for line in gone) - sum(line.is_code for line in come)


def _refuse_possible_marks(
    gone: Sequence[_Line], come: Sequence[_Line], *, rewritten: bool, loss: int | None = None
) -> None:
    """Refuse dots within a line, and a comment that may stand for the code that its change removes."""
    loss = _loss(gone, come) if loss is None else loss
    old_text = "\n".join(line.text for line in gone)
    for line in come:
        if line.in_string or not any(old.is_code for old in gone):
            continue
        code = _SUBSCRIPT.sub("", mask(line.text)).rstrip()
        is_stub = not rewritten and code.endswith(": ...") and _STUB.fullmatch(code)
        if line.is_code and _IN_CODE.search(code) and "..." not in old_text and not is_stub:
            raise CodeLeftOut(line.text)
        trailing = _AFTER_CODE.search(line.text)
        comment = comment_text(line.text) or (trailing[1] if trailing else "")
        is_likely = rewritten or loss >= _LARGE_LOSS or speaks_of_code(comment) or is_mark(f"#{comment}")
        if loss > 0 and is_likely and hints_at_omission(comment) and comment.strip() not in old_text:
            raise CodeLeftOut(line.text)
    if rewritten and loss > 0 and come and not come[-1].is_code and not come[-1].in_string:
        raise CodeLeftOut(come[-1].text)


def _occurrences(run: Sequence[_Line], lines: Sequence[_Line]) -> int:
    wanted, texts = [line.text for line in run], [line.text for line in lines]
    return sum(texts[start : start + len(wanted)] == wanted for start in range(len(texts)))


def _not_replaced(gone: list[_Line], written: Sequence[_Line], mark: _Line) -> list[_Line]:
    """Return `gone` without its first lines, which the lines written beside a mark must replace."""
    for line in written:
        if comment_text(line.text) is not None:
            continue
        if not gone or not _is_version_of(line.text, gone[0].text):
            raise CodeLeftOut(mark.text)
        gone = gone[1:]
    return gone


def _is_version_of(new: str, old: str) -> bool:
    """Whether both lines return, or both set one variable. A line that reads it may be an addition."""
    ours, theirs = _HEAD.match(new), _HEAD.match(old)
    if not ours or not theirs or ours[0] != theirs[0] or indentation(new) != indentation(old):
        return False
    return not ours[1] or ours[1] not in new[ours.end() :]
