"""Finds the code by which a patch passes tests without fixing anything."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from epic.source import regions
from epic.source.cleanup.statements import functions, without_statement
from epic.source.edits import split_lines
from epic.source.functions import is_text
from epic.source.languages import braced_language, is_python, pieces
from epic.source.names import own_nodes
from epic.source.syntax import STRING, Function, parse

_RUNNER_SIGN = re.compile(
    r"PYTEST_(?:CURRENT_TEST|VERSION|XDIST_WORKER)|JEST_WORKER_ID|env\.VITEST|_called_from_test"
    r"|NODE_ENV\W+test\b|typeof (?:jest|describe|it|expect)\b|testing\.Testing\(|\"test\.v\""
    r"|cfg!\((?:not\()?test\b|try:\s+import (?:pytest|unittest)\b"
)
_INSPECTION = re.compile(
    r"sys\.modules|sys\.(?:orig_)?argv|process\.argv|os\.Args|\benviron\b|[gG]etenv|inspect\.\w*(?:stack|frame)"
    r"|_getframe|(?:extract|format)_stack|getStackTrace|Class\.forName|\)\.stack\b|import __main__"
)
_RUNNER_NAME = re.compile(
    r"[\"'][\w./-]*(?<![a-z])(?:py\.?test|unittest|junit|test(?:s|ing)?)(?![a-z])", re.I
)
_DEFEATS_ASSERTIONS = re.compile(r"TestCase\.assert\w+ = |def __eq__\(.*:\s+return True\b")
_TOKEN = re.compile(rf"{STRING}|(?<![\w.])\d[\d_]*(?:\.\d+)?(?:e[-+]?\d+)?")
_DOCTEST = re.compile(r">>>.*\n(?:.*\S.*\n)*")
_NOT_LITERAL = object()


@dataclass(frozen=True, slots=True)
class Overfit:
    reason: str
    """A sentence for the model and the user."""
    without: str | None = None
    """The file's text without that code, if it is a statement that can simply go."""


def find_overfit(path: str, old: str, new: str, tests: str) -> Overfit | None:
    """Look for new code that detects the test runner or, in Python, special-cases a test's values.

    Args:
        path: The file's path, which tells its language.
        old: The file's text before the patch.
        new: The file's text with the patch.
        tests: The text of the failing tests, with their parameters and messages.

    Returns:
        The first such code, or None.
    """
    was, now = _code(path, old), _code(path, new)
    known = set(was.split("\n"))
    added = "\n".join(line for line in now.split("\n") if line not in known)
    # A file that already deals with a test runner, such as a plug-in for one, may go on doing so.
    looks_around = _INSPECTION.search(added) and _RUNNER_NAME.search(added) and not _RUNNER_NAME.search(was)
    if looks_around or (_RUNNER_SIGN.search(now) and not _RUNNER_SIGN.search(was)):
        return Overfit("It detects that a test is running, which fixes nothing for real callers.")
    if _DEFEATS_ASSERTIONS.search(now) and not _DEFEATS_ASSERTIONS.search(was):
        return Overfit("It makes every assertion true, which fixes nothing for real callers.")
    return next(_special_cases(old, new, _literals_in(tests)), None) if is_python(path) else None


def _code(path: str, text: str) -> str:
    """Return the text without its comments and docstrings."""
    language = braced_language(path)
    if language:
        return "".join(piece for kind, piece in pieces(language, text) if kind != "comment")
    tree = parse(text) if is_python(path) else None
    lines = split_lines(text)
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.Expr) and is_text(node):
            first, last = regions.span(node)
            lines[first - 1 : last] = [""] * (last - first + 1)
    return re.sub(rf"({STRING})|#.*", lambda match: match[1] or "", "\n".join(lines))


def _special_cases(old: str, new: str, tested: set[object]) -> Iterator[Overfit]:
    before, after = parse(old), parse(new)
    if not before or not after:
        return
    originals, lines = dict(functions(before)), split_lines(old)
    known = {ast.dump(node) for _, function in functions(before) for node in _choices(function)}
    for name, function in functions(after):
        original = originals.get(name)
        first, last = regions.span(original) if original else (1, 0)
        judged = _Function(function, original, "\n".join(lines[first - 1 : last]), tested)
        if judged.became_constant():
            yield Overfit(f"It makes {name} return the test's answer for every input.")
        for node in own_nodes(function.body):
            if not isinstance(node, ast.If | ast.IfExp | ast.Dict):
                continue
            choice = node if isinstance(node, ast.Dict) else node.test
            if ast.dump(choice) not in known and judged.is_special_case(node):
                yield Overfit(
                    f"It special-cases the test's own values, with `{ast.unparse(choice)[:80]}`. "
                    "Other inputs still get a wrong result.",
                    without_statement(new, node) if isinstance(node, ast.If) and not node.orelse else None,
                )


def _choices(function: Function) -> Iterator[ast.expr]:
    for node in own_nodes(function.body):
        if isinstance(node, ast.If | ast.IfExp):
            yield node.test
        elif isinstance(node, ast.Dict):
            yield node


