"""A patch, and what came of trying it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import Any, Self

from epic.core.records import rebuilt
from epic.core.suites import Failure, PatchVerdict, load_failure
from epic.source.diffs import changes, grouped
from epic.source.edits import split_lines

_COMPLAINTS = {
    "truncated": "The reply was cut off.",
    "invalid": "It is not valid code.",
    "broken": "The tests do not start with it.",
    "timeout": "The tests do not finish with it.",
    "fewer tests": "Fewer tests run with it.",
}
_NEARNESS = ("broken", "overfitted", "timeout", "fewer tests", "regression", "failing")


@dataclass(frozen=True, slots=True)
class Patch:
    """`lines` take the place of lines `first` to `last`."""

    path: str
    first: int
    last: int
    lines: tuple[str, ...]
    more: tuple["Patch", ...] = ()
    """Its further parts, in this file or in others. Their lines are numbered as before any change."""

    @classmethod
    def of(cls, texts: Mapping[str, tuple[str, str]]) -> "Patch":
        """From each file's old and new text. Changes that lie far apart are parts of their own."""
        parts = list[Patch]()
        for path, (old, new) in texts.items():
            lines = split_lines(new)
            for group in grouped(changes(split_lines(old), lines)):
                (old_start, new_start), (old_end, new_end) = group[0], group[-1]
                parts.append(
                    cls(path, old_start.start + 1, old_end.stop, tuple(lines[new_start.start : new_end.stop]))
                )
        return replace(parts[0], more=tuple(parts[1:]))

    @classmethod
    def load(cls, record: Mapping[str, Any]) -> "Patch":
        more = tuple(map(cls.load, record["more"]))
        return rebuilt(cls, record, lines=tuple(record["lines"]), more=more)

    @classmethod
    def between(cls, path: str, old: str, new: str) -> Self:
        lines = split_lines(new)
        found = changes(split_lines(old), lines) or [(range(0), range(0))]
        (old_start, new_start), (old_end, new_end) = found[0], found[-1]
        return cls(path, old_start.start + 1, old_end.stop, tuple(lines[new_start.start : new_end.stop]))

    @property
    def parts(self) -> tuple["Patch", ...]:
        return self, *self.more

    def texts(self, text_of: Callable[[str], str]) -> dict[str, str]:
        """The new text of each file that it changes."""
        texts = {part.path: text_of(part.path) for part in self.parts}
        for part in reversed(self.parts):
            texts[part.path] = part.applied(texts[part.path])
        return texts

    def applied(self, text: str) -> str:
        """With this part alone."""
        lines = split_lines(text)
        return "\n".join([*lines[: self.first - 1], *self.lines, *lines[self.last :], ""])

    def size(self, text: str) -> int:
        """How many characters this part removes and adds."""
        old, new = "\n".join(split_lines(text)[self.first - 1 : self.last]), "\n".join(self.lines)
        kept = sum(block.size for block in SequenceMatcher(None, old, new).get_matching_blocks())
        return len(old) + len(new) - 2 * kept


@dataclass(frozen=True, slots=True)
class Attempt:
    code: str
    """As the model wrote it."""
    status: str
    """A verdict's status, or overfitted. One that was never run is truncated or invalid, or else holds no
    edit: then it is a request, declined or explained."""
    patch: Patch | None = None
    failures: tuple[Failure, ...] = ()
    fixed: int = 0

    @property
    def compiles(self) -> bool:
        return self.patch is not None and self.status != "broken"

    @property
    def complaint(self) -> str:
        return _COMPLAINTS.get(self.status, "The tests fail with it.")

    @property
    def nearness(self) -> tuple[int, int]:
        """Of a wrong patch that was run: more is nearer to a fix."""
        return self.fixed, _NEARNESS.index(self.status)


def load_verdict(record: dict[str, Any]) -> PatchVerdict:
    return rebuilt(PatchVerdict, record, failures=tuple(map(load_failure, record["failures"])))
