"""Records in BigCodeBench's form: a stub, and a unittest class named `TestCases`."""

import ast

from epic.core.hidden import Problem
from epic.core.task import Suite
from epic.datasets.files import Record
from epic.datasets.humaneval import reference_of, task_of
from epic.datasets.sandboxed import loader
from epic.datasets.syntax import Import, parse

SECONDS = 60.0


def problem(record: Record) -> Problem:
    task = task_of(record, "complete_prompt")
    test, name = record.text("test"), task.entry_point
    # With its imports in the set-up, a package that is missing shows before anything runs.
    imports = [node for node in parse(test, f'{record.place}: "test"').body if isinstance(node, Import)]
    setup = "".join(f"{ast.unparse(node)}\n" for node in imports) + loader("unittests")
    case = f"_unittests['run_tests']({test!r}, {name!r}, {name})"
    return Problem(task, Suite(name, (case,), setup, SECONDS), reference_of(record, task))
