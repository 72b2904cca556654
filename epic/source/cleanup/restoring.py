"""Puts back what a patch loses in passing: type hints, docstrings, comments and layout."""

import ast
import re
from collections.abc import Iterator, Sequence

from epic.source import regions
from epic.source.cleanup.statements import blocks, functions, scopes
from epic.source.diffs import changes, kept_lines
from epic.source.edits import split_lines
from epic.source.functions import is_text
from epic.source.languages import braced_language, is_python, pieces
from epic.source.names import own_nodes
from epic.source.syntax import STRING, Function, Source, indentation, parse, reindent
from epic.source.trees import tree_digest

_NOTES_A_FAULT = re.compile(r"\b(?:TODO|FIXME|XXX|BUG|HACK)\b|(?:#|//)\s*(?i:bug)\b")
_STRING_OR_COMMENT = re.compile(rf"{STRING}|#.*")


def with_annotations(old: str, new: str) -> Iterator[str]:
    """Yield `new` once for each type hint or docstring that a Python function has lost, with it back."""
    before, after = parse(old), parse(new)
    if not before or not after:
        return
    was, now = Source(old), Source(new)
    gone = _module_names(before) - _module_names(after)
    old_functions, new_functions = functions(before), functions(after)
    for name in dict.fromkeys(name for name, _ in new_functions):
        versions = [[node for own, node in found if own == name] for found in (old_functions, new_functions)]
        for original, function in zip(*versions, strict=True) if len(set(map(len, versions))) == 1 else ():
            for hint, text in _hinted(was, original, now, function):
                if not gone & set(re.findall(r"\w+", was.of(hint))):
                    yield text
            if is_text(original.body[0]) and not is_text(function.body[0]):
                yield from _documented(was, original.body[0], now, function)


def with_comments_and_layout(path: str, old: str, new: str) -> Iterator[str]:
    """Yield `new` with lines back that it has only reformatted, or stripped of their comments.

    Old code that the patch has turned into a comment goes.
    A comment returns only if the line that it describes is unchanged, and never if it notes a fault.
    """
    if not is_python(path) and not braced_language(path):
        return
    before, after = split_lines(old), split_lines(new)
    tree = tree_digest(path, new)
    for removed, added in changes(before, after):
        was, now = before[removed.start : removed.stop], after[added.start : added.stop]
        for lines in _restorations(path, was, now):
            text = "\n".join([*after[: added.start], *lines, *after[added.stop :], ""])
            if lines != now and tree_digest(path, text) == tree and _docstrings(text) == _docstrings(new):
                yield text


def _docstrings(text: str) -> list[list[str]]:
    """Return each docstring's words. An edit to them is meant, since it may follow the new behaviour."""
    tree = parse(text)
    return [(ast.get_docstring(scope) or "").split() for _, scope in scopes(tree)] if tree else []


def _restorations(path: str, was: list[str], now: list[str]) -> Iterator[list[str]]:
    """Yield what might replace a run of changed lines, the most complete restoration first."""
    if _may_return(was, now):
        yield was
    removed = {line.strip() for line in was if _code(path, line)}
    yield [line for line in now if _code(path, line) or line.strip().lstrip("#/ ") not in removed]
    codes = [[_code(path, line) for line in lines] for lines in (was, now)]
    alike = [(at, old_at) for at, old_at in kept_lines(*codes).items() if codes[1][at]]
    for at, old_at in alike:
        if _may_return(was[old_at : old_at + 1], now[at : at + 1]):
            yield [*now[:at], was[old_at], *now[at + 1 :]]
    # The line after the run is unchanged, so the comments at the run's end describe it.
    start = len(was)
    while start and not codes[0][start - 1]:
        start -= 1
    comments = was[start:]
    if "".join(comments).strip() and (not now or codes[1][-1]) and _may_return(comments, []):
        yield [*now, *comments]


def _may_return(was: Sequence[str], now: Sequence[str]) -> bool:
    """Whether the old lines say all that the new ones do, and note no fault."""
    old, new = "\n".join(was), "\n".join(now)
    return set(re.findall(r"\w+", new)) <= set(re.findall(r"\w+", old)) and not _NOTES_A_FAULT.search(old)


def _code(path: str, line: str) -> str:
    """Return the line without its comment, its spaces and its choice of quotes."""
    language = braced_language(path)
    if language:
        line = "".join(text for kind, text in pieces(language, line + "\n") if kind != "comment")
    else:
        line = _STRING_OR_COMMENT.sub(lambda match: "" if match[0][0] == "#" else match[0], line)
    return "".join(line.split()).replace("'", '"')


def _hinted(
    was: Source, original: Function, now: Source, function: Function
) -> Iterator[tuple[ast.expr, str]]:
    """Yield each hint that the function has lost, and the file's text with that hint."""
    hints = {node.arg: node.annotation for node in ast.walk(original.args) if isinstance(node, ast.arg)}
    for node in ast.walk(function.args):
        hint = hints.get(node.arg) if isinstance(node, ast.arg) and not node.annotation else None
        if isinstance(node, ast.arg) and hint:
            end = now.start(ast.Pass(lineno=node.lineno, col_offset=node.end_col_offset or 0))
            rest = re.sub(r"\A *= *", " = ", now.text[end:])
            yield hint, f"{now.text[:end]}: {was.of(hint)}{rest}"
    if original.returns and not function.returns:
        start = now.start(function)
        # The signature ends at the first "):" with which it parses alone.
        for colon in re.compile(r"\)\s*:").finditer(now.text, start, now.start(function.body[0])):
            if parse(now.text[start : colon.end()] + " pass"):
                text = f"{now.text[: colon.start()]}) -> {was.of(original.returns)}:{now.text[colon.end() :]}"
                yield original.returns, text
                break
    old_locals, new_locals = _first_assignments(original), _first_assignments(function)
    for name, assignment in new_locals.items():
        annotated = old_locals.get(name)
        if isinstance(assignment, ast.Assign) and isinstance(annotated, ast.AnnAssign) and annotated.value:
            end = now.end(assignment.targets[0])
            yield annotated.annotation, now.edited([(end, end, f": {was.of(annotated.annotation)}")])


def _first_assignments(function: Function) -> dict[str, ast.stmt]:
    statements = sorted((one for block in blocks(function) for one in block), key=lambda one: -one.lineno)
    return {regions.assigned(one): one for one in statements if regions.assigned(one)}


def _documented(was: Source, docstring: ast.stmt, now: Source, function: Function) -> Iterator[str]:
    lines, first = split_lines(now.text), regions.span(function.body[0])[0]
    margin = indentation(lines[first - 1])
    if len(margin) != function.body[0].col_offset:  # The body is on the signature's line.
        return
    while not lines[first - 2].strip() or lines[first - 2].lstrip().startswith("#"):
        first -= 1
    old_margin = indentation(split_lines(was.text)[docstring.lineno - 1])
    text = reindent(old_margin + was.of(docstring), old_margin, margin)
    yield "\n".join([*lines[: first - 1], text, *lines[first - 1 :], ""])


def _module_names(tree: ast.Module) -> set[str]:
    names = set()
    for node in own_nodes(tree.body):
        if isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.stmt):
            names.add(regions.assigned(node))
    return names
