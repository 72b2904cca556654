"""Read the tests that a user lets the search see: `--tests FILE`."""

from collections.abc import Sequence
from pathlib import Path

from epic.core.errors import InputError
from epic.core.task import Suite, Task
from epic.datasets.files import Record, read_records, read_text
from epic.datasets.ids import TaskIds
from epic.datasets.pytests.suites import TestFile, needed_names, python_suites
from epic.datasets.syntax import is_inert, parse


def read_tests(path: str | Path, tasks: Sequence[Task]) -> dict[str, Suite]:
    """Suites by task id, leaving out tasks with no test.

    Pass all of the dataset's tasks, not only the picked ones: an id that is not among them is an error.
    """
    if Path(path).suffix.lower() == ".py":
        suites = python_suites(_test_file(path), tasks)
    else:
        suites = _listed_suites(path, {task.id: task for task in tasks})
    if not suites:
        names = ", ".join(task.entry_point for task in tasks[:3]) + (", ..." if len(tasks) > 3 else "")
        raise InputError(
            f"{path} has no usable test of the tasks' functions ({names}). Add asserts that call them."
        )
    return suites


def tested_together(path: str, tasks: Sequence[Task]) -> list[set[str]]:
    """For each test of a Python file, the names that it needs of the program."""
    return needed_names(_test_file(path), tasks) if Path(path).suffix.lower() == ".py" else []


def _test_file(path: str | Path) -> TestFile:
    conftest = Path(path).with_name("conftest.py")
    return TestFile(read_text(path), str(path), read_text(conftest) if conftest.is_file() else "")


def _listed_suites(path: str | Path, tasks: dict[str, Task]) -> dict[str, Suite]:
    ids = TaskIds(tasks)
    suites = {}
    places: dict[str, str] = {}
    for record in read_records(path):
        task = tasks[ids.resolve(record.task_id(), record.place)]
        if task.id in places:
            raise InputError(
                f'{record.place}: "{task.id}" has tests at {places[task.id]} too. Merge the lists.'
            )
        places[task.id] = record.place
        if cases := _listed_cases(record):
            suites[task.id] = Suite(task.entry_point, cases, task.test_setup)
    return suites


def _listed_cases(record: Record) -> tuple[str, ...]:
    cases = tuple(filter(None, map(str.strip, record.texts("tests"))))
    for number, case in enumerate(cases, 1):
        place = f"{record.place}: test {number}"
        if all(map(is_inert, parse(case, place).body)):
            raise InputError(
                f"{place} checks nothing, so any code would pass. Write it as `assert f(x) == y`."
            )
    return cases
