"""Make asserts from a docstring's examples. A doubtful one is left out: a wrong test misleads the search."""

import ast
import builtins
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from epic.core.task import Task
from epic.source.doctests import doctest_cases
from epic.source.functions import parse_stub
from epic.source.literals import (
    MAX_EXAMPLES,
    MAX_VALUE_CHARACTERS,
    Expression,
    assert_gives,
    expression,
    is_literal,
    leading_value,
)
from epic.source.names import names_of
from epic.source.pieces import statement_end
from epic.source.stubs import split_stub
from epic.source.syntax import Function, mask, parse, unix_newlines

MAX_CHARACTERS = 50_000

_GIVES = re.compile(
    r"`*[ \t]*(?:#[ \t]*)?(?P<sign>={1,3}>|-{1,2}>|[➞→⇒]|==?|"
    r"[Rr]eturns?:?|gives|(?:should|must|will|would) (?:return|be):?)"
)
# Before a call: the line's start, a bullet, or prose. Not an operator, nor a word that makes it a condition.
_LEAD = re.compile(r"(?:^\s*(?:[-*•]|\d+[.)]|>>>)?|[A-Za-z][:,.]?|[:.;]|\S,)\s*`*\Z")
_CONDITION = re.compile(
    r"\b(?:not|if|when|unless|until|while|whether|that|or|of|in|def)\s*`*\Z", re.IGNORECASE
)
_ASSERT = re.compile(r"^[ \t]*(?=assert\b)", re.MULTILINE)
_INPUT_OUTPUT = re.compile(
    r"\bInput:(?P<arguments>(?:(?!Input:)[\s\S]){1,2000}?)\bOutput:\s*"
    r"|\bFor (?P<named>\w+ ?=.{1,2000}?) the (?:output|result) should be"
)


def docstring_examples(task: Task) -> tuple[str, ...]:
    """The examples as test cases, in the docstrings' order."""
    if task.is_script:
        return tuple(task.example.splitlines())
    parts = (replace(task, entry_point=target) for target in task.targets)
    return tuple(dict.fromkeys(case for part in parts for case in _examples(part)))


def _examples(task: Task) -> Iterator[str]:
    tree, function = parse_stub(task)
    text = _docstring(task)
    returns_nothing = isinstance(function.returns, ast.Constant) and function.returns.value is None
    found = [
        *doctest_cases(text, returns_nothing),
        *_asserts(text),
        *_stated_calls(text, function),
        *_inputs_and_outputs(text, function),
    ]
    owners = (n for n in tree.body if isinstance(n, ast.ClassDef) and n.name == task.top_names[0])
    for owner in owners:  # A class's own docstring often shows its methods at work.
        shown = doctest_cases(ast.get_docstring(owner) or "", returns_nothing=False)
        found += [(-1, case) for _, case in shown if f".{function.name}" in case]
    known = names_of(tree.body).binds | set(dir(builtins))
    cases = (case for _, case in sorted(found, key=lambda item: item[0]))
    return (case for case in cases if _is_runnable(case, task.top_names[0], known))


def _docstring(task: Task) -> str:
    """With `\\n` left as it is written, since inside an example it belongs to the example's string."""
    parts = split_stub(task)
    text = unix_newlines(parts.description)
    if len(text) > MAX_CHARACTERS:
        text = text[:MAX_CHARACTERS].rpartition("\n\n")[0]
    is_raw = parts.head.rstrip("\"'").endswith(("r", "R"))
    return text if is_raw else re.sub(r"""\\([\\"'])|\\\n""", r"\1", text)


def _is_runnable(case: str, name: str, known: frozenset[str]) -> bool:
    """Whether the case uses this function or class, and no name that is not there."""
    tree = parse(case)
    if tree is None:
        return False
    names = names_of(tree.body)
    return name in names.reads - names.binds and names.reads <= known | names.binds


