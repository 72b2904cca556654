"""Tells a prompt's placeholders from its other braces, whichever tool the prompt was written for.

Inside EPiC, `{name}` is a placeholder and `{{text}}` stands for `{text}`. All else is sent as it is.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from epic.core.errors import InputError
from epic.core.notices import warn_once
from epic.runs.rendering import COLUMN

IsColumn = Callable[[str], bool]
_INNERMOST = re.compile(r"\{([^{}\n]*)\}")
_NAME = re.compile(r"[^\W\d][\w .\[\]-]*")
_MUSTACHE = re.compile(r"\{\{\{\s*([^{}\n]*?)\s*\}\}\}|\{\{\s*([^{}\n]*?)\s*\}\}")
_LOGIC = re.compile(r"\{%.*?%\}|\{\{\s*[#^/][^{}]*\}\}|\{\{\s*\w[\w.]*\s*[|(][^{}]*\}\}")
_FORMAT_TOKEN = re.compile(r"\{\{|\}\}|\{([^{}\n]*)\}|[{}]")
_DOUBLED_OR_SINGLE = re.compile(r"\{(\{[^{}]*\})\}|\{([^{}\n]*)\}")
_LATEX_COMMAND = re.compile(r"\\[A-Za-z]{2,}\*?(?:\[[^\]]*\]|\{(?:[^{}]|\{[^{}]*\})*\})*\Z")
_LATEX_REACH = 200


class _Piece(NamedTuple):
    text: str
    is_placeholder: bool = False


def names_in(text: str) -> list[str]:
    """Return what may be the name of a column, of all that a text has in braces."""
    return [name.strip() for name in _INNERMOST.findall(text) if _NAME.fullmatch(name.strip())]


def escaped(text: str) -> str:
    """Return the template that sends just this text."""
    return COLUMN.sub(r"{\g<0>}", text)


def as_templates(texts: Sequence[str], is_column: IsColumn, source: str) -> list[str]:
    """Return the texts of one prompt in EPiC's own notation.

    If only doubled braces name a column, the prompt is Jinja or Mustache, and single braces are text.
    Otherwise single braces are placeholders, and doubled ones are escapes. A name that is no column stays
    a placeholder, so that a misspelling is reported. `is_column` is false for the label's column.
    """
    doubled = [name for text in texts for name in _doubled_names(text) if is_column(name)]
    single = [list(_single_braces(text, is_column, source)) for text in texts]
    named = [one.text for pieces in single for one in pieces if one.is_placeholder and is_column(one.text)]
    # Mustache's {{{name}}} is also a placeholder between two escapes, so it counts for neither.
    has_single = len(named) > sum(
        is_column(triple) for text in texts for triple, _ in _MUSTACHE.findall(text)
    )
    if not has_single and (logic := _LOGIC.search("\n".join(texts))) and (doubled or "%" in logic[0]):
        raise InputError(
            f"{source} has {logic[0]}, but EPiC only fills in columns, and runs no loop, condition or "
            "filter. Put the finished text in a column of the data."
        )
    if doubled and not has_single:
        return [_template(list(_mustache(text, is_column)), source) for text in texts]
    if doubled:
        warn_once(
            f"{source} has placeholders in single braces, so {{{{{doubled[0]}}}}} is sent as the text "
            f"{{{doubled[0]}}}. To fill in that column, write it in single braces too."
        )
    return [_template(pieces, source) for pieces in single]


def with_placeholders(text: str, names: Sequence[str], source: str) -> str:
    """Return the template for a text in which only these names, in single braces, are placeholders."""
    pattern = "|".join(map(re.escape, names)) or "(?!)"
    parts = re.split(rf"\{{({pattern})\}}", text)
    return _template([_Piece(part, number % 2 == 1) for number, part in enumerate(parts)], source)


def _doubled_names(text: str) -> list[str]:
    return [triple or double for triple, double in _MUSTACHE.findall(text)]


def _mustache(text: str, is_column: IsColumn) -> Iterator[_Piece]:
    end = 0
    for match in _MUSTACHE.finditer(text):
        name = match[1] or match[2] or ""
        if _NAME.fullmatch(name) or is_column(name):
            yield from (_Piece(text[end : match.start()]), _Piece(name, True))
            end = match.end()
    yield _Piece(text[end:])


def _single_braces(text: str, is_column: IsColumn, source: str) -> Iterator[_Piece]:
    """Where `str.format` would accept the text, every doubled brace is an escape, even in nested JSON."""

    def is_placeholder(name: str, start: int) -> bool:
        before = text[max(0, start - _LATEX_REACH) : start]
        if _LATEX_COMMAND.search(before):  # \frac{a}{b} is LaTeX, even beside columns named A and B.
            return len(name) > 1 and is_column(name)
        formatted = re.fullmatch(r"(\w+)(?:![rsa]|:[<>^\d.,]+[a-z%]?)", name)
        if formatted and is_column(formatted[1]):
            raise InputError(
                f"{source} has {{{name}}}, but EPiC does not format values. Write {{{formatted[1]}}}, and "
                "format the column in the data."
            )
        if name != name.strip():
            return False
        return is_column(name) or bool(_NAME.fullmatch(name) and not before.endswith(("^", "_")))

    is_format = all(
        token[0] in ("{{", "}}") or (token[1] and is_placeholder(token[1], token.start()))
        for token in _FORMAT_TOKEN.finditer(text)
    )
    end = 0
    for token in (_FORMAT_TOKEN if is_format else _DOUBLED_OR_SINGLE).finditer(text):
        yield _Piece(text[end : token.start()])
        end, inside = token.end(), token[0][1:-1]
        if token[0].startswith(("{{", "}}")):
            yield _Piece(token[0][0] if is_format else token[1])
        elif inside and is_placeholder(inside, token.start()):
            yield _Piece(inside, True)
        else:
            yield _Piece(token[0])
    yield _Piece(text[end:])


def _template(pieces: Sequence[_Piece], source: str) -> str:
    template, text = "", ""
    for piece in pieces:
        if piece.is_placeholder:
            template, text = f"{template}{escaped(text)}{{{piece.text}}}", ""
        else:
            text += piece.text
    template += escaped(text)
    kept = [name for name in COLUMN.findall(template) if not name.startswith("{")]
    for piece in pieces:
        if piece.is_placeholder and kept[:1] != [piece.text]:
            raise InputError(
                f"{source}: {{{piece.text}}} cannot be a placeholder as it stands. A column's name may hold "
                "no quote, comma or colon, and a space must part it from literal braces on both sides."
            )
        kept = kept[piece.is_placeholder :]
    return template
