"""HumanEvalFix: HumanEval's solutions, each with a bug put in."""

import ast

from epic.core.bug import Bug
from epic.core.errors import InputError
from epic.core.task import Suite
from epic.datasets.bugs.solved import SolvedBug
from epic.datasets.files import Record
from epic.datasets.public import Download
from epic.datasets.syntax import parse

SECONDS = 1.0


class _PythonPack(Download):
    @property
    def file_name(self) -> str:
        """At its address, each language's file has the same name."""
        return "humanevalpack_python.jsonl"


SOURCE = _PythonPack(
    "humanevalfix",
    "https://github.com/bigcode-project/octopack/raw/main/evaluation/create/humaneval-x/data/python/data/"
    "humanevalpack.jsonl",
    164,
    ("task_id", "prompt", "buggy_solution", "canonical_solution", "test", "entry_point"),
)


def solved_bug(record: Record) -> SolvedBug:
    prompt, name = record.text("prompt"), record.text("entry_point")
    program = prompt + record.text("buggy_solution")
    suite, assertions = _split(record.text("test"), name, f'{record.place}: "test"')
    bug = Bug(record.task_id(), f"{record.task_id()}.py", program, suite, assertions)
    return SolvedBug.of(bug, prompt + record.text("canonical_solution"), record.place)


def _split(test: str, name: str, place: str) -> tuple[Suite, tuple[str, ...]]:
    """A case for each assert of `check`, so that a prompt can show the one that failed."""
    module = parse(test, place).body
    check = next((n for n in module if isinstance(n, ast.FunctionDef) and n.name == "check"), None)
    if check is None or len(check.args.args) != 1:
        raise InputError(f"{place} has no check function. Write the asserts in `def check(candidate):`.")
    setup = [ast.unparse(n) for n in module if n is not check and not ast.unparse(n).startswith("check(")]
    earlier = [] if (parameter := check.args.args[0].arg) == name else [f"{parameter} = {name}"]
    cases, assertions = [], []
    for statement in check.body:
        if not any(isinstance(node, ast.Assert) for node in ast.walk(statement)):
            earlier.append(ast.unparse(statement))
            continue
        if isinstance(statement, ast.Assert):
            statement.msg = None  # Most say only "This prints if this assert fails".
        assertions.append(ast.unparse(statement))
        cases.append("\n".join([*earlier, assertions[-1]]))
    return Suite(name, tuple(cases), "\n".join(setup), SECONDS), tuple(assertions)
