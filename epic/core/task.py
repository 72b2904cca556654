"""What a search may know about a task. What it may not know is in `epic.core.hidden`."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Task:
    id: str
    stub: str
    """A module that parses: imports and helpers, then the function's signature and docstring, last."""
    entry_point: str
    test_setup: str = ""
    """Code that any test of this task needs first, such as MBPP's `test_imports`. Never sent to a model."""
    example: str = ""
    """An assert that the stub does not show, and that a run may choose to: MBPP's first."""


@dataclass(frozen=True, slots=True)
class Suite:
    """Tests of one function. They run after the program, and see its names unless `setup` rebinds them."""

    entry_point: str
    cases: tuple[str, ...]
    """Each is Python source that passes by raising nothing: usually one assert."""
    setup: str = ""
    seconds: float = 2.0
    """CPU time allowed to each case."""
