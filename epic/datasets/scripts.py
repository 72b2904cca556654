"""Records of whole programs that are judged by standard input and output, as in contests."""

import json
from typing import Any

from epic.core.errors import InputError
from epic.core.hidden import Problem
from epic.core.task import SCRIPT, Suite, Task
from epic.datasets.files import Record
from epic.source.stubs import quoted

SECONDS = 10.0

# EPiC's own names come first, then those of APPS and CodeContests.
_IDS = ("task_id", "problem_id", "id", "name")
_STATEMENTS = ("prompt", "question", "description")
_EXAMPLES = ("examples", "public_tests")
_TESTS = ("test", "tests", "input_output", "private_tests", "generated_tests")
_SHAPE = 'a list such as [{"input": "1 2\\n", "output": "3\\n"}]'


def is_script(record: Record) -> bool:
    """Whether the record's tests are inputs and outputs."""
    if record.has("input_output") or record.has("public_tests"):
        return True
    lists = (record.fields.get(name) for name in (*_EXAMPLES, *_TESTS))
    pairs = (item for items in lists if isinstance(items, list) for item in items)
    return not record.has("entry_point") and any(isinstance(pair, dict) for pair in pairs)


def problem(record: Record) -> Problem:
    statement = record.text(_first_of(record, _STATEMENTS)).strip()
    examples = [pair for name in _EXAMPLES for pair in _pairs(record, name)]
    tests = [pair for name in _TESTS for pair in _pairs(record, name)]
    words = " ".join(statement.split())
    for given, printed in examples:
        if " ".join(given.split()) not in words or "output" not in words.casefold():
            statement += f"\n\nInput:\n{given.rstrip()}\nOutput:\n{printed.rstrip()}"
    stub, shown = quoted(f"{statement}\n") + "\n", "\n".join(map(_case, examples))
    task = Task(record.task_id(_first_of(record, _IDS)), stub, SCRIPT, example=shown)
    hidden = Suite(SCRIPT, tuple(map(_case, dict.fromkeys(examples + tests))), seconds=SECONDS)
    solution = record.text("canonical_solution", "")
    return Problem(task, hidden if tests else None, stub + solution if solution.strip() else None)


def _first_of(record: Record, names: tuple[str, ...]) -> str:
    return next(filter(record.has, names), names[0])


def _case(pair: tuple[str, str]) -> str:
    return f"assert {SCRIPT}({pair[0]!r}) == {pair[1].strip()!r}"


def _pairs(record: Record, name: str) -> list[tuple[str, str]]:
    value = record.fields.get(name) or []
    try:
        table = json.loads(value) if isinstance(value, str) else value
        if isinstance(table, list):
            return [(_text(row["input"]), _text(row["output"])) for row in table]
        if table.get("fn_name"):
            raise InputError(
                f"{record.place}: these tests call {table['fn_name']}, and use no standard input. "
                'Remove the task, or give it a stub as "prompt" and asserts as "test".'
            )
        columns = (table[key + "s"] if key + "s" in table else table[key] for key in ("input", "output"))
        return [(_text(given), _text(printed)) for given, printed in zip(*columns, strict=True)]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise record.wrong(name, _SHAPE) from None


def _text(value: Any) -> str:
    """A text, a number or a list of lines, as a stream holds it."""
    if value is None or isinstance(value, dict):
        raise TypeError
    text = "\n".join(map(_line, value)) if isinstance(value, list) else str(value)
    return text.replace("\r\n", "\n").removesuffix("\n") + "\n"


def _line(value: Any) -> str:
    if isinstance(value, list):
        raise TypeError
    return _text(value).removesuffix("\n")
