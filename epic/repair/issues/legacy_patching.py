"""How the first release read edits and diffs. Only its stored runs use this, through `legacy_repair`."""

import ast
import re
from collections.abc import Iterator, Sequence
from textwrap import dedent

from epic.repair.issues import reading
from epic.repair.issues.search import IssueSearch
from epic.repair.issues.values import Texts
from epic.source import regions, syntax
from epic.source.edits import EditFailed, replace_lines, search_replace, split_lines
from epic.source.locations import Location

_EDIT = re.compile(r"^ *<{5,9} ?SEARCH *\n(.*?)^ *={5,9} *\n(.*?)^ *>{5,9}[^\n]*", re.M | re.S)
_PATH = re.compile(r"[\w./-]+\.\w+")
_HUNK = re.compile(r"@@(?: -(\d{1,7}))?")


def apply_edits(search: IssueSearch, base: Texts, places: Sequence[Location], reply: str) -> Texts:
    """Raises EditFailed, with words for the model, unless every edit has one place."""
    files, shown, position = dict(base), list(dict.fromkeys(place.path for place in places)), 0
    named: list[str] = []
    for edit in _EDIT.finditer(reply):
        heading = reply[position : edit.start()].split("\n")[-4:]
        named, position = _PATH.findall("\n".join(heading))[-1:] or named, edit.end()
        own = [path for path in shown for name in named if f"/{path}".endswith(f"/{name}")]
        paths = own or [name for name in named if search.environment.contents(name) is not None] or shown
        files |= _replaced(search, files, paths, places, edit[1], edit[2])
    return files if position else _rewritten(search, base, places, reply)


def apply_diff(search: IssueSearch, diff: str) -> Texts:
    """Each hunk's old lines must be in its file exactly. Its numbers only choose among several matches."""
    files: dict[str, str] = {}
    for path, line, old, new in _hunks(diff):
        if search.environment.contents(path) is None:
            raise EditFailed(f"{path} is no file that a patch may change.")
        lines = split_lines(search.text(path, files))
        starts = [at for at in range(len(lines)) if old and lines[at : at + len(old)] == old]
        if not starts:
            raise EditFailed(f"A hunk does not match {path}.")
        _, start = min((abs(at + 1 - line), at) for at in starts)
        files[path] = "\n".join([*lines[:start], *new, *lines[start + len(old) :], ""])
    if not files:
        raise EditFailed("It is not a unified diff.")
    return files


def _replaced(
    search: IssueSearch, files: Texts, paths: Sequence[str], places: Sequence[Location], old: str, new: str
) -> Texts:
    """Text that a file has several times may still be found once in the code that was shown."""
    problem = EditFailed("It names no file that a patch may change.")
    for path in paths:
        text = search.text(path, files)
        lines = split_lines(text)
        own = (place.moved(search.text(path, {}), text) for place in places if place.path == path)
        for first, last in [(1, len(lines)), *((place.first, place.last) for place in own)]:
            try:
                part = search_replace("\n".join(lines[first - 1 : last]) + "\n", old, new)
            except EditFailed as error:
                problem = error if last - first + 1 == len(lines) else problem
            else:
                return {path: "\n".join([*lines[: first - 1], *split_lines(part), *lines[last:], ""])}
    raise problem


def _rewritten(search: IssueSearch, base: Texts, places: Sequence[Location], reply: str) -> Texts:
    """Models often ignore the form, and write the function again."""
    code, files = dedent(reading.code(reply)), dict(base)
    tree = syntax.parse(code)
    for node in tree.body if tree else ():
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            first, last = regions.span(node)
            for place in [place for place in places if place.name.rpartition(".")[2] == node.name][:1]:
                text = search.text(place.path, files)
                now = place.moved(search.text(place.path, {}), text)
                function = "\n".join(split_lines(code)[first - 1 : last])
                old = enumerate(split_lines(text)[now.first - 1 : now.last], now.first)
                # A rewrite that shows no decorators keeps the old ones.
                start = (n for n, line in old if node.decorator_list or re.match(r"\s*(async +)?def ", line))
                files[place.path] = replace_lines(text, next(start, now.first), now.last, function)
    if files == base:
        raise EditFailed("It has no SEARCH and REPLACE block.")
    return files


def _hunks(diff: str) -> Iterator[tuple[str, int, list[str], list[str]]]:
    pieces = re.split(r"^--- .*\n\+\+\+ (?:b/)?([^\t\n]*).*\n", diff + "\n", flags=re.M)
    for path, body in zip(pieces[1::2], pieces[2::2], strict=True):
        for hunk in re.split(r"^(?=@@)", body, flags=re.M)[1:]:
            head, *rows = re.split(r"^diff ", hunk, flags=re.M)[0].rstrip("\n").split("\n")
            old = [row[1:] for row in rows if row[:1] in ("", " ", "-")]
            new = [row[1:] for row in rows if row[:1] in ("", " ", "+")]
            found = _HUNK.match(head)
            yield path.strip(), int(found[1] or 0) if found else 0, old, new
