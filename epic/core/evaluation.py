"""What a fitness function is given."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Evaluation:
    """One measurement of a prompt: of one program when solving a task, or on one item when tuning."""

    solved: bool
    """Whether it passed all the tests that the search may see."""
    progress: float
    """At most 1. For a program, the share of those tests that it passed."""
    tokens: int
    output: str = ""
    """The program. When tuning, a failed attempt."""
    feedback: str = ""
    """For a program, the tests that it failed and what happened in each."""
