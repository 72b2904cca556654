"""Turns a model's reply about one site, a hole or a function, into the new text of its file."""

import re
from collections.abc import Iterator
from contextlib import suppress
from textwrap import dedent, indent

from epic.repair.sites import Site
from epic.source import regions
from epic.source.edits import EditFailed, replace_lines, split_lines
from epic.source.fences import code_blocks
from epic.source.functions import is_text
from epic.source.languages import is_python
from epic.source.locations import Location
from epic.source.patching import definitions
from epic.source.patching.statements import in_reply
from epic.source.patching.usage import Snippet
from epic.source.patching.working_copy import WorkingCopy
from epic.source.replies import clean
from epic.source.syntax import indentation, parse, unix_newlines

INFILL = "[INFILL]"
_STRING = re.compile(r"""\s*[rRuU]?["']""")
_USAGE = ("print(", "assert ", ">>>", "if __name__")


class Reader:
    """Models answer with the lines, with their neighbours too, or with the function, whatever was asked."""

    def __init__(self, site: Site, text: str) -> None:
        self._site, self._text, self._lines = site, text, split_lines(text)
        self._python = is_python(site.path)
        self._name = site.name.split(".")[-1]

    def read(self, reply: str) -> tuple[str, str | None]:
        """Return the reply's code, and the file with it, or None if no reading of it is valid."""
        blocks = _blocks(unix_newlines(clean(reply)))
        if rewrites := [block for block in blocks if self._has_function(block)]:
            return rewrites[0], self._with_definitions(blocks[::-1])
        if not any(line.lstrip().startswith(_USAGE) for line in self._lines[self._hole]):
            blocks.sort(key=lambda block: block.lstrip().startswith(_USAGE))
        codes = list(self._headed(blocks)) if self._site.mode == "function" else blocks
        readings = [(code, text) for code in codes if (text := self.place(code)) is not None]
        # A reply may quote the faulty code beside its fix.
        readings.sort(key=lambda reading: reading[1] == self._text)
        return readings[0] if readings else (blocks[0] if blocks else "", None)

    def place(self, code: str) -> str | None:
        """Return the file with this code as the site's function or in its hole. None if that is invalid."""
        if self._has_function(code):
            return self._with_definitions([code])
        if self._site.mode == "function" or not code.strip():
            return None
        with suppress(EditFailed):
            return next(filter(self._is_valid, self._fillings(code)), None)
        return None

    @property
    def _hole(self) -> slice:
        return slice(self._site.first - 1, self._site.last)

    def _is_valid(self, text: str) -> bool:
        if INFILL in text and INFILL not in self._text:  # It would parse, as a list.
            return False
        return not self._python or parse(text) is not None

    def _has_function(self, code: str) -> bool:
        """Whether the code defines the site's function. A signature alone may be the filling of a hole."""
        if self._name not in code:
            return False
        own = [
            new for new in in_reply(self._site.path, code) if (new.kind, new.name) == ("function", self._name)
        ]
        return any(not self._python or len(list(regions.statements(new.code))) > 1 or new.node for new in own)

    def _with_definitions(self, blocks: list[str]) -> str | None:
        site = self._site
        copy = WorkingCopy(
            {site.path: self._text}.get, [Location(site.path, site.name, site.top, site.bottom)], {}
        )
        try:
            definitions.merge(copy, [Snippet("", block, [site.path]) for block in blocks])
        except EditFailed:
            return None
        return copy.text(site.path) if self._is_valid(copy.text(site.path)) else None

    def _headed(self, blocks: list[str]) -> Iterator[str]:
        """Yield each block that may be a Python function's body, under the function's signature."""
        old = "\n".join(self._lines[self._hole])
        header, margin = self._lines[self._hole][: head_of(old)[0]], indentation(old) + "    "
        for block in blocks:
            if self._python and re.search(r"^\s*return\b", block, re.M):
                yield "\n".join([*header, indent(dedent(block), margin)])

    def _fillings(self, code: str) -> Iterator[str]:
        """Yield the file with the code in the hole, at each indentation that it may have there."""
        site = self._site
        code = self._without_echo(code)
        if site.last >= site.first:
            yield replace_lines(self._text, site.first, site.last, code)
            return
        # Where lines are missing, only the reply can say which block they belong to.
        before, after = self._lines[: site.last], self._lines[site.last :]
        margins = [indentation(line) for line in (*before[-1:], *after[:1])]
        for new in ([code] if code[:1].isspace() else []) + [
            indent(dedent(code), margin) for margin in margins
        ]:
            yield "\n".join([*before, *split_lines(new), *after, ""])

    def _without_echo(self, code: str) -> str:
        """Drop the lines that only repeat those around the hole."""
        new = [line for line in split_lines(code) if line.strip()]
        hole = [line.strip() for line in self._lines[self._hole] if line.strip()]
        before = [line.strip() for line in self._lines[: self._site.first - 1] if line.strip()]
        after = [line.strip() for line in self._lines[self._site.last :] if line.strip()]
        said = [line.strip() for line in new]
        sizes = range(len(new) - 1, 0, -1)
        head = 0 if said[:1] == hole[:1] else next((n for n in sizes if said[:n] == before[-n:]), 0)
        tail = 0 if said[-1:] == hole[-1:] else next((n for n in sizes if said[-n:] == after[:n]), 0)
        return "\n".join(new[head : len(new) - tail]) if head or tail else code


def head_of(function: str) -> tuple[int, int]:
    """How many lines of a Python function are its header, and how many its header and docstring."""
    spans = list(regions.statements(function))[:2]
    header = spans[0][1] if spans else 0
    lines = split_lines(function)
    start = next((n for n in range(header, len(lines)) if lines[n].strip()[:1] not in ("", "#")), None)
    if start is None or not _STRING.match(lines[start]):
        return header, header
    for end in range(start + 1, len(lines) + 1):
        if tree := parse("\n".join(lines[start:end]).lstrip()):
            return header, end if is_text(tree.body[0]) else header
    return header, header


def _blocks(reply: str) -> list[str]:
    """Return the parts of a reply that may be the answer, likeliest first."""
    if reply.count("```") == 1 and reply.rstrip().endswith("```"):
        return [reply.rstrip().removesuffix("```").strip("\n")]
    if fenced := list(code_blocks(reply)):
        codes = (
            _after_diff(block.code) if block.info == "diff" else block.code for block in reversed(fenced)
        )
        return [code.strip("\n") for code in codes]
    whole = reply.strip("\n")
    if re.search(r"^\s*(?:async )?def ", whole, re.M):
        return [whole]
    return [whole, *reversed(re.findall(r"`+([^`\n]+)`+", reply)), *whole.split(":\n", 1)[1:]]


def _after_diff(diff: str) -> str:
    return "\n".join(line[1:] for line in split_lines(diff) if not line.startswith(("-", "+++", "@@")))
