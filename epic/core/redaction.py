"""Keeps a test command's possible secrets out of all that is stored or shown."""

import hashlib
import re
from collections.abc import Sequence
from typing import Self
from urllib.parse import unquote

from epic.core.harmless import RANDOM_TEXT, SECRET_NAME, unknown_parts, unquoted

HIDDEN = "[hidden]"
_SHORTEST, _FRAGMENT = 6, 8
_IN_ADDRESS = re.compile(r"://(?:[^\s/:@]*:)?([^\s/]+)@|[?&;][\w-]+=([^\s&;]+)")
_LITERAL = re.compile(r"""'([^']*)'|"([^"]*)\"""")


class Redacted(str):
    """A command whose text has only what is known to be harmless. `revealed` is the whole command.

    Since the text itself is redacted, the command is safe wherever it is printed or stored.
    """

    revealed: str

    def __new__(cls, command: str) -> Self:
        command = command.revealed if isinstance(command, Redacted) else command
        self = super().__new__(cls, _blank(command, [(one.start, one.end) for one in unknown_parts(command)]))
        self.revealed = command
        return self

    def checksum(self) -> str | None:
        """Return a checksum of the hidden parts that may choose what runs, or None if there are none.

        It tells `./check.sh fast` from `./check.sh slow`, which would otherwise be taken for the same run.
        Likely secrets are left out, so they may be rotated. In case another part is a secret too, the hash
        is slow, and too short to confirm a guess.
        """
        parts = ((one.name, self.revealed[one.start : one.end]) for one in unknown_parts(self.revealed))
        choices = [
            text
            for name, text in parts
            if not (SECRET_NAME.search(name) or RANDOM_TEXT.search(text) or _IN_ADDRESS.search(text))
        ]
        if not choices:
            return None
        salt = str(self).encode(errors="replace")
        return hashlib.scrypt(ascii(choices).encode(), salt=salt, n=2**14, r=8, p=1, dklen=2).hex()


def restores(command: object, stored: str | None) -> bool:
    """Whether `command` is the `stored` one with its hidden parts.

    A run that stored no command took it from a bugs file, so any command with hidden parts may restore it.
    """
    if not isinstance(command, str):
        return False
    return Redacted(command) == Redacted(stored) if stored else Redacted(command) != command


def secrets_in(command: str) -> list[str]:
    """Return the texts to hide in the command's output: each hidden part, as a program would get it.

    Of an address or of inline source, only the values count. The rest is words that tracebacks need.
    """
    found: list[str] = []
    for part in unknown_parts(command):
        text = unquoted(command[part.start : part.end])
        pattern = _LITERAL if part.name in ("-c", "-e") else _IN_ADDRESS
        values = [match[1] or match[2] or "" for match in pattern.finditer(text)]
        if not values and not (pattern is _LITERAL and re.search(r"[\s(]", text)):
            values = [text, re.split(r"[:= ]", text)[-1]]  # The second is for `user:password` and the like.
        found += [*values, *map(unquote, values)]
    return list(dict.fromkeys(found))


def hide(text: str, secrets: Sequence[str]) -> str:
    """Return the text without the secrets, and without what is left of one that was shortened.

    A very short value, such as "test", stays, because hiding it would hide ordinary words.
    """
    parts = {
        secret[start : start + _FRAGMENT]
        for secret in secrets
        if len(secret) >= _SHORTEST
        for start in range(max(1, len(secret) - _FRAGMENT + 1))
    }
    found = re.finditer(f"(?=({'|'.join(map(re.escape, sorted(parts)))}))", text) if parts else ()
    return _blank(text, [match.span(1) for match in found])


def _blank(text: str, spans: list[tuple[int, int]]) -> str:
    kept, done = list[str](), 0
    for start, end in sorted(spans):
        if start > done or not kept:
            kept += [text[done:start], HIDDEN]
        done = max(done, end)
    return "".join(kept) + text[done:]
