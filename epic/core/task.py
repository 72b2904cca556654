"""What a search may know about a task. What it may not know is in `epic.core.hidden`."""

from dataclasses import dataclass

SCRIPT = "__main__"
"""The entry point of a whole program. Tests call it with the standard input, and get what it prints."""


@dataclass(frozen=True, slots=True)
class Task:
    """A function, some methods or a whole program for a model to write."""

    id: str
    stub: str
    """A module that parses: imports and helpers, then the signatures and docstrings of what to write.

    For a whole program, it is a docstring alone.
    """
    entry_point: str
    """What to write: a function's name, `Class.method`, several of those joined by `+`, or `SCRIPT`."""
    test_setup: str = ""
    """Code that any test of this task needs first, such as MBPP's `test_imports`. Never sent to a model."""
    example: str = ""
    """An assert that the stub does not show, and that a run may choose to: MBPP's first.

    For a whole program, its examples as asserts, one a line.
    """

    @property
    def targets(self) -> list[str]:
        """The functions and methods to write, in the stub's order."""
        return self.entry_point.split("+")

    @property
    def top_names(self) -> list[str]:
        """The names by which tests reach the targets: those of functions and classes."""
        return list(dict.fromkeys(target.partition(".")[0] for target in self.targets))

    @property
    def is_script(self) -> bool:
        """Whether it asks for a whole program, which reads standard input."""
        return self.entry_point == SCRIPT

    @property
    def is_function(self) -> bool:
        """Whether it asks for one top-level function, which then ends the stub."""
        return self.entry_point.isidentifier() and not self.is_script


@dataclass(frozen=True, slots=True)
class Suite:
    """Tests of one task. They run after the program, and see its names unless `setup` rebinds them."""

    entry_point: str
    cases: tuple[str, ...]
    """Each is Python source that passes by raising nothing: usually one assert."""
    setup: str = ""
    seconds: float = 2.0
    """CPU time allowed to each case."""
