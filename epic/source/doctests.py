"""Turn `>>>` examples into asserts."""

import ast
import re
from collections.abc import Iterator
from itertools import islice

from epic.source.literals import MAX_EXAMPLES, Expression, assert_gives, expression, literal
from epic.source.names import names_of
from epic.source.pieces import statement_end
from epic.source.syntax import Source, mask, parse, reindent

# The standard library's parser refuses a whole docstring for one example with uneven indentation.
_EXAMPLE = re.compile(
    r"^[ \t]*>>>(?P<source>.*(?:\n[ \t]*\.\.\.(?: .*)?$)*)(?P<want>(?:\n(?![ \t]*(?:>>>|$)).*)*)",
    re.MULTILINE,
)
_EXCEPTION = re.compile(r"^[ \t]*(\w+)(?::.*)?$", re.MULTILINE)


def doctest_cases(docstring: str, returns_nothing: bool) -> Iterator[tuple[int, str]]:
    """Each example's offset and test. A test starts with the earlier lines whose variables it needs."""
    history: list[tuple[str, frozenset[str]]] = []
    for match in islice(_EXAMPLE.finditer(docstring), MAX_EXAMPLES):
        source = re.sub(r"\n[ \t]*\.\.\. ?", "\n", match["source"]).strip()
        want = match["want"].strip()
        if not (tree := parse(source)):  # Continued without dots, or followed by its value.
            whole = source + match["want"]
            end = statement_end(whole + "\n", 0, one_line=True)
            source, want = whole[:end], whole[end:].strip()
        if not (tree := tree or parse(source)) or re.search(r"doctest:.*\+SKIP", source):
            continue
        names = names_of(tree.body)
        if test := _test(source, tree, want, returns_nothing):
            yield match.start(), "\n".join([*_needed(history, names.reads), test])
        variables = {name for _, touched in history for name in touched}
        touched = names.binds | (names.reads & variables)
        if touched and not want.startswith("Traceback"):
            history.append((source, touched))


def _needed(history: list[tuple[str, frozenset[str]]], reads: frozenset[str]) -> list[str]:
    needed: list[str] = []
    for source, touched in reversed(history):
        if touched & reads or "*" in touched:
            needed.insert(0, source)
            reads |= touched
    return needed


def _test(source: str, tree: ast.Module, want: str, returns_nothing: bool) -> str | None:
    if want.startswith("Traceback"):
        error = _EXCEPTION.search(want)
        return _raises(source, error[1]) if error else None
    if len(tree.body) == 1 and isinstance(tree.body[0], ast.Assert):
        return source
    call = expression(source)
    if call is None:
        return None
    value = _wanted_value(want)
    match call.node:
        case ast.Compare(left, [ast.Eq()], [right]) if value is None or value.text == "True":
            actual, stated = expression(Source(source).of(left)), literal(Source(source).of(right))
            return assert_gives(actual, stated) if actual and stated else f"assert {call.text}"
        case ast.Compare() if value is None:
            return f"assert {call.text}"
        case ast.Call(ast.Name("print"), [_], []):
            return _prints(call, want)
        case ast.Call(ast.Name()) if returns_nothing:  # What follows is printed, not returned.
            return None
    return assert_gives(call, value) if value else _without_value(call, source, want)


def _wanted_value(want: str) -> Expression | None:
    """Prose may follow the value with no blank line between. Another value may not: that is printed text."""
    end = statement_end(want + "\n", 0, one_line=True)
    return None if literal(want[end:].strip().partition("\n")[0]) else literal(want[:end])


def _without_value(call: Expression, source: str, want: str) -> str | None:
    if not want:  # A comment may hold the value instead.
        has_comment = len(mask(source).rstrip()) < len(source)
        return f"assert {call.text} is None" if isinstance(call.node, ast.Call) and not has_comment else None
    shown = expression(want)
    if shown and "..." not in want and (isinstance(shown.node, ast.Call) or want in ("inf", "-inf", "nan")):
        return f"assert repr({call.text}) == {shown.text!r}"
    return None


def _prints(call: Expression, want: str) -> str | None:
    if not want or "..." in want:
        return None
    words = want.replace("<BLANKLINE>", "").split()
    return f"assert str{call.text.removeprefix('print')}.split() == {words!r}"


def _raises(source: str, error: str) -> str:
    return (
        f"try:\n{reindent(source, '', '    ')}\nexcept {error}:\n    pass\n"
        f'else:\n    raise AssertionError("{error} was not raised")'
    )
