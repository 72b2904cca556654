"""Puts back the code for which an edit has only a mark such as `# ... rest unchanged ...`."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from epic.source.diffs import changes
from epic.source.edits import EditFailed, split_lines
from epic.source.syntax import indentation, mask

_DOTS = r"(?:\.\s?\.\s?\.+|\u2026)"
_WORDS = (
    r"\b(?:un(?:changed|modified|touched)|rest of|the rest|remaining|remainder|omitted|elided|snip|not shown"
    r"|(?:stays?|remains?) (?:the same|as)|same as|as (?:before|above|is)|no changes?|brevity|and so on"
    r"|(?:existing|previous|original|other|same|more) "
    r"(?:\w+ )?(?:code|logic|lines|methods|entries|impl\w*))\b"
)
_COMMENT = re.compile(r"(?:(?:pass|\.\.\.)\s*)?(?:#|//|/\*|<!--|-- |\"{3}(?=.*\"{3})|\{/\*)(.*)")
_BARE = re.compile(rf"[\[(<{{\"']*\s*{_DOTS}(?:[\w ]*{_DOTS})?\s*[\])>}}\"']*[,;]?")
_BRACKETED = re.compile(rf"(?:{_DOTS}|[\[(<])[\w .,()]*(?:{_DOTS}|[\])>])?")
_AFTER_CODE = re.compile(r"\S\s+(?:#|//|/\*)(.*)")
_IN_CODE = re.compile(rf"[(,{{\[=:]\s*{_DOTS}\s*(?:[,)}}\]]|$)")
_SUBSCRIPT = re.compile(r"\w\[.*\]")
_HEAD = re.compile(r"\s*(?:return\b|([\w.\[\]]+)\s*[-+*/|&]?=(?!=))")
_MOST_WORDS, _ALIKE = 10, 0.6


class CodeLeftOut(EditFailed):
    """It is in doubt which code a mark stands for."""

    def __init__(self, mark: str) -> None:
        super().__init__(
            f"It leaves code out at `{mark.strip()}`. Write every line, "
            "or use SEARCH and REPLACE on the lines that change."
        )


def is_elision(line: str) -> bool:
    """Whether the line says that it stands for other code."""
    line = line.strip()
    if comment := _COMMENT.fullmatch(line):
        return _says_so(comment[1])
    return bool(
        _BARE.fullmatch(line) or (_BRACKETED.fullmatch(line) and " " in line and re.search(_WORDS, line))
    )


def restored(old: str, new: str, *, rewritten: bool = False) -> str:
    """`new`, with what each of its marks stands for. Raises CodeLeftOut where that is in doubt.

    In code that was `rewritten` whole, a deleted line is not spelled out, so any comment may be a mark.
    """
    before, after = split_lines(old), split_lines(new)
    old_at, new_at = ([n for n, line in enumerate(lines) if line.strip()] for lines in (before, after))
    old_code, new_code = [before[n].rstrip() for n in old_at], [after[n].rstrip() for n in new_at]
    found = [
        (removed, added, [n for n in added if is_elision(new_code[n])])
        for removed, added in changes(old_code, new_code)
    ]
    dropped = {
        old_code[n]
        for removed, added, marks in found
        if not marks and len(removed) > len(added)
        for n in removed
    }
    for removed, added, marks in reversed(found):
        gone, come = old_code[removed.start : removed.stop], new_code[added.start : added.stop]
        _require_written(gone, come, rewritten=rewritten and not marks)
        if marks and not gone:
            for mark in reversed(marks):
                is_body = new_code[mark - 1].endswith(":") and not _is_remark(new_code[mark])
                if re.search(_DOTS, new_code[mark]) and not is_body:
                    del after[new_at[mark]]
        elif marks:
            first, last = marks[0], marks[-1]
            # A line beside the mark may have been matched with the wrong one of two that are alike.
            if last - first >= len(marks) or dropped & {
                *new_code[first - 1 : first],
                *new_code[last + 1 : last + 2],
            }:
                raise CodeLeftOut(new_code[first])
            head = _replaced(gone, new_code[added.start : first], new_code[first])
            tail = _replaced(gone[head:][::-1], new_code[last + 1 : added.stop][::-1], new_code[last])
            kept = old_at[removed.start + head : removed.stop - tail]
            after[new_at[first] : new_at[last] + 1] = before[kept[0] : kept[-1] + 1] if kept else []
    return new if after == split_lines(new) else "\n".join([*after, ""])


def _says_so(comment: str) -> bool:
    words = comment.strip(" \t*/\"'->}()[]<")
    dotted = re.search(rf"^{_DOTS}|{_DOTS}$", words)
    return bool(dotted or (len(words.split()) <= _MOST_WORDS and re.search(_WORDS, words, re.I)))


def _is_remark(line: str) -> bool:
    return bool(_COMMENT.fullmatch(line.strip()))


def _require_written(gone: Sequence[str], come: Sequence[str], *, rewritten: bool) -> None:
    """Refuse the marks that cannot be filled: those within a line, and comments that only may be marks."""
    lost = [line for line in gone if not _is_remark(line)]
    written = [line for line in come if not _is_remark(line) and line.strip() != "pass"]
    shrinks = len(lost) > len(written)
    for line in written if lost else ():
        comment = _AFTER_CODE.search(line)
        dots = _IN_CODE.search(_SUBSCRIPT.sub("", mask(line)).rstrip()) and not any(
            "..." in old for old in gone
        )
        if not is_elision(line) and (dots or (shrinks and comment and _says_so(comment[1]))):
            raise CodeLeftOut(line)
    if rewritten and shrinks and come and come[-1] not in written:
        raise CodeLeftOut(come[-1])


def _replaced(gone: Sequence[str], written: Sequence[str], mark: str) -> int:
    """How many of the old lines, from the first, the lines written beside a mark take the place of."""
    count = 0
    for line in written:
        if count < len(gone) and _is_version_of(line, gone[count]):
            count += 1
        elif any(SequenceMatcher(None, line.strip(), old.strip()).ratio() > _ALIKE for old in gone[count:]):
            raise CodeLeftOut(mark)
    return count


def _is_version_of(new: str, old: str) -> bool:
    """Both return, or both set one variable. A line that builds on the variable may be an addition."""
    ours, theirs = _HEAD.match(new), _HEAD.match(old)
    if not ours or not theirs or ours[0] != theirs[0] or indentation(new) != indentation(old):
        return False
    return not ours[1] or (ours[0].split()[-1] == "=" and ours[1] not in new[ours.end() :])
