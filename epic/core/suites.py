"""What running a project's own tests showed. Paths are relative to the project, with forward slashes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from epic.core.seeds import UNLESS_DEFAULT


@dataclass(frozen=True, slots=True)
class Frame:
    """One line of a traceback."""

    path: str
    line: int


@dataclass(frozen=True, slots=True)
class Failure:
    """A failing test. Its texts are short, and the same on every run."""

    test: str
    message: str
    """The error, such as "AssertionError: assert 3 == 4"."""
    assertion: str = ""
    """The test's own statement that failed."""
    frames: tuple[Frame, ...] = ()
    """The traceback within the project, outermost first."""
    parameters: str = field(default="", compare=False, metadata=UNLESS_DEFAULT)
    """The values that a parametrised test was given, as "name = value, ..."."""
    variables: str = field(default="", compare=False, metadata=UNLESS_DEFAULT)
    """The local variables of the innermost frame, in the same form."""


def load_failure(fields: Mapping[str, Any]) -> Failure:
    """Rebuild a failure from its fields as JSON holds them."""
    frames = tuple(Frame(str(frame["path"]), int(frame["line"])) for frame in fields["frames"])
    test, message, assertion = (str(fields[name] or "") for name in ("test", "message", "assertion"))
    parameters, variables = (str(fields.get(name) or "") for name in ("parameters", "variables"))
    return Failure(test, message, assertion, frames, parameters, variables)


Coverage = Mapping[str, Mapping[str, frozenset[int]]]
"""Test, then path, then the lines that the test ran."""


@dataclass(frozen=True, slots=True)
class Baseline:
    """The suite before any patch. Flaky tests are in neither `passing` nor `failures`."""

    passing: tuple[str, ...]
    failures: tuple[Failure, ...]
    flaky: tuple[str, ...] = ()
    coverage: Coverage | None = None
    """None where it cannot be measured, as in other languages."""


@dataclass(frozen=True, slots=True)
class PatchVerdict:
    """What running the project's tests on one patch showed."""

    status: Literal["plausible", "failing", "regression", "broken", "timeout", "fewer tests"]
    """failing: a test that failed still does. regression: one that passed no longer does.
    broken: the suite no longer compiles or starts."""
    failures: tuple[Failure, ...] = ()
    """Those seen before the run stopped."""
    fixed: int = 0
    """How many of the baseline's failing tests were seen to pass."""