def _asserts(text: str) -> Iterator[tuple[int, str]]:
    for match in islice(_ASSERT.finditer(text), MAX_EXAMPLES):
        rest = text[match.end() : match.end() + MAX_VALUE_CHARACTERS] + "\n"
        if (end := statement_end(rest, 0, one_line=True)) < MAX_VALUE_CHARACTERS:
            yield match.start(), rest[:end].rstrip()


def _stated_calls(text: str, function: Function) -> Iterator[tuple[int, str]]:
    """`f(2) == 4`, `f(2) -> 4`, `f(2) should return 4` and the like."""
    found, defines_by_equation = [], False
    for match in islice(re.finditer(rf"(?<![\w.]){re.escape(function.name)} ?\(", text), MAX_EXAMPLES):
        lead = text[text.rfind("\n", 0, match.start()) + 1 : match.start()][-100:]
        end = _call_end(text, match.start())
        call, gives = expression(text[match.start() : end]), _GIVES.match(text, end)
        if not (call and gives and _LEAD.search(lead)) or _CONDITION.search(lead):
            continue
        if gives["sign"] == "==" and lead.strip() in (">>>", "assert"):  # Already read as Python.
            continue
        if not _fits(call, function):
            defines_by_equation |= gives["sign"] == "="
        elif value := leading_value(text[gives.end() :]):
            found.append((match.start(), gives["sign"], assert_gives(call, value)))
    # Beside `f(n) = ...`, `f(1) = 3` is mathematics, which may describe a term rather than the result.
    yield from ((at, case) for at, sign, case in found if sign != "=" or not defines_by_equation)


def _call_end(text: str, start: int) -> int:
    depth = 0
    for bracket in re.finditer(r"[()]", mask(text[start : start + MAX_VALUE_CHARACTERS])):
        depth += 1 if bracket[0] == "(" else -1
        if depth == 0:
            return start + bracket.end()
    return start


def _inputs_and_outputs(text: str, function: Function) -> Iterator[tuple[int, str]]:
    for match in islice(_INPUT_OUTPUT.finditer(text), MAX_EXAMPLES):
        lines = (match["arguments"] or match["named"]).strip().rstrip(",;")
        # One `name: value` or `name = value` a line becomes `name=value, name=value`.
        arguments = re.sub(r",?[ \t]*(?:^|\n)\s*([A-Za-z_]\w*) *[:=]", r", \1=", lines).removeprefix(", ")
        call, value = expression(f"{function.name}({arguments})"), leading_value(text[match.end() :])
        if call and value and _fits(call, function):
            yield match.start(), assert_gives(_positional(call, function), value)


def _fits(call: Expression, function: Function) -> bool:
    """Whether the call has literal arguments that the signature accepts."""
    node, signature = call.node, function.args
    if not isinstance(node, ast.Call) or not all(
        map(is_literal, [*node.args, *(k.value for k in node.keywords)])
    ):
        return False
    positional = [parameter.arg for parameter in (*signature.posonlyargs, *signature.args)]
    unfilled = positional[len(node.args) :]
    required = positional[len(node.args) : len(positional) - len(signature.defaults)]
    keywords = {keyword.arg for keyword in node.keywords}
    return (
        (len(node.args) <= len(positional) or signature.vararg is not None)
        and (keywords <= {*unfilled, *(p.arg for p in signature.kwonlyargs)} or signature.kwarg is not None)
        and keywords >= set(required)
    )


def _positional(call: Expression, function: Function) -> Expression:
    """Without keywords where the order allows, so that an answer may name its parameters otherwise."""
    node = call.node
    if not isinstance(node, ast.Call):
        return call
    rest = [parameter.arg for parameter in function.args.args[len(node.args) :]]
    if [keyword.arg for keyword in node.keywords] != rest[: len(node.keywords)]:
        return call
    plain = ast.Call(node.func, [*node.args, *(keyword.value for keyword in node.keywords)], [])
    return Expression(ast.unparse(plain), plain)
