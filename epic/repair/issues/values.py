"""What the stages hand to each other."""

from collections.abc import Sequence
from dataclasses import dataclass

from epic.repair.sources import Texts
from epic.sandbox.project.regressions import Comparison
from epic.sandbox.project.scripts import ScriptRun


@dataclass(frozen=True, slots=True)
class Issue:
    """All that a search is told of its bug."""

    id: str
    report: str
    project: str
    commit: str = ""


@dataclass(frozen=True, slots=True)
class Reproduction:
    script: str
    run: ScriptRun
    behaviour: str
    """The expected and the wrong behaviour, in words."""
    by_status: bool
    """It fails with the bug, and a patch that makes it pass is taken to fix that."""


@dataclass
class Candidate:
    """A distinct patch, and what is known of it so far."""

    number: int
    files: Texts
    """Empty for a diff that does not apply."""
    diff: str
    origin: str
    votes: int = 1
    """How many samples had its syntax trees."""
    rating: int = 0
    """The model's opinion. It counts only where nothing that ran tells patches apart."""
    tests: Comparison | None = None
    fixes: bool | None = None
    """Whether the script shows the expected behaviour. None if that is not known."""
    output: str = ""
    further: bool = False
    """The script still shows a fault, but another one."""
    overfit: str = ""
    """Why it only tricks the script, if it does."""
    earlier: Sequence[Texts] = ()
    """The partial fixes that it was built on, oldest first."""

    @property
    def status(self) -> str:
        if not self.files:
            return "invalid"
        if self.overfit:
            return "overfitted"
        if self.tests and self.tests.broken:
            return "regression"
        return {True: "validated", False: "failing", None: "unvalidated"}[self.fixes]

    @property
    def progress(self) -> tuple[int, ...]:
        """All zeros for a patch that changes nothing that can be seen."""
        tests = self.tests or Comparison()
        return bool(self.fixes), -len(tests.broken), len(tests.mended), self.further

    @property
    def merit(self) -> tuple[int, ...]:
        return not self.overfit, *self.progress, self.rating, self.votes, -len(self.diff), -self.number
