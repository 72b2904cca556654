"""What a repair may know about a benchmark's bug. Its true fix is in `epic.datasets.bugs.solved`."""

from dataclasses import dataclass

from epic.core.suites import Failure
from epic.core.task import Suite

_NO_SUITE = Suite("", ())


@dataclass(frozen=True, slots=True)
class Bug:
    """A lone program has a `suite`. A bug in a project has `failing` tests and a `failure` instead."""

    id: str
    path: str
    program: str
    """The whole file, with the bug."""
    suite: Suite = _NO_SUITE
    assertions: tuple[str, ...] = ()
    """For each of the suite's cases, the part that a prompt shows."""
    location: tuple[int, int] | None = None
    """The first and last faulty line, if they are given. For missing lines, last is first - 1."""
    function: str = ""
    """The outermost faulty function, by its dotted name within the file, such as `Stack.pop`."""
    report: str = ""
    """The bug in words: the message of the commit that fixed it, or else its symptom."""
    failing: tuple[str, ...] = ()
    failure: Failure | None = None
    """How the first of the failing tests fails."""
