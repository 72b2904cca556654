"""The one place that reads users' files, however their editor or shell saved them."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from epic.core.errors import InputError
from epic.core.home import expanded
from epic.core.text import encoding_of

MAX_BYTES = 256 * 2**20
"""After decompression. The largest public dataset has 11 MB."""
MAX_DEPTH = 100

# Files joined with `cat` have a byte order mark between records; DOS tools end a file with Ctrl-Z.
_GAP = re.compile(r"[\s\ufeff\x1a]*")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_KINDS = {dict: "an object", list: "a list", str: "text", bool: "true or false", type(None): "null"}


@dataclass(frozen=True, slots=True)
class Record:
    fields: dict[str, Any]
    place: str
    """For messages: "tasks.jsonl, line 3"."""

    def has(self, name: str) -> bool:
        """Null counts as absent, since a table's export writes it for every empty cell."""
        return self.fields.get(name) is not None

    def text(self, name: str, default: str | None = None) -> str:
        """A text field, which is required unless it has a default."""
        if default is not None and not self.has(name):
            return default
        value = self.fields.get(name)
        if not isinstance(value, str):
            raise self.wrong(name, "text")
        return encodable(value)

    def texts(self, name: str) -> tuple[str, ...]:
        value = self.fields.get(name)
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise self.wrong(name, "a list of strings")
        return tuple(map(encodable, value))

    def task_id(self, name: str = "task_id") -> str:
        value = self.fields.get(name)
        if type(value) is int or (type(value) is float and value.is_integer()):
            return str(int(value))
        if not isinstance(value, str) or not value.strip():
            raise self.wrong(name, "a name or a whole number")
        return encodable(value).strip()

    def wrong(self, name: str, wanted: str) -> InputError:
        if name in self.fields:
            found = json.dumps(self.fields[name], default=str)
            shown = found if len(found) <= 40 else found[:40] + "..."
            return InputError(f'{self.place}: "{name}" must be {wanted}, not {shown}.')
        present = ", ".join(list(self.fields)[:12]) or "none"
        return InputError(f'{self.place}: "{name}" is missing. Add it as {wanted}. Fields found: {present}.')


def read_text(path: str | Path) -> str:
    """A file's text with "\\n" line ends: UTF-8, UTF-16 or UTF-32, gzipped or not."""
    data = read_bytes(path)
    encoding = encoding_of(data, is_source=Path(path).suffix == ".py")
    try:
        text = data.decode(encoding)
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        name = encoding.removesuffix("-sig").upper()
        raise InputError(f"{path}, line {line}: this is not {name} text. Save the file as UTF-8.") from None
    if "\0" in text:
        raise InputError(f"{path} holds binary data, not text. Unpack it, or save it as UTF-8.")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_records(path: str | Path) -> Iterator[Record]:
    """The objects of a JSON Lines file or a JSON array, in order."""
    scanner = _Scanner(read_text(path), str(path))
    while scanner.peek():
        if scanner.take("["):
            yield from scanner.rest_of_array()
        else:
            yield scanner.record()


def read_toml(path: str | Path) -> dict[str, Any]:
    import tomllib

    try:
        table = tomllib.loads(read_text(path))
    except RecursionError:
        raise _too_deep(str(path)) from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    _check_depth(table, str(path))
    return table


def read_bytes(path: str | Path) -> bytes:
    """A file's contents, unpacked if it is gzipped. Raises InputError if it cannot be read."""
    try:
        with expanded(path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if data.startswith(b"\x1f\x8b") and len(data) <= MAX_BYTES:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path} is a damaged or incomplete gzip file. Copy or download it again.") from None
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{path} is a folder. Name a file in it.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} holds more than the limit of {MAX_BYTES // 2**20} MB. Split it.")
    return data


class _Scanner:
    """Walks over JSON values, not lines: a record may span lines, and a string may hold U+2028."""

    def __init__(self, text: str, name: str) -> None:
        self._text, self._name = text, name
        self._at = self._counted = 0
        self._line = 1
        self._records_on_line = 0
        self._decoder = json.JSONDecoder(object_pairs_hook=_unique_keys)

    def peek(self) -> str:
        """The next character that is not a gap, or "" at the end."""
        if gap := _GAP.match(self._text, self._at):
            self._at = gap.end()
        return self._text[self._at : self._at + 1]

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self._at += found
        return found

    def rest_of_array(self) -> Iterator[Record]:
        while not self.take("]"):
            if not self.peek():
                raise InputError(f'{self._place()}: the array has no closing "]". Was the file cut short?')
            yield self.record()

    def record(self) -> Record:
        start, place = self._at, self._place()
        self._records_on_line += 1
        if self._records_on_line > 1:
            place += f", record {self._records_on_line}"
        value = self._decode(place)
        if not isinstance(value, dict):
            kind = _KINDS.get(type(value), "a number")
            raise InputError(f"{place}: found {kind}. Each record must be a JSON object, in braces.")
        if sum(self._text.count(bracket, start, self._at) for bracket in "[{") > MAX_DEPTH:
            _check_depth(value, place)
        self.take(",")
        return Record(value, place)

    def _decode(self, place: str) -> object:
        try:
            value, self._at = self._decoder.raw_decode(self._text, self._at)
        except RecursionError:
            raise _too_deep(place) from None
        except json.JSONDecodeError as error:
            raise InputError(
                f"{place}: not valid JSON ({error.msg.removesuffix(' at')} at line {error.lineno}, "
                f"column {error.colno}). Mend or remove this record."
            ) from None
        except _RepeatedKey as error:
            raise InputError(f'{place}: the field "{error}" appears twice. Keep one.') from None
        except ValueError:
            raise InputError(f"{place}: a number has too many digits. Write it as a string.") from None
        return value

    def _place(self) -> str:
        if lines := self._text.count("\n", self._counted, self._at):
            self._line += lines
            self._records_on_line = 0
        self._counted = self._at
        return f"{self._name}, line {self._line}"


class _RepeatedKey(Exception):
    pass


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if fields.setdefault(key, value) != value and fields[key] is not value:
            raise _RepeatedKey(key)
    return fields


def _check_depth(value: dict[str, Any], place: str) -> None:
    level: list[Any] = [value]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is list or type(child) is dict
        ]
        if not level:
            return
    raise _too_deep(place)


def _too_deep(place: str) -> InputError:
    return InputError(f"{place}: values are nested beyond the limit of {MAX_DEPTH} levels. Flatten them.")


def encodable(text: str) -> str:
    """JSON can spell half of an emoji, as in a reply that was cut off. UTF-8 cannot."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
