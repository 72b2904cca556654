"""Puts a reply's whole functions, classes, constants and imports where they belong in the files."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from textwrap import dedent
from typing import Literal

from epic.source import margins, regions
from epic.source.edits import split_lines
from epic.source.functions import docstring, is_text
from epic.source.languages import is_python
from epic.source.patching.elisions import is_elision, restored
from epic.source.patching.working_copy import WorkingCopy
from epic.source.syntax import Function, indentation, parse, reindent

_Sort = Literal["function", "class", "constant", "import"]
_STARTS = re.compile(
    r"\s*(?:@|(?:async\s+)?def\s|class\s|import\s|from\s+\S+\s+import\s|[A-Za-z_]\w*\s*(?::[^=]+)?=[^=])"
)
_CLASS = re.compile(r"\s*class\s+(\w+)")
_HEADER = re.compile(r"^[ \t]*class \w+(?:\((.*)\))?:$", re.M)
_METHOD = re.compile(r"@(?:static|class)method|\bdef\s+\w+\(\s*(?:self|cls)\b")


@dataclass(frozen=True, slots=True)
class Definition:
    """In a reply, or in a file."""

    kind: _Sort
    owner: str
    """The dotted name of the class or function around it."""
    name: str
    code: str
    path: str = ""
    first: int = 0
    last: int = 0


def merge(copy: WorkingCopy, code: str, paths: Sequence[str]) -> None:
    """What a file already defines is replaced. The rest is added, beside the first thing that was."""
    language = paths[0]
    paths = [path for path in paths if is_python(path) == is_python(language)]
    written = list(_python(code, "") if is_python(language) else _braced(language, code))
    added, neighbour = list[Definition](), None
    for new in written:
        if old := _counterpart(copy, new, paths):
            neighbour = neighbour or old
            _replace(copy, old, new)
        else:
            added.append(new)
    place = next((place for place in copy.shown if place.path == language), None)
    around = (d for d in _defined(copy, language) if place and d.kind != "class" and d.last >= place.first)
    neighbour = neighbour or next(around, None) or Definition("import", "", "", "", language)
    new_classes = {new.name for new in added if new.kind == "class"}
    for new in sorted(added, key=lambda new: new.kind == "import"):
        if new.owner.partition(".")[0] not in new_classes:
            _add(copy, new, neighbour, paths)


def _python(code: str, owner: str) -> Iterator[Definition]:
    """Each statement is read by itself, as a reply may put an indented method under an import."""
    lines = [_as_python(line) for line in split_lines(code)]
    spans, start, end = list(regions.statements("\n".join(lines))), 0, 0
    for index, (first, last) in enumerate(spans):
        line = lines[first - 1]
        if first <= end:
            continue
        start, end = start or first, last
        if line.lstrip().startswith("@"):
            continue
        for inner, inner_last in (
            spans[index + 1 :] if lines[last - 1].partition("#")[0].rstrip().endswith(":") else ()
        ):
            if len(indentation(lines[inner - 1])) <= len(indentation(line)):
                break
            end = inner_last
        end += _marks_after(lines[end:], indentation(line))
        text, start = "\n".join(lines[start - 1 : end]), 0
        if found := _CLASS.match(line):
            yield Definition("class", owner, found[1], text)
            yield from _python("\n".join(lines[last:end]), f"{owner}.{found[1]}".lstrip("."))
        elif found := re.match(r"\s*(?:async\s+)?def\s+(\w+)", line):
            yield Definition("function", owner, found[1], text)
        elif _STARTS.match(line) and (tree := parse(text.lstrip())):
            if name := regions.assigned(tree.body[0]):
                yield Definition("constant", owner, name, text)
            elif isinstance(tree.body[0], ast.Import | ast.ImportFrom):
                yield Definition("import", "", ast.unparse(tree.body[0]), text)


def _as_python(line: str) -> str:
    """A mark for elided code need not parse."""
    return f"{indentation(line)}..." if is_elision(line) and not parse(line.strip()) else line


def _marks_after(lines: Sequence[str], margin: str) -> int:
    """How many lines after a block's last statement belong to it: a comment there may stand for code."""
    count = 0
    for number, line in enumerate(lines, 1):
        if line.strip() and not (line.lstrip().startswith("#") and len(indentation(line)) > len(margin)):
            break
        count = number if line.strip() else count
    return count


def _braced(path: str, code: str) -> Iterator[Definition]:
    lines, end = split_lines(code), 0
    yield from (Definition("import", "", line.strip(), line) for line in lines if line.startswith("import "))
    for region in regions.functions(path, code):
        if region.first > end:
            end = region.last
            yield Definition(
                "function",
                "",
                region.name,
                "\n".join(lines[region.first - 1 : end]),
                path,
                region.first,
                end,
            )


def _defined(copy: WorkingCopy, path: str) -> Iterator[Definition]:
    text = copy.text(path)
    if not is_python(path):
        yield from (replace(found, path=path) for found in _braced(path, text))
        return
    lines, tree = split_lines(text), parse(text) or ast.Module([], [])

    def definition(kind: _Sort, owner: str, name: str, node: ast.stmt) -> Definition:
        first, last = regions.span(node)
        return Definition(kind, owner, name, "\n".join(lines[first - 1 : last]), path, first, last)

    scopes: list[tuple[str, list[ast.stmt]]] = [("", tree.body)]
    for region, node in regions.definitions(tree):
        owner, _, name = region.name.rpartition(".")
        yield definition("function" if isinstance(node, Function) else "class", owner, name, node)
        scopes += [] if isinstance(node, Function) else [(region.name, node.body)]
    for owner, body in scopes:
        for statement in body:
            if name := regions.assigned(statement):
                yield definition("constant", owner, name, statement)
            elif isinstance(statement, ast.Import | ast.ImportFrom):
                yield definition("import", "", ast.unparse(statement), statement)


