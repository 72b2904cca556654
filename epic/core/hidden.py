"""Hidden tests and reference solutions. Import-linter keeps this module from search code."""

from dataclasses import dataclass

from epic.core.task import Suite, Task


@dataclass(frozen=True, slots=True)
class Problem:
    """A task, with the hidden tests and the solution that its search must never see."""

    task: Task
    hidden: Suite | None = None
    """None for a task that comes without tests, such as a user's stub."""
    reference: str | None = None
    """A whole program that solves the task."""