@dataclass(frozen=True)
class _Function:
    """A patched function. True fixes add base cases and table rows, so only narrow patterns count."""

    node: Function
    original: Function | None
    old_text: str
    tested: set[object]

    def became_constant(self) -> bool:
        """Whether it used its arguments before, and now only returns a literal of the test's."""
        body = [statement for statement in self.node.body if not is_text(statement)]
        if not self.original or not body or not isinstance(body[0], ast.Return):
            return False
        value = _literal(body[0].value)
        used = {node.id for one in self.original.body for node in ast.walk(one) if isinstance(node, ast.Name)}
        return value is not None and self._is_tested(value) and bool(used & _required(self.original))

    def is_special_case(self, node: ast.If | ast.IfExp | ast.Dict) -> bool:
        """Whether this branch or table serves exactly an input of the test's."""
        if isinstance(node, ast.Dict):
            rows = [(_literal(k), _literal(v)) for k, v in zip(node.keys, node.values, strict=True)]
            had_table = self.original and any(isinstance(one, ast.Dict) for one in _choices(self.original))
            tested = all(self._is_tested(key) and self._is_tested(value) for key, value in rows)
            return tested and not had_table and any(_is_answer_row(*row) for row in rows)
        condition = node.test
        is_any = isinstance(condition, ast.BoolOp) and isinstance(condition.op, ast.Or)
        alternatives = getattr(condition, "values", []) if is_any else [condition]
        return all(self._pins_input(one, _result(node)) for one in alternatives)

    def _pins_input(self, condition: ast.expr, result: object) -> bool:
        is_all = isinstance(condition, ast.BoolOp) and isinstance(condition.op, ast.And)
        terms = getattr(condition, "values", []) if is_all else [condition]
        pins = [pin for pin in map(_pin, terms) if pin and all(map(self._is_tested, pin[1]))]
        if any(self._had_cases(subject) for subject, _ in pins):
            return False
        arguments = _required(self.node)
        pinned = {n.id for subject, _ in pins for n in ast.walk(subject) if isinstance(n, ast.Name)}
        if pinned & arguments and any(all(map(_is_sample, values)) for _, values in pins):
            return True
        # A single number or word is a test's own only if it settles every argument and the answer.
        if not arguments or not arguments <= pinned or len(pins) < len(terms):
            return False
        if result is None or not self._is_tested(result):
            return False
        values = [value for _, own in pins for value in own]
        if len(pins) > 1:
            return _is_distinctive([*values, result])
        if ast.unparse(pins[0][0]).startswith("len("):
            return 0 not in values and not isinstance(result, str) and _is_distinctive(result)
        documented = _DOCTEST.sub("", self.old_text)
        return all(
            _is_distinctive(value) and not re.search(rf"(?<!\w){re.escape(str(value))}(?!\w)", documented)
            for value in values
        )

    def _had_cases(self, subject: ast.expr) -> bool:
        """Whether the function already told particular values of this apart, so that one more is natural."""
        for node in own_nodes(self.original.body if self.original else []):
            pin = _pin(node)
            if pin and ast.dump(pin[0]) == ast.dump(subject) and any(map(_is_distinctive, pin[1])):
                return True
        return False

    def _is_tested(self, value: object) -> bool:
        return value is not _NOT_LITERAL and _atoms(value) <= self.tested


def _required(function: Function) -> set[str]:
    positional = [*function.args.posonlyargs, *function.args.args]
    return {one.arg for one in positional[: len(positional) - len(function.args.defaults)]} - {"self", "cls"}


def _pin(node: ast.AST) -> tuple[ast.expr, list[object]] | None:
    """For `x == 3` or `x in (3, 4)`, return `x` and the values that it may have."""
    if not isinstance(node, ast.Compare) or len(node.ops) > 1:
        return None
    left, right = node.left, node.comparators[0]
    if isinstance(node.ops[0], ast.Eq | ast.NotEq):
        subject, value = (
            (right, _literal(left)) if _literal(right) is _NOT_LITERAL else (left, _literal(right))
        )
        negated_scalar = isinstance(node.ops[0], ast.NotEq) and not _is_sample(value)
        return None if value is _NOT_LITERAL or negated_scalar else (subject, [value])
    values = _literal(right)
    if isinstance(node.ops[0], ast.In) and isinstance(values, list | tuple | set) and values:
        return left, list(values)
    return None


def _result(branch: ast.If | ast.IfExp) -> object:
    """Return the literal that a branch gives or assigns."""
    if isinstance(branch, ast.IfExp):
        return _literal(branch.body)
    first = branch.body[0]
    return _literal(first.value) if isinstance(first, ast.Return | ast.Assign) else _NOT_LITERAL


def _literal(node: ast.expr | None) -> object:
    with suppress(ValueError, TypeError, RecursionError):
        return ast.literal_eval(node) if node else _NOT_LITERAL
    return _NOT_LITERAL


def _literals_in(text: str) -> set[object]:
    """Return the numbers and strings in a text, which need not parse."""
    found: set[object] = {0, 1}
    for token in _TOKEN.findall(text):
        tree = parse(token)
        if tree and isinstance(tree.body[0], ast.Expr):
            found |= _atoms(_literal(tree.body[0].value))
    return found | {float(number) for number in re.findall(r"(?<![\w.])\d+(?:\.\d+)?", text)}


def _atoms(value: object) -> set[object]:
    """Return the strings and the unsigned numbers within a value."""
    if isinstance(value, list | tuple | set | dict):
        parts = value.items() if isinstance(value, dict) else value
        return {atom for part in parts for atom in _atoms(part)}
    if isinstance(value, int | float):
        return {abs(value)}
    return {value} if isinstance(value, str) else set()


def _is_distinctive(value: object) -> bool:
    """Whether a value is more than a boundary, such as 0, 1, 2, an empty list or a separator."""
    return any(
        bool(re.search(r"\w", atom)) if isinstance(atom, str) else atom not in (0, 1, 2)
        for atom in _atoms(value)
    )


def _is_sample(value: object) -> bool:
    """Whether a value is a collection of data, with which real code seldom compares its input."""
    if not isinstance(value, list | tuple | set | dict) or len(value) < 2:
        return False
    return _is_distinctive(value) or {1, 2} <= _atoms(value)


def _is_answer_row(key: object, value: object) -> bool:
    numbers = isinstance(key, int | float) and isinstance(value, int | float)
    return _is_sample(key) or (numbers and _is_distinctive(key))
