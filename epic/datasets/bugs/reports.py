"""Read a bug report. It is prose and pasted output, so a stray byte is no reason to refuse it."""

import re
import sys
from pathlib import Path

from epic.core.errors import InputError
from epic.core.home import expanded
from epic.core.notices import log
from epic.core.text import encoding_of

MAX_BYTES = 64 * 2**20
MAX_CHARACTERS = 100_000

_COLOURS = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")


def read_report(path: str | Path) -> str:
    """The text of a file, or of standard input if the path is `-`."""
    piped = str(path) == "-"
    name = "The report on standard input" if piped else str(path)
    try:
        data = _piped() if piped else _stored(Path(path))
    except FileNotFoundError:
        raise InputError(
            f"{name} does not exist. Give a file that holds the report, or - to pipe it in."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read the report {path}: {error.strerror}. Give a text file.") from None
    if len(data) > MAX_BYTES:
        raise InputError(
            f"{name} is larger than {MAX_BYTES // 2**20} MB. Keep the description and the error."
        )
    return tidy_report(_decoded(data), name)


def tidy_report(text: str, name: str) -> str:
    """With LF line ends and no terminal colours. Of a long one, the start and the end, where the error is."""
    if "\0" in text:
        raise InputError(f"{name} holds binary data, not text. Save it as plain text or Markdown.")
    text = _COLOURS.sub("", text).replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n").strip()
    if not any(map(str.isalpha, text)):
        raise InputError(
            f"{name} {'has no words' if text else 'is empty'}. Describe the bug, or paste its error."
        )
    if len(text) <= MAX_CHARACTERS:
        return text
    half = MAX_CHARACTERS // 2
    log.warning(
        "%s has %s characters. Only the first and last %s are used.", name, f"{len(text):,}", f"{half:,}"
    )
    return f"{text[:half]}\n[...]\n{text[-half:]}"


def _piped() -> bytes:
    if sys.stdin is None:
        return b""
    if sys.stdin.isatty():
        log.info("Type or paste the report, then press Ctrl-D.")
    return sys.stdin.buffer.read(MAX_BYTES + 1)


def _stored(path: Path) -> bytes:
    with expanded(path).open("rb") as file:
        return file.read(MAX_BYTES + 1)


def _decoded(data: bytes) -> str:
    encoding = encoding_of(data)
    text = data.decode(encoding, errors="replace")
    is_legacy = encoding == "utf-8" and text.replace("\ufffd", "").isascii()
    return data.decode("cp1252", errors="replace") if is_legacy and b"\xef\xbf\xbd" not in data else text