def _counterpart(copy: WorkingCopy, new: Definition, paths: Sequence[str]) -> Definition | None:
    """Of several with its name: the one that it repeats, or else the most alike of those shown."""
    if new.kind == "import":
        return None
    rivals = [
        old
        for path in paths
        if new.name in copy.text(path)
        for old in _defined(copy, path)
        if (old.kind, old.name) == (new.kind, new.name)
        and f".{old.owner}".endswith(new.owner and f".{new.owner}")
    ]

    def merit(old: Definition) -> tuple[bool, bool, float]:
        shown = any(p.first <= old.last and old.first <= p.last for p in copy.places(old.path))
        return (
            old.code.split() == new.code.split(),
            shown,
            SequenceMatcher(None, old.code.split(), new.code.split()).ratio(),
        )

    best = max(rivals, key=merit, default=None)
    # A helper may share its name with a method that the model has never seen.
    strange = best and best.owner and not new.owner and not merit(best)[1] and not _METHOD.search(new.code)
    return None if strange else best


def _replace(copy: WorkingCopy, old: Definition, new: Definition) -> None:
    """A reply may quote the faulty code beside its fix."""
    lines, margin = split_lines(copy.text(old.path)), indentation(old.code)
    if old.kind == "class":
        header, line = _HEADER.search(new.code), _HEADER.search(old.code)
        if not (header and line and header[1]) or is_elision(header[1]):
            return
        code = old.code[: line.start()] + margin + header[0].strip() + old.code[line.end() :]
    elif copy.quotes(old.path, new.code):
        return
    else:
        code = "\n".join(margins.fit(split_lines(new.code), margin, lines))
        if old.kind == "function" and is_python(old.path):
            code = _with_head(old.code, code)
        code = restored(old.code, code, rewritten=True)
        copy.require_seen(old.path, old.code, code)
    copy.write(old.path, "\n".join([*lines[: old.first - 1], *split_lines(code), *lines[old.last :], ""]))


def _with_head(old: str, new: str) -> str:
    """The decorators and the docstring stay, unless the new function has others. A shortened one is none."""
    before, lines = split_lines(old), split_lines(new)
    ours, theirs = _function(old), _function(new) or _function(f"{new}\n{indentation(lines[-1])}pass")
    if not ours or not theirs:
        return new
    text, start = docstring(ours), regions.span(theirs.body[0])[0] - 1
    if text and start >= theirs.lineno:
        kept = before[text.lineno - 1 : text.end_lineno]
        end = regions.span(theirs.body[0])[1] if is_text(theirs.body[0]) else start
        if {line.strip(' \t"#.') for line in lines[start:end]} <= {
            "",
            *(line.strip(' \t"#.') for line in kept),
        }:
            while start == end and lines[start - 1].strip()[:1] in ("", "#"):
                start = end = start - 1
            lines[start:end] = kept
    return "\n".join(lines if theirs.decorator_list else before[: ours.lineno - 1] + lines)


def _function(code: str) -> Function | None:
    tree = parse(reindent(code, indentation(code), ""))
    return tree.body[0] if tree and isinstance(tree.body[0], Function) else None


def _add(copy: WorkingCopy, new: Definition, neighbour: Definition, paths: Sequence[str]) -> None:
    """A method ends its class. Anything else goes before the code that will use it."""
    path, owner = neighbour.path, new.owner or (neighbour.owner if _METHOD.search(new.code) else "")
    homes = [
        d
        for p in (path, *paths)
        for d in _defined(copy, p)
        if d.kind == "class" and f".{d.owner}.{d.name}".endswith(f".{owner}")
    ]
    path = homes[0].path if homes else path
    lines, defined = split_lines(copy.text(path)), list(_defined(copy, path))
    now = next(
        (
            d
            for d in defined
            if (d.kind, d.owner, d.name) == (neighbour.kind, neighbour.owner, neighbour.name)
        ),
        None,
    )
    if new.kind == "import":
        if any(d.name == new.name for d in defined):
            return
        at, block = _after_imports(path, lines), split_lines(dedent(new.code))
    elif homes:
        members = (indentation(d.code) for d in defined if d.owner.rpartition(".")[2] == homes[0].name)
        margin = next(members, indentation(lines[homes[0].last - 1]))
        at, block = homes[0].last, ["", *margins.fit(split_lines(new.code), margin, lines)]
    elif not is_python(path):
        at = now.last if now else len(lines)
        block = [
            "",
            *margins.fit(split_lines(new.code), indentation(lines[now.first - 1]) if now else "", lines),
        ]
    else:
        tops = (regions.span(node) for node in (parse(copy.text(path)) or ast.Module([], [])).body)
        at = next((first - 1 for first, last in tops if now and last >= now.last), len(lines))
        while 0 < at < len(lines) and lines[at - 1].startswith("#"):
            at -= 1
        block = [*margins.fit(split_lines(new.code), "", lines), "", ""]
    copy.write(path, "\n".join([*lines[:at], *block, *lines[at:], ""]))


def _after_imports(path: str, lines: Sequence[str]) -> int:
    """The end of the file's opening imports, or else of its docstring, package line or heading comments."""
    if not is_python(path):
        return max(
            (n for n, line in enumerate(lines, 1) if line.startswith(("import ", "package "))), default=0
        )
    end = next((n for n, line in enumerate(lines) if not line.startswith("#")), 0)
    for node in (parse("\n".join(lines)) or ast.Module([], [])).body:
        if not is_text(node) and not isinstance(node, ast.Import | ast.ImportFrom):
            break
        end = regions.span(node)[1]
    return end
