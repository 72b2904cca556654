"""What extraction needs to know about a stub, worked out once for all of a task's replies."""

import ast
from dataclasses import dataclass
from functools import lru_cache

from epic.core.task import Task
from epic.source import functions
from epic.source.names import names_of
from epic.source.syntax import Function, Source, parse, reindent, unix_newlines


@dataclass(frozen=True, slots=True)
class Outline:
    header: str
    """The function without its docstring or placeholder, ready for a body indented by four spaces."""
    inner_imports: tuple[tuple[str, frozenset[str]], ...]
    """Each import inside the function, with the names it binds."""
    defines: frozenset[str]
    wanted: frozenset[str]
    """What the tests' set-up and example use, such as a `Node` class."""


@lru_cache(maxsize=1024)
def outline(task: Task) -> Outline:
    tree, function = functions.parse_stub(task)
    source = Source(task.stub)
    start, end = functions.definition_start(source, function), functions.signature_end(source, function)
    margin = functions.body_indent(source, function) or ""
    kept = [s for s in function.body if not (functions.is_text(s) or functions.is_placeholder(s))]
    lines = [task.stub[start:end], *(reindent(margin + source.of(s), margin, "    ") for s in kept)]
    imports = (s for s in kept if isinstance(s, ast.Import | ast.ImportFrom))
    tests = parse(f"{task.test_setup}\n{task.example}") if task.test_setup or task.example else None
    return Outline(
        header=unix_newlines("\n".join(lines)) + "\n",
        inner_imports=tuple((source.of(s), names_of([s]).binds) for s in imports),
        defines=frozenset(s.name for s in tree.body if isinstance(s, Function)),
        wanted=names_of(tests.body).reads if tests else frozenset(),
    )
