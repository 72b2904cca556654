"""HumanEval+ and MBPP+, in both of EvalPlus's forms: inputs with a reference, and tests as code."""

import contextlib
import json
from dataclasses import replace

from epic.core.hidden import Problem
from epic.core.task import Suite, Task
from epic.datasets import humaneval, mbpp
from epic.datasets.files import Record
from epic.datasets.sandboxed import loader

INPUT_SECONDS = 10.0
"""For one input: the program's time and the reference's, which runs beside it."""
TASK_SECONDS = 60.0
"""For tests as code, where one case holds all of a task's inputs."""

_GROUPS = ("base", "plus")
_LOOP = "for i, (inp, exp) in enumerate(zip(inputs, results)):"
# As published, HumanEval/32's test unpacks a float, so that no program can pass.
_BROKEN, _MENDED = "_poly(*candidate(*inp), inp)", "abs(_poly(*inp, candidate(*inp)))"


def has_coded_tests(record: Record) -> bool:
    test = record.fields.get("test")
    return isinstance(test, str) and _LOOP in test


def from_code(record: Record) -> Problem:
    """These tests run to megabytes, and are not parsed here."""
    test = record.text("test")
    if record.has("test_list"):
        plain = mbpp.problem(record)
        task = plain.task
        data, loop, body = test.rpartition(_LOOP)
        hidden = Suite(
            task.entry_point,
            (loop + body,),
            f"{task.test_setup}\n{data}",
            mbpp.time_limit(task, TASK_SECONDS),
        )
        return replace(plain, hidden=hidden)
    task = humaneval.task_of(record)
    hidden = Suite(
        task.entry_point, (f"check({task.entry_point})",), test.replace(_BROKEN, _MENDED), TASK_SECONDS
    )
    return Problem(task, hidden, humaneval.reference_of(record, task))


def from_inputs(record: Record) -> Problem:
    """One case for each input, kept as text. The sandbox computes the expected value from the reference."""
    reference, number = record.text("canonical_solution"), mbpp.number(record.task_id())
    if number is None:
        task = humaneval.task_of(record)
        reference = task.stub + reference
    else:
        task = _mbpp_task(record, reference)
    arguments = f"{reference!r}, {task.entry_point!r}, {_tolerance(record)!r}, {number!r}"
    setup = loader("judge") + "".join(f"_{group} = _judge['Judge']({arguments})\n" for group in _GROUPS)
    cases = tuple(
        f"_{group}.check({task.entry_point}, {text!r})"
        for group in _GROUPS
        for text in _inputs(record, f"{group}_input")
    )
    if not cases:
        raise record.wrong("base_input", "at least one list of arguments")
    return Problem(
        task, Suite(task.entry_point, cases, setup, mbpp.time_limit(task, INPUT_SECONDS)), reference
    )


def _mbpp_task(record: Record, reference: str) -> Task:
    """The prompt is a bare docstring: the description, then one assert."""
    lines = record.text("prompt").strip().removeprefix('"""').removesuffix('"""').strip().split("\n")
    example = [lines.pop().strip()] if lines[-1].startswith("assert ") else []
    return mbpp.task_of(record, "\n".join(lines), reference, example)


def _tolerance(record: Record) -> float:
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        if 0 <= (atol := float(record.fields.get("atol") or 0)) < float("inf"):
            return atol
    raise record.wrong("atol", "a number, 0 or more")


def _inputs(record: Record, name: str) -> list[str]:
    inputs = record.fields.get(name) or []  # Mbpp/793 has {} for none.
    if not isinstance(inputs, list) or not all(isinstance(arguments, list) for arguments in inputs):
        raise record.wrong(name, "a list of lists of arguments")
    return list(map(json.JSONEncoder(separators=(",", ":"), check_circular=False).encode, inputs))
