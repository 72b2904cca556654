"""The files that one reply's edits are being made to."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from epic.source.diffs import changes
from epic.source.edits import EditFailed, split_lines
from epic.source.locations import Location

_PATH = re.compile(r"[\w./-]+\.\w+")
_HEADING_LINES = 4


@dataclass
class WorkingCopy:
    read: Callable[[str], str | None]
    """The text of a file that may be changed, or None."""
    shown: Sequence[Location]
    """What the prompt showed, best first."""
    unseen: Mapping[str, Sequence[range]]
    """The lines within those places that it left out."""
    changed: dict[str, str] = field(default_factory=dict)

    def text(self, path: str) -> str:
        return self.changed[path] if path in self.changed else self._original(path)

    def write(self, path: str, text: str) -> None:
        self.changed[path] = text

    def places(self, path: str) -> list[Location]:
        """As they lie after the edits so far."""
        own = [place for place in self.shown if place.path == path]
        return (
            [p.moved(self._original(path), self.changed[path]) for p in own] if path in self.changed else own
        )

    def paths(self, heading: str) -> list[str]:
        """The file that the last lines of this text name, if they name one."""
        shown = list(dict.fromkeys(place.path for place in self.shown))
        for name in reversed(_PATH.findall("\n".join(heading.rstrip().split("\n")[-_HEADING_LINES:]))):
            for spelling in dict.fromkeys([name, re.sub(r"^[ab.]/", "", name)]):
                if own := [path for path in shown if f"/{path}".endswith(f"/{spelling}")]:
                    return own
                if self.read(spelling) is not None:
                    return [spelling]
        return []

    def quotes(self, path: str, code: str) -> bool:
        """Whether the file had this code before the reply changed it."""
        return (
            path in self.changed and f"\n{_squeezed(code)}\n\n" in f"\n{_squeezed(self._original(path))}\n\n"
        )

    def require_seen(self, path: str, old: str, new: str) -> None:
        """Refuse a rewrite that drops a stretch which the prompt left out."""
        lines, original = split_lines(old), split_lines(self._original(path))
        removed = [r for r, added in changes(lines, split_lines(new)) if len(r) > len(added)]
        lost = {_squeezed("\n".join(lines[r.start : r.stop])) for r in removed}
        for gap in self.unseen.get(path, ()):
            hidden = _squeezed("\n".join(original[gap.start - 1 : gap.stop - 1]))
            if hidden and hidden not in _squeezed(new) and any(hidden in text for text in lost):
                raise EditFailed(
                    "It drops lines that were not shown. Use SEARCH and REPLACE on the lines that change."
                )

    def _original(self, path: str) -> str:
        return self.read(path) or ""


def _squeezed(code: str) -> str:
    return "\n".join(line.strip() for line in code.strip().split("\n"))
