"""What running a program against tests showed."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["passed", "failed", "error", "timeout", "memory", "crashed"]
"""failed: a wrong answer. error: another exception, or no such function. crashed: the process ended."""


@dataclass(frozen=True, slots=True)
class Outcome:
    """The result of one test case."""

    status: Status
    detail: str = ""
    """Short, and the same on every run: no addresses, temporary paths or times."""


@dataclass(frozen=True, slots=True)
class Verdict:
    """The results of a program on a suite of tests."""

    outcomes: tuple[Outcome, ...]
    """One for each case, in order; up to the first failure if the run was asked to stop there."""

    @property
    def passed(self) -> bool:
        """Whether there were tests, and all of them passed."""
        return bool(self.outcomes) and self.first_failure is None

    @property
    def first_failure(self) -> Outcome | None:
        """The first outcome that is not a pass, or None."""
        return next((outcome for outcome in self.outcomes if outcome.status != "passed"), None)
