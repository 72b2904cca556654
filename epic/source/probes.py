"""Make a task's trial: its tests, each once, and calls that need no expected value."""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from random import Random
from typing import Any

from epic.core.observation import Probes
from epic.core.seeds import derive_seed
from epic.core.task import Suite, Task
from epic.source.functions import parse_stub
from epic.source.signatures import guessed_arguments
from epic.source.syntax import parse
from epic.source.variations import spell, vary

EXAMPLE_SECONDS = 0.25
TEST_SECONDS = 0.1
PROBE_SECONDS = 0.05
_MOST_INPUTS = 60
_VARIATIONS = 40
_LONGEST_CALL = 2_000

_Arguments = tuple[tuple[Any, ...], dict[str, Any]]


def make_trial(
    task: Task, examples: Sequence[str] = (), tests: Sequence[str] = (), *, setup: str = ""
) -> Probes:
    """`setup` runs before the tests of both kinds. The same arguments always give the same trial."""
    distinct = [test for test, _ in Counter(map(_normal, tests)).most_common()]
    sure, unsure = _calls(examples, task), _calls(distinct, task)
    inputs = list(dict.fromkeys(sure + unsure))[:_MOST_INPUTS]
    probes = dict.fromkeys(inputs + (_variations(task, sure, inputs) if task.is_function else []))
    empty = Suite(task.entry_point, (), setup)
    return Probes(
        replace(empty, cases=tuple(dict.fromkeys(examples)), seconds=EXAMPLE_SECONDS),
        replace(empty, cases=tuple(sorted(distinct, key=_size)), seconds=TEST_SECONDS),
        replace(empty, cases=tuple(sorted(probes, key=_size)), seconds=PROBE_SECONDS),
    )


def _normal(test: str) -> str:
    """One spelling for tests that differ only in layout or in an assert's message."""
    match parse(test):
        case ast.Module([ast.Assert(condition)]):
            try:
                return f"assert {ast.unparse(condition)}"
            except (RecursionError, ValueError):
                return test
    return test


def _size(case: str) -> int:
    """Large numbers go last: the sandbox gives up on a program that hangs, and a slow one may be right."""
    tree = parse(case)
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call)) if tree else ()
    values = (node.value for call in calls for node in ast.walk(call) if isinstance(node, ast.Constant))
    return max((value.bit_length() for value in values if isinstance(value, int)), default=0)


def _calls(tests: Iterable[str], task: Task) -> list[str]:
    calls = (call for test in tests for name in task.targets for call in _calls_in(test, name))
    return list(dict.fromkeys(calls))


def _calls_in(test: str, name: str) -> Iterator[str]:
    """Those that read no variable. They may use the stub's helpers."""
    tree = parse(test)
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == name:
            called = {call.func for call in ast.walk(node) if isinstance(call, ast.Call)}
            if all(part in called for part in ast.walk(node) if isinstance(part, ast.Name)):
                try:
                    text = ast.unparse(node)
                except (RecursionError, ValueError):
                    continue
                if len(text) <= _LONGEST_CALL:
                    yield text


def _variations(task: Task, sure: list[str], inputs: list[str]) -> list[str]:
    """Of the examples' inputs if there are any, since those are valid."""
    guessed: list[_Arguments] = [(values, {}) for values in guessed_arguments(parse_stub(task)[1])]
    pool = next(filter(_can_vary, map(_literal, (sure, inputs))), guessed)
    originals = len(pool)
    chance = Random(derive_seed("probes", task.entry_point))
    found: dict[str, None] = {}
    for _ in range(5 * _VARIATIONS):
        positional, named = chance.choice(pool if chance.random() < 0.5 else pool[:originals])
        share = 1 if len(positional) + len(named) == 1 else 0.6
        positional = tuple(vary(v, chance) if chance.random() < share else v for v in positional)
        named = {k: vary(v, chance) if chance.random() < share else v for k, v in named.items()}
        pool.append((positional, named))
        parts = [*map(spell, positional), *(f"{key}={spell(value)}" for key, value in named.items())]
        if (call := f"{task.entry_point}({', '.join(parts)})") not in inputs:
            found[call] = None
        if len(found) == _VARIATIONS:
            break
    return list(found)


def _can_vary(pool: list[_Arguments]) -> bool:
    values = (value for positional, named in pool for value in (*positional, *named.values()))
    return any(value or isinstance(value, int) for value in values)


def _literal(calls: Iterable[str]) -> list[_Arguments]:
    found = []
    for call in calls:
        match parse(call):
            case ast.Module([ast.Expr(ast.Call(_, positional, named))]) if all(k.arg for k in named):
                try:
                    values = tuple(map(ast.literal_eval, positional))
                    found.append((values, {str(k.arg): ast.literal_eval(k.value) for k in named}))
                except (ValueError, TypeError, OverflowError):
                    continue
    return found
