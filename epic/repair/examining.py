"""Decides what a patch for failing tests is worth: tests it, looks for tricks, and reduces it."""

from collections.abc import Callable, Mapping, Sequence

from epic.core.suites import Failure, PatchVerdict
from epic.repair.attempts import Attempt, Patch
from epic.repair.failing_test import source_of
from epic.repair.reduction import Reducer
from epic.repair.sources import Sources, Texts

Judge = Callable[[Mapping[str, bytes]], PatchVerdict]
"""Runs the tests with new contents for some files."""
_TEST_CHARACTERS = 20_000


class Examiner:
    def __init__(
        self, sources: Sources, judge: Judge, failure: Failure, test_text: Callable[[str], str | None]
    ) -> None:
        """`failure` is the bug's first. `test_text` returns a test file's text, and otherwise None."""
        self._sources, self._judge, self._test_text = sources, judge, test_text
        self._test = failure.test
        self._evidence = {failure: ""}
        """For each failure that a prompt may have shown, its text once that was needed."""
        self._verdicts: dict[object, PatchVerdict] = {}

    @property
    def reducer(self) -> Reducer:
        for failure, text in self._evidence.items():
            if not text:
                source = source_of(failure, self._test_text, _TEST_CHARACTERS)
                self._evidence[failure] = "\n".join(
                    [source, failure.assertion, failure.parameters, failure.message]
                )
        return Reducer(self._sources, "\n".join(self._evidence.values()))

    def examine(self, files: Texts, code: str, earlier: Sequence[Texts]) -> Attempt:
        """Return the attempt that a patch makes. If it is plausible, it holds the reduced patch.

        Args:
            files: The patch.
            code: The patch as later prompts should show it.
            earlier: The partial fixes that it was built on, oldest first.
        """
        verdict, reducer = self._verdict(files), self.reducer
        overfit = reducer.overfit(files) if verdict.status == "plausible" or verdict.fixed else ""
        # A true fix may lie beside a special case, or beside the unused import of a missing module.
        rest = files
        if overfit:
            rest = reducer.without_special_cases(files)
        elif verdict.status != "plausible":
            rest = reducer.without_unused(files, imports=True)
        if rest and rest != files and not reducer.overfit(rest) and self._verdict(rest).status == "plausible":
            files, verdict, overfit = rest, self._verdict(rest), ""
        if overfit:
            return Attempt(code, "overfitted", self._patch(files), (Failure(self._test, overfit),))
        if verdict.status == "plausible":
            files = reducer.reduced(files, self._outcome, earlier)
        for failure in verdict.failures[:1]:
            self._evidence.setdefault(failure, "")
        return Attempt(code, verdict.status, self._patch(files), verdict.failures[:1], verdict.fixed)

    def _verdict(self, files: Texts) -> PatchVerdict:
        key = tuple(sorted(files.items()))
        if key not in self._verdicts:
            self._verdicts[key] = self._judge(self._sources.encoded(files))
        return self._verdicts[key]

    def _outcome(self, files: Texts) -> tuple[str, int]:
        verdict = self._verdict(files)
        return verdict.status, 0 if verdict.status == "plausible" else verdict.fixed

    def _patch(self, files: Texts) -> Patch:
        return Patch.of({path: (self._sources.text(path), text) for path, text in files.items()})
