"""Finds the secrets in a shell command, and hides them in other text."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Self
from urllib.parse import unquote

HIDDEN = "[hidden]"
_VALUE = r"""((?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s"'\\;&|])+)"""
_NAMED = r"(?:token|secret|passw(?:or)?d|passphrase|credentials?|apikey|(?<![a-z])(?:key|pass|pwd?|pat|auth))"
_PLACES = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"://[^\s/:@]*:([^\s/]+)@",
        r"://([\w.~%-]{16,})@",
        rf"""[?&][\w-]*(?:{_NAMED}|sig|signature)=([^\s&"']+)""",
        r"""\b(?:Bearer|Authorization: *\w+) +([^\s"']+)""",
        rf"""(?<![^\s;|("'])[\w.-]*(?:{_NAMED}|secret_key_base)(?:_?\d+)?={_VALUE}""",
        rf"(?<!\S)--[\w-]*{_NAMED} +(?!-){_VALUE}",
        # Whatever its name, a long run of letters and digits is a key.
        r"""=["']?([\w-]*(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{20}[\w.+/=-]*)""",
    )
)
_HARMLESS = re.compile(r"""["']?(\$\{?\w+\}?|\$\(.*|\d{0,3}|true|false|yes|no|on|off|none)["']?""", re.I)
_SHORTEST, _FRAGMENT = 6, 8


class Redacted(str):
    """A command that reads, prints and is stored with its secrets hidden. Only `revealed` has them."""

    revealed: str

    def __new__(cls, command: str) -> Self:
        command = command.revealed if isinstance(command, Redacted) else command
        self = super().__new__(cls, _blank(command, list(_spans(command))))
        self.revealed = command
        return self


def restores(command: object, stored: str | None) -> bool:
    """Whether a command is the stored one with its secrets. A run that stored none took it from a file."""
    if not isinstance(command, str):
        return False
    return Redacted(command) == Redacted(stored) if stored else Redacted(command) != command


def secrets_in(command: str) -> list[str]:
    """Each secret as a program would get it, and as it would decode it from a URL."""
    found = []
    for start, end in _spans(command):
        try:
            secret = " ".join(shlex.split(command[start:end]))
        except ValueError:
            secret = command[start:end]
        found += [secret, unquote(secret)]
    return list(dict.fromkeys(found))


def hide(text: str, secrets: Sequence[str]) -> str:
    """Hide the secrets, and what is left of them where a long value was shortened.

    Stand-ins such as "test" stay, as they would hide ordinary words.
    """
    parts = {
        secret[start : start + _FRAGMENT]
        for secret in secrets
        if len(secret) >= _SHORTEST
        for start in range(max(1, len(secret) - _FRAGMENT + 1))
    }
    found = re.finditer(f"(?=({'|'.join(map(re.escape, sorted(parts)))}))", text) if parts else ()
    return _blank(text, [match.span(1) for match in found])


def _spans(command: str) -> Iterator[tuple[int, int]]:
    for pattern in _PLACES:
        yield from (found.span(1) for found in pattern.finditer(command) if not _HARMLESS.fullmatch(found[1]))


def _blank(text: str, spans: list[tuple[int, int]]) -> str:
    kept, done = list[str](), 0
    for start, end in sorted(spans):
        if start > done or not kept:
            kept += [text[done:start], HIDDEN]
        done = max(done, end)
    return "".join(kept) + text[done:]
