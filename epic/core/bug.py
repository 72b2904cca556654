"""What a repair may know about a benchmark's bug. Its true fix is in `epic.datasets.bugs.solved`."""

from dataclasses import dataclass

from epic.core.task import Suite


@dataclass(frozen=True, slots=True)
class Bug:
    id: str
    path: str
    program: str
    suite: Suite
    assertions: tuple[str, ...]
    """For each of the suite's cases, the part that a prompt shows."""
    location: tuple[int, int] | None = None
    """The first and last faulty line, if they are given. For missing lines, last is first - 1."""
