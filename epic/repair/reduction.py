"""Reduces an accepted patch to its fix, and tests what is left.

Deleting whatever the tests can do without would also delete the parts of a fix that no test covers. So a
change goes only if it is dead code, a loss in passing, or a stopgap that the tests need no more.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from epic.repair.sources import Sources, Texts
from epic.source.cleanup.dead_code import without_dead_code
from epic.source.cleanup.overfitting import Overfit, find_overfit
from epic.source.cleanup.restoring import with_annotations, with_comments_and_layout
from epic.source.cleanup.unused import without_unused_definitions, without_unused_imports
from epic.source.diffs import changes, kept_lines
from epic.source.edits import split_lines
from epic.source.languages import is_python
from epic.source.trees import tree_digest

Outcome = Callable[[Texts], object]
"""Tests a patch. Two patches are equally good if the results are equal."""
_Rule = Callable[[Texts, str], Iterator[str]]
"""Yields simpler texts for one file of a patch, each with a single change."""

_MOST_TRIALS = 12
"""How often the tests may run for stopgaps, and again for clean-ups that are tried one at a time."""


@dataclass(frozen=True)
class Reducer:
    sources: Sources
    evidence: str
    """The failing tests, or the report and its script."""

    def reduced(self, patch: Texts, outcome: Outcome, earlier: Sequence[Texts] = ()) -> dict[str, str]:
        """Return the cleanest form of a patch that has its outcome.

        Args:
            patch: An accepted patch.
            outcome: Tests a patch. It is not called if there is nothing to reduce.
            earlier: The partial fixes that `patch` was built on, oldest first.
        """

        def passes(other: Texts) -> bool:
            changed = self.sources.changed(other)
            return bool(changed) and outcome(changed) == outcome(patch)

        files = self._without_stopgaps(patch, earlier, outcome, passes)
        rules = (self._restorations, self._dead_code, self._unused_definitions, self._unused_imports)
        cleanest = _simplified(files, rules)
        if cleanest != files and not passes(cleanest):
            cleanest = _simplified(files, rules, passes)
        return self.sources.changed(cleanest)

    def without_unused(self, patch: Texts, *, imports: bool = False) -> dict[str, str]:
        """Return the patch without the definitions, and on request the imports, that nothing uses."""
        rules = [self._unused_definitions, self._unused_imports] if imports else [self._unused_definitions]
        texts = _simplified(patch, rules)
        return {path: text for path, text in texts.items() if text != self.sources.text(path)}

    def overfit(self, patch: Texts) -> str:
        """Return why the patch only tricks the tests, or "" if there is no sign of that."""
        found = (self._overfit(patch, path) for path in patch)
        return next((one.reason for one in found if one), "")

    def without_special_cases(self, patch: Texts) -> dict[str, str]:
        """Return the patch without its branches for the tests' own values. A real fix may lie beside them."""

        def rule(files: Texts, path: str) -> Iterator[str]:
            found = self._overfit(files, path)
            if found and found.without is not None:
                yield found.without

        return self.sources.changed(_simplified(patch, [rule]))

    def _without_stopgaps(
        self, patch: Texts, earlier: Sequence[Texts], outcome: Outcome, passes: Callable[[Texts], bool]
    ) -> dict[str, str]:
        files, trials = dict(patch), 0
        for before, step in reversed(list(zip([{}, *earlier], earlier, strict=False))):
            hunks = [
                (path, hunk)
                for path, text in step.items()
                for hunk in _hunks(self.sources.text(path, before), text)
            ]
            for path, hunk in hunks:
                undone = hunk.undone(files[path]) if path in files else None
                if undone is None or tree_digest(path, undone) is None or trials == _MOST_TRIALS:
                    continue
                trials += 1
                if not passes(files | {path: undone}):
                    continue
                # A hunk that the tests never needed may be a part of the fix that they do not cover.
                step_without = {**step, path: hunk.undone(step[path]) or ""}
                if len(hunks) == 1 or outcome(step_without) != outcome(step):
                    files[path] = undone
        return files

    def _overfit(self, patch: Texts, path: str) -> Overfit | None:
        return find_overfit(path, self.sources.text(path), patch[path], self.evidence)

    def _restorations(self, patch: Texts, path: str) -> Iterator[str]:
        if is_python(path):
            yield from with_annotations(self.sources.text(path), patch[path])
        yield from with_comments_and_layout(path, self.sources.text(path), patch[path])

    def _dead_code(self, patch: Texts, path: str) -> Iterator[str]:
        if is_python(path):
            yield from without_dead_code(self.sources.text(path), patch[path])

    def _unused_definitions(self, patch: Texts, path: str) -> Iterator[str]:
        if is_python(path):
            wanted = "\n".join([self.evidence, *(text for other, text in patch.items() if other != path)])
            elsewhere = partial(self._elsewhere, patch, path)
            yield from without_unused_definitions(
                path, self.sources.text(path), patch[path], wanted, elsewhere
            )

    def _unused_imports(self, patch: Texts, path: str) -> Iterator[str]:
        if is_python(path):
            elsewhere = partial(self._elsewhere, patch, path)
            yield from without_unused_imports(path, self.sources.text(path), patch[path], elsewhere)

    def _elsewhere(self, patch: Texts, path: str, pattern: str) -> bool:
        texts = [self.evidence, *(text for other, text in patch.items() if other != path)]
        return any(re.search(pattern, text) for text in texts) or self.sources.mentions(
            pattern, sorted(patch)
        )


def _simplified(
    patch: Texts, rules: Sequence[_Rule], passes: Callable[[Texts], bool] | None = None
) -> dict[str, str]:
    """Apply the rules until none has more to offer. With `passes`, keep only the changes that pass."""
    files, trials = dict(patch), 0
    seen = set(files.items())
    refused: set[tuple[str, frozenset[str]]] = set()
    while True:
        offers = ((path, text) for rule in rules for path in patch for text in rule(files, path))
        for path, text in offers:
            change = path, frozenset(split_lines(text)) ^ frozenset(split_lines(files[path]))
            if (path, text) in seen or change in refused:
                continue
            trials += 1
            if passes is None or (trials <= _MOST_TRIALS and passes(files | {path: text})):
                seen.add((path, text))
                files = files | {path: text}
                break
            refused.add(change)
        else:
            return files


@dataclass(frozen=True)
class _Hunk:
    """One run of lines that an earlier edit changed."""

    lines: Sequence[str]
    """The whole file after that edit."""
    added: range
    removed: Sequence[str]

    def undone(self, text: str) -> str | None:
        """Return a later text of the file without this change, or None if nothing of it is left there."""
        lines = split_lines(text)
        moved = {old: new for new, old in kept_lines(self.lines, lines).items()}
        left = [moved[index] for index in self.added if index in moved]
        if left:
            # Where a later edit rewrote some of the hunk, its lines stand in for the removed ones.
            at, restored = left[0], self.removed if len(left) == len(self.added) else []
        elif not self.added and self.added.start - 1 in moved:
            at, restored = moved[self.added.start - 1] + 1, self.removed
        else:
            return None
        rest = [line for index, line in enumerate(lines) if index >= at and index not in left]
        return "\n".join([*lines[:at], *restored, *rest, ""])


def _hunks(old: str, new: str) -> list[_Hunk]:
    before, after = split_lines(old), split_lines(new)
    return [
        _Hunk(after, added, before[removed.start : removed.stop]) for removed, added in changes(before, after)
    ]
