"""Turn records into problems, telling each record's form from its fields."""

from collections.abc import Iterable

from epic.core.errors import InputError
from epic.core.hidden import Problem
from epic.datasets import bigcodebench, evalplus, humaneval, mbpp, scripts
from epic.datasets.files import Record


def to_problems(records: Iterable[Record], path: object) -> tuple[Problem, ...]:
    problems = []
    places: dict[str, str] = {}
    for record in records:
        problem = _problem(record)
        task_id = problem.task.id
        if task_id in places:
            raise InputError(f'{record.place}: the id "{task_id}" is taken by {places[task_id]}. Change one.')
        places[task_id] = record.place
        problems.append(problem)
    if not problems:
        raise InputError(f'{path} holds no tasks. Write one JSON object a line: "task_id" and "prompt".')
    return tuple(problems)


def _problem(record: Record) -> Problem:
    if record.has("base_input") or record.has("plus_input"):
        return evalplus.from_inputs(record)
    if evalplus.has_coded_tests(record):
        return evalplus.from_code(record)
    if record.has("test_list"):
        return mbpp.problem(record)
    if record.has("complete_prompt"):
        return bigcodebench.problem(record)
    if scripts.is_script(record):
        return scripts.problem(record)
    return humaneval.problem(record)
