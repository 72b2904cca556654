"""Keeps the candidates that are new, and that the tests catch."""

from collections import Counter
from collections.abc import Iterator

from epic.bugs.journal import TrialJournal
from epic.bugs.subject import Mutant, Subject
from epic.core.suites import Failure
from epic.datasets.bugs.made import MadeBug
from epic.sandbox.project.runner import ProjectRunner
from epic.source.edits import EditFailed

_OUTDATED = ("NameError", "ImportError", "ModuleNotFoundError")
"""Old code that fails so needs a name that has gone since. That is not the bug that its commit fixed."""


class MutantFilter:
    def __init__(self, subject: Subject, runner: ProjectRunner, journal: TrialJournal) -> None:
        self._subject, self._runner, self._journal = subject, runner, journal
        self._seen: set[tuple[str, int, str]] = set()
        self._numbers = Counter[str]()
        self._costly: list[Mutant] = []
        self.tried = 0

    def attempt(self, candidate: Mutant) -> MadeBug | None:
        """One that a long test runs is put off: it is slow to make, and so is every verdict on it."""
        if self._runner.long_tests.isdisjoint(self._subject.tests(candidate)):
            return self._bug(candidate)
        self._costly.append(candidate)
        return None

    def put_off(self) -> Iterator[MadeBug]:
        yield from filter(None, map(self._bug, self._costly))

    def _bug(self, candidate: Mutant) -> MadeBug | None:
        failures = self._failures(candidate) if self._is_new(candidate) else ()
        if not failures or (candidate.origin == "commit" and failures[0].message.startswith(_OUTDATED)):
            return None
        name = candidate.function.name
        self._numbers[name] += 1
        return MadeBug(
            id=f"{name}/{self._numbers[name]}",
            path=candidate.path,
            function=name,
            origin=candidate.origin,
            source=candidate.source,
            report=candidate.message or _symptom(failures[0]),
            edit=candidate.edit,
            failing=tuple(failure.test for failure in failures),
            failure=failures[0],
        )

    def _is_new(self, candidate: Mutant) -> bool:
        path, function = candidate.path, candidate.function
        tree = self._subject.tree(path, function, candidate.edit)
        if tree is None or tree == self._subject.tree(path, function):
            return False
        known = len(self._seen)
        self._seen.add((path, function.first, tree))
        return len(self._seen) > known

    def _failures(self, candidate: Mutant) -> tuple[Failure, ...]:
        try:
            contents = self._subject.contents(candidate)
        except EditFailed:
            return ()
        self.tried += 1
        return self._journal.try_fault({candidate.path: contents}, self._subject.tests(candidate))


def _symptom(failure: Failure) -> str:
    """What a user could report: what they ran and what came of it."""
    if not failure.assertion:
        return f"Something now fails with:\n{failure.message}"
    return f"This used to work:\n{failure.assertion}\nNow it fails with:\n{failure.message}"
