"""A file's bytes as plain text, and the way back that disturbs nothing else."""

import codecs
import re
from dataclasses import dataclass

from epic.core.text import encoding_of
from epic.source.diffs import kept_lines
from epic.source.edits import EditFailed, split_lines
from epic.source.syntax import unix_newlines

_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),  # Before UTF-16, whose mark it starts with.
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


@dataclass(frozen=True, slots=True)
class TextFile:
    text: str
    """Every line ending is LF."""
    lines: tuple[str, ...]
    """Without their endings, and counted as a compiler does: a form feed ends no line."""
    _endings: tuple[str, ...]
    _encoding: str
    _mark: bytes

    @classmethod
    def of(cls, data: bytes) -> "TextFile":
        mark, encoding = _detect(data)
        raw = data[len(mark) :].decode(encoding)
        text = unix_newlines(raw)
        return cls(text, tuple(split_lines(text)), tuple(re.findall(r"\r\n?|\n", raw)), encoding, mark)

    def encode(self, new_text: str) -> bytes:
        """The file with this text. Raises EditFailed for a character that its encoding lacks."""
        lines = split_lines(unix_newlines(new_text))
        raw = "".join(line + end for line, end in zip(lines, self._endings_for(lines), strict=True))
        try:
            return self._mark + raw.encode(self._encoding)
        except UnicodeEncodeError as error:
            character = ascii(raw[error.start])
            raise EditFailed(f"The file's encoding, {self._encoding}, cannot hold {character}.") from error

    def _endings_for(self, lines: list[str]) -> list[str]:
        """A new line ends as the line it replaces did, or else as its neighbour does."""
        known = self._endings or ("\n",)
        kept = kept_lines(self.lines, lines)
        endings: list[str] = []
        origin = -1
        for index, line in enumerate(lines):
            origin = kept.get(index, origin + 1)
            ending = known[min(origin, len(known) - 1)]
            merges = not line and ending == "\n" and endings[-1:] == ["\r"]
            endings.append("\r" if merges else ending)
        if lines and lines[-1] and len(self._endings) < len(self.lines):
            endings[-1] = ""
        return endings


def _detect(data: bytes) -> tuple[bytes, str]:
    """The byte order mark, and an encoding that gives the same bytes back. Latin-1 always does."""
    guesses = [(mark, encoding) for mark, encoding in _MARKS if data.startswith(mark)]
    for mark, encoding in [*guesses, (b"", encoding_of(data, is_source=True)), (b"", "utf-8")]:
        try:
            if mark + data[len(mark) :].decode(encoding).encode(encoding) == data:
                return mark, encoding
        except (UnicodeError, LookupError):
            continue
    return (codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""), "latin-1"
