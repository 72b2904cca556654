"""Read the tests that a model wrote."""

import ast
import builtins
import re
from collections.abc import Iterator
from itertools import islice

from epic.source.names import names_of
from epic.source.pieces import statement_end
from epic.source.replies import clean
from epic.source.syntax import Source, parse, unix_newlines

MAX_CHARACTERS = 200_000
MAX_ASSERT_CHARACTERS = 5_000
MAX_CANDIDATES = 300

# An assert may follow a list marker, a prompt, a tag or a backtick.
_START = re.compile(r"^[ \t]*(?:(?:[-*]|\d+[.)]|>>>) +)?(?:<\w+>|`+)?(?=assert\b)", re.MULTILINE)
_WRAPPING = re.compile(r"(?:`+|</\w+>)[ \t.]*$", re.MULTILINE)
_ASSIGNED = re.compile(r"^[ \t]*(\w+) = ", re.MULTILINE)
_Use = ast.Call | ast.Attribute


def parse_asserts(
    reply: str, entry_point: str, limit: int = 10, *, truncated: bool = False
) -> tuple[str, ...]:
    """The first `limit` distinct asserts that parse, call the function, stand alone and can fail.

    With `truncated`, an assert that reaches the end of the reply is dropped: `== 12` may have been `== 123`.
    """
    text = unix_newlines(clean(reply))
    truncated = truncated or len(text) > MAX_CHARACTERS
    text = text[:MAX_CHARACTERS]
    assigned = set(_ASSIGNED.findall(text)) - {entry_point}
    found: dict[str, str] = {}
    for code, node in _asserts(text, truncated):
        if len(found) >= limit:
            break
        try:
            if _is_usable(node, entry_point, assigned):
                found.setdefault(ast.dump(node.test), code)
        except RecursionError:
            continue
    return tuple(found.values())


def _asserts(text: str, truncated: bool) -> Iterator[tuple[str, ast.Assert]]:
    for match in islice(_START.finditer(text), MAX_CANDIDATES):
        rest = text[match.end() : match.end() + MAX_ASSERT_CHARACTERS]
        code = rest[: statement_end(rest + "\n", 0, one_line=True)]
        if len(code) == len(rest) and (truncated or len(rest) == MAX_ASSERT_CHARACTERS):
            continue
        if tree := parse(code) or parse(code := _WRAPPING.sub("", code)):
            source = Source(code)
            yield from ((source.of(node), node) for node in tree.body if isinstance(node, ast.Assert))


def _is_usable(node: ast.Assert, entry_point: str, assigned: set[str]) -> bool:
    calls = (n.func for n in ast.walk(node.test) if isinstance(n, ast.Call))
    if not any(isinstance(func, ast.Name) and func.id == entry_point for func in calls):
        return False
    return not _always_holds(node.test) and not _needs_variables(node, assigned)


def _needs_variables(node: ast.Assert, assigned: set[str]) -> bool:
    """Whether it reads a variable from elsewhere in the reply, and so would fail whatever the code.

    A name that is called, or has its attribute taken, may be the stub's helper or import. So may a CONSTANT.
    """
    used = (n.func if isinstance(n, ast.Call) else n.value for n in ast.walk(node) if isinstance(n, _Use))
    tools = {n.id for n in used if isinstance(n, ast.Name)}
    reads = names_of([node]).reads
    return bool(reads & assigned) or any(n.islower() and not hasattr(builtins, n) for n in reads - tools)


def _always_holds(test: ast.expr) -> bool:
    match test:
        case ast.Constant(value):
            return bool(value)
        case ast.Tuple(items) | ast.List(items) | ast.Set(items):
            return bool(items)
        case ast.Lambda() | ast.GeneratorExp() | ast.Dict():
            return True
        case ast.BoolOp(ast.Or(), values):
            return any(map(_always_holds, values))
        case ast.BoolOp(ast.And(), values):
            return all(map(_always_holds, values))
        case ast.Compare(left, [ast.Eq() | ast.Is() | ast.LtE() | ast.GtE()], [right]):
            return ast.dump(left) == ast.dump(right)
    return False
