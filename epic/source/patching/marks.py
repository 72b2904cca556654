"""Tells a mark that stands for omitted code, such as `# ... rest unchanged ...`, from a real comment."""

import re

DOTS = r"(?:\.\s?\.\s?\.+|\u2026)"

_KEEPS = (
    r"un(?:changed|modified|touched|altered)|rest|remaining|remainder|omitted|elided|snip|truncated|brevity"
    r"|existing|previous|original|other|same|more|not shown|as (?:before|above|is|it is|they are)"
    r"|no changes?|and so on|etc"
)
_CODE = (
    r"code|logic|lines|functions?|methods?|class(?:es)?|body|file|impl\w*|entries|imports|definitions?"
    r"|attributes|cases|checks|branches|docstring|content|parts?"
)
_FILLER = (
    r"the|of|this|your|all|and|for|is|are|goes|go|here|stays?|remains?|keep|kept|left|below|above|follows"
)
_SAYS_KEPT = re.compile(rf"\b(?:{_KEEPS})\b", re.I)
_NAMES_CODE = re.compile(rf"\b(?:{_CODE})\b", re.I)
_STOCK_PHRASE = re.compile(rf"(?:\W*\b(?:{_KEEPS}|{_CODE}|{_FILLER})\b)+\W*", re.I)
_COMMENT = re.compile(r"(?:(?:pass|\.\.\.)\s*)?(?:#|//|/\*|<!--|-- |\"{3}(?=.*\"{3})|\{/\*)(.*)")
_BARE = re.compile(rf"{DOTS},?|\[{DOTS}\]|\({DOTS}\)|<{DOTS}>")
_BRACKETED = re.compile(rf"{DOTS}[\w ,()]*{DOTS}|(?:{DOTS} *)?[\[(<][\w .,]*[\])>]|{DOTS}[\w ]+")
_LONGEST_PHRASE = 14


def is_mark(line: str) -> bool:
    """Whether the line can only stand for omitted code: it has nothing but dots, or a stock phrase."""
    words = comment_text(line)
    if words is None:
        words = line.strip()
        if _BARE.fullmatch(words):
            return True
        if not _BRACKETED.fullmatch(words) or " " not in words or "," in words:
            return False
    elif _BARE.fullmatch(words):
        return True
    if not _SAYS_KEPT.search(words) or len(words.split()) > _LONGEST_PHRASE:
        return False
    between_dots = re.fullmatch(rf"{DOTS}.*(?:{DOTS}|[)\]])", words)
    if between_dots:
        return True
    # Alone, a word such as "other" or "original" is as likely to head the lines below it.
    is_heading = len(words.split()) == 1 and not re.search(rf"{DOTS}|^\W*(?:un|omit|snip)", words, re.I)
    return bool(_STOCK_PHRASE.fullmatch(words)) and not is_heading


def hints_at_omission(comment: str) -> bool:
    """Whether a comment's text has dots at either end, or a word such as "remaining" or "unchanged"."""
    return bool(re.search(rf"^{DOTS}|{DOTS}$", comment.strip()) or _SAYS_KEPT.search(comment))


def speaks_of_code(comment: str) -> bool:
    """Whether a comment's text has a word such as "logic" or "methods"."""
    return bool(_NAMES_CODE.search(comment))


def comment_text(line: str) -> str | None:
    """Return the words of a line that is only a comment, in any common language, or else None."""
    comment = _COMMENT.fullmatch(line.strip())
    return comment[1].strip(" \t*/\"'->}") if comment else None
