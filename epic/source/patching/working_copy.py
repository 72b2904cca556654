"""The files that one reply's edits are being made to."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from epic.source.diffs import changes
from epic.source.edits import EditFailed, split_lines
from epic.source.languages import braced_language, is_python
from epic.source.locations import Location

_PATH = re.compile(r"[\w./-]+\.\w+")
_LABEL = re.compile(
    r"^(?:\+\+\+ |\*\*\* Update File: )?[#*` ]*([\w./-]+\.[a-z]+)[*`: ]*"
    r"\s*(?:^(?:```|<source>).*\s*)?\Z",
    re.M,
)
_HEADING_LINES = 4


@dataclass
class WorkingCopy:
    """The files' texts with the edits so far, and what the model was shown of them."""

    read: Callable[[str], str | None]
    """The text of a file that may be changed, or None."""
    shown: Sequence[Location]
    """What the prompt showed, best first."""
    unseen: Mapping[str, Sequence[range]]
    """The lines within those places that it left out."""
    changed: dict[str, str] = field(default_factory=dict)

    @property
    def shown_paths(self) -> list[str]:
        return list(dict.fromkeys(place.path for place in self.shown))

    def text(self, path: str) -> str:
        return self.changed[path] if path in self.changed else self._original(path)

    def write(self, path: str, text: str) -> None:
        self.changed[path] = text

    def places(self, path: str) -> list[Location]:
        """Return the locations that were shown of a file, as they lie after the edits so far."""
        own = [place for place in self.shown if place.path == path]
        return (
            [p.moved(self._original(path), self.changed[path]) for p in own] if path in self.changed else own
        )

    def paths(self, heading: str) -> list[str]:
        """Return the files that the last lines of this text name. Several may share the name."""
        shown = self.shown_paths
        for name in reversed(_PATH.findall("\n".join(heading.rstrip().split("\n")[-_HEADING_LINES:]))):
            spellings = list(dict.fromkeys([name, re.sub(r"^[ab.]/", "", name)]))
            for spelling in spellings:
                if spelling in shown:
                    return [spelling]
                if own := [path for path in shown if path.endswith(f"/{spelling}")]:
                    return own
                if self.read(spelling) is not None:
                    return [spelling]
            # A model may put invented folders before a path, as in `path/to/shop.py`.
            if own := [path for path in shown if name.endswith(f"/{path}")]:
                return own
        return []

    def require_editable(self, heading: str) -> None:
        """Refuse an edit whose heading ends with the name of a file that cannot be changed."""
        label = file_label(heading)
        if label and not self.paths(label):
            raise EditFailed(f"{label} is no file that may be changed. Tests may not, and none may be added.")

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


def file_label(heading: str) -> str:
    """Return the path of a source file if it stands alone on the last line before some code, or else ""."""
    label = _LABEL.search(heading)
    return label[1] if label and (is_python(label[1]) or braced_language(label[1]) or "/" in label[1]) else ""


def _squeezed(code: str) -> str:
    return "\n".join(line.strip() for line in code.strip().split("\n"))
