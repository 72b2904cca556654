"""Reads the marks with which a prompt's owner fixes a passage, or frees it to be cut."""

import re
from dataclasses import replace

from epic.core.errors import InputError
from epic.core.prompt import Prompt

_KINDS = ("keep", "optional")
_MARK = re.compile(r"<(/?)epic:([^<>\n]*)>", re.IGNORECASE)
_ALONE_ON_A_LINE = re.compile(r"^[ \t]*(</?epic:[^<>\n]*>)[ \t]*\n", re.IGNORECASE | re.MULTILINE)
_ON_THE_LAST_LINE = re.compile(r"\n[ \t]*(</epic:[^<>\n]*>)[ \t]*\Z", re.IGNORECASE)


class Marks:
    """Takes the marks out of a prompt's texts, and collects the passages that they enclosed."""

    def __init__(self, source: str) -> None:
        """`source` names the prompt in messages."""
        self._source = source
        self._passages: dict[str, list[str]] = {kind: [] for kind in _KINDS}

    def removed_from(self, text: str) -> str:
        """Return the text as it is sent. A mark on a line of its own takes the line with it."""
        text = _ON_THE_LAST_LINE.sub(r"\1", _ALONE_ON_A_LINE.sub(r"\1", text))
        opened: re.Match[str] | None = None
        for mark in _MARK.finditer(text):
            closes, kind = bool(mark[1]), mark[2].strip().lower()
            if kind not in _KINDS:
                raise InputError(f"{self._source}: {mark[0]} is no mark. Use <epic:keep> or <epic:optional>.")
            if opened is None and closes:
                raise InputError(f"{self._source}: {mark[0]} closes nothing. Put <epic:{kind}> before it.")
            if opened is None:
                opened = mark
                continue
            if not closes or kind != opened[2].strip().lower():
                break
            # Each paragraph becomes a section of its own, so a passage may not span two.
            paragraphs = re.split(r"\n\n(?=\S)", text[opened.end() : mark.start()])
            self._passages[kind] += filter(None, map(str.strip, paragraphs))
            opened = None
        if opened is not None:
            raise InputError(
                f"{self._source}: {opened[0]} is not closed. Put </{opened[0][1:]} after its passage, and "
                "before any other mark."
            )
        return _MARK.sub("", text)

    def added_to(self, prompt: Prompt) -> Prompt:
        """Return the prompt with the passages that were collected."""
        fixed = dict.fromkeys([*prompt.fixed, *self._passages["keep"]])
        optional = dict.fromkeys([*prompt.optional, *self._passages["optional"]])
        return replace(prompt, fixed=tuple(fixed), optional=tuple(optional))
