"""The inputs on which a task's candidate programs are compared, and what each program did on them."""

from dataclasses import dataclass
from typing import Any, Self

from epic.core.task import Suite
from epic.core.verdict import Outcome


@dataclass(frozen=True, slots=True)
class Probes:
    """The tests and calls that every candidate of a task is run on."""

    examples: Suite
    """Tests that are nearly always right: the docstring's, or the user's own."""
    tests: Suite
    """Tests that a model wrote, which may be wrong. There are no duplicates."""
    probes: Suite
    """Calls with no expected value."""


@dataclass(frozen=True, slots=True)
class Observation:
    """One candidate's results, in the order of the `Probes`. `dataclasses.asdict` makes JSON of it."""

    examples: tuple[Outcome, ...] = ()
    tests: tuple[Outcome, ...] = ()
    outputs: tuple[str | None, ...] = ()
    """For each probe: a digest of the result, "" if that was None, or None if there was no result."""

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        """Rebuild an observation from the fields that `dataclasses.asdict` gave."""
        examples, tests = (tuple(Outcome(**o) for o in fields[name]) for name in ("examples", "tests"))
        return cls(examples, tests, tuple(fields["outputs"]))
