"""Turns a model's reply into the new text of a file."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from textwrap import dedent, indent

from epic.repair.sites import Site
from epic.repair.support import needed
from epic.source import regions
from epic.source.edits import EditFailed, replace_lines, split_lines
from epic.source.functions import is_text
from epic.source.languages import is_python
from epic.source.replies import clean
from epic.source.syntax import indentation, parse, unix_newlines

INFILL = "[INFILL]"
_FENCED = re.compile(r"^[ \t]*(`{3,})[ \t]*([\w+#-]*)[ \t]*\n(.*?)(?:^[ \t]*\1`*[ \t]*$|\Z)", re.M | re.S)
_STRING = re.compile(r"""\s*[rRuU]?["']""")
_USAGE = ("print(", "assert ", ">>>", "if __name__")


class Reader:
    """Models answer with the lines, with their neighbours too, or with the function, whatever was asked."""

    def __init__(self, site: Site, text: str) -> None:
        self._site, self._text, self._lines = site, text, split_lines(text)
        self._python = is_python(site.path)
        self._name = site.name.split(".")[-1]
        self._function = "\n".join(self._lines[site.top - 1 : site.bottom])

    def read(self, reply: str) -> tuple[str, str | None]:
        """The reply's code, and the file with it, or None if no reading of it parses."""
        reply = unix_newlines(clean(reply))
        blocks = _blocks(reply)
        written = blocks[::-1]
        if not any(line.lstrip().startswith(_USAGE) for line in self._lines[self._hole]):
            blocks.sort(key=lambda block: block.lstrip().startswith(_USAGE))
        blocks.sort(key=lambda block: self._definition(block) is None)
        readings = [(block, text) for block in blocks if (text := self.place(block, written)) is not None]
        readings = readings or [
            (code, text) for code in self._last_resorts(reply) if (text := self.place(code))
        ]
        # A reply may quote the faulty code beside its fix.
        readings.sort(key=lambda reading: reading[1] == self._text)
        return readings[0] if readings else (blocks[0] if blocks else "", None)

    def place(self, code: str, blocks: Sequence[str] = ()) -> str | None:
        """A function may rest on any of the reply's `blocks`."""
        if INFILL in code and INFILL not in self._text:  # It would parse, as a list.
            return None
        with suppress(EditFailed):
            texts = self._placings(code, blocks)
            return next((text for text in texts if not self._python or parse(text)), None)
        return None

    @property
    def _hole(self) -> slice:
        return slice(self._site.first - 1, self._site.last)

    def _last_resorts(self, reply: str) -> Iterator[str]:
        """A fence may stand inside a string, and a function may come without its header."""
        if outermost := re.search(r"^```\w*\n(.*)\n```", reply, re.M | re.S):
            yield outermost[1]
        if self._python and self._site.mode == "function":
            old = "\n".join(self._lines[self._hole])
            header, margin = self._lines[self._hole][: head_of(old)[0]], indentation(old) + "    "
            bodies = (dedent(block) for block in _blocks(reply) if re.search(r"^\s*return\b", block, re.M))
            yield from (
                "\n".join([*header, indent(body, margin)])
                for body in bodies
                if self._definition(body) is None
            )

    def _placings(self, code: str, blocks: Sequence[str]) -> Iterator[str]:
        site = self._site
        span = self._definition(code)
        if span and (old := self._definition(self._function)):
            function = "\n".join(split_lines(code)[span[0] - 1 : span[1]])
            only_the_header = self._python and len(list(regions.statements(function))) == 1
            if site.mode == "function" or not only_the_header:
                yield self._with_function(site.top + old[0] - 1, function, code, blocks)
        if site.mode == "function" or not code.strip():
            return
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

    def _definition(self, code: str) -> tuple[int, int] | None:
        """The lines of the last definition of the site's function."""
        if not self._python:
            found = [
                (r.first, r.last) for r in regions.functions(self._site.path, code) if r.name == self._name
            ]
        else:
            header = re.compile(rf"\s*(async\s+)?def\s+{re.escape(self._name)}\b")
            found = list(_python_blocks(code, header))
        return found[-1] if found else None

    def _with_function(self, first: int, function: str, reply: str, blocks: Sequence[str]) -> str:
        """The docstring stays the file's. Imports and helpers that the file lacks go inside the function."""
        if not self._python:
            return replace_lines(self._text, first, self._site.bottom, function)
        lines, (header, doc) = split_lines(function), head_of(function)
        bare = "\n".join(lines[:header] + lines[doc:])
        text = replace_lines(self._text, first, self._site.bottom, bare)
        if doc == len(lines):
            return text
        old = self._lines[first - 1 : self._site.bottom]
        docstring = "\n".join(old[slice(*head_of("\n".join(old)))])
        support = list(self._new_support(reply))
        rest = needed(function, blocks, "\n".join([self._text, *support])) if blocks else ""
        for block in [*filter(None, [rest]), *support, docstring]:
            text = replace_lines(text, first + header, first + header - 1, block)
        return text

    def _new_support(self, reply: str) -> Iterator[str]:
        lines = split_lines(reply)
        known = {region.name.split(".")[-1] for region in regions.functions(self._site.path, self._text)}
        for first, last in _python_blocks(reply, re.compile(r"import |from \S+ import [^*]|def ")):
            name = re.match(r"def\s+(\w+)", lines[first - 1])
            if lines[first - 1] not in self._lines and not (name and name[1] in known):
                yield "\n".join(lines[first - 1 : last])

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


def _python_blocks(code: str, header: re.Pattern[str]) -> Iterator[tuple[int, int]]:
    """Each statement that starts so, with its body. The code around it need not parse."""
    lines, spans = split_lines(code), list(regions.statements(code))
    for index, (first, last) in enumerate(spans):
        if header.match(lines[first - 1]):
            for start, end in spans[index + 1 :]:
                if len(indentation(lines[start - 1])) <= len(indentation(lines[first - 1])):
                    break
                last = end
            yield first, last


def _blocks(reply: str) -> list[str]:
    """What may be the answer, likeliest first."""
    if reply.count("```") == 1 and reply.rstrip().endswith("```"):
        return [reply.rstrip().removesuffix("```").strip("\n")]
    if fenced := _FENCED.findall(reply):
        codes = (_after_diff(code) if language == "diff" else code for _, language, code in reversed(fenced))
        return [code.strip("\n") for code in codes]
    whole = reply.strip("\n")
    return [whole, *reversed(re.findall(r"`+([^`\n]+)`+", reply)), *whole.split(":\n", 1)[1:]]


def _after_diff(diff: str) -> str:
    return "\n".join(line[1:] for line in split_lines(diff) if not line.startswith(("-", "+++", "@@")))
