"""Where an endpoint is, kept apart from the secrets that open it."""

import base64
import os
import re
from contextlib import suppress
from urllib.parse import SplitResult, parse_qsl, quote, quote_plus, unquote, urlencode, urlsplit

from epic.core.errors import InputError

OPENAI = "https://api.openai.com/v1"
HIDDEN = "[hidden]"
_PUBLIC_QUERY = ("api-version",)
_PARTLY_MASKED = re.compile(r"[\w-]{1,40}\*{4,}[\w-]{1,40}")


class Address:
    def __init__(self, base_url: str | None) -> None:
        parts = _split(base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI)
        self.key = _key()
        self.host = parts.hostname or ""
        self.origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}"
        self.root = self.origin + parts.path.rstrip("/").removesuffix("/chat/completions")
        self.query = dict(parse_qsl(parts.query))
        public = urlencode({name: self.query[name] for name in _PUBLIC_QUERY if name in self.query})
        self.public = f"{self.root}?{public}" if public else self.root

        secrets = [self.key, *(value for name, value in self.query.items() if name not in _PUBLIC_QUERY)]
        self.headers: dict[str, str] = {}
        if parts.username or parts.password:
            user, password = unquote(parts.username or ""), unquote(parts.password or "")
            basic = base64.b64encode(f"{user}:{password}".encode()).decode()
            self.headers["Authorization"] = f"Basic {basic}"
            secrets += [password or user, basic]
        spellings = {spell(secret) for secret in secrets if secret for spell in (str, quote, quote_plus)}
        self._secrets = sorted(spellings, key=len, reverse=True)

    @property
    def lacks_key(self) -> bool:
        return self.host == "api.openai.com" and not self.key

    def clean_reply(self, text: str) -> str:
        """Hide secrets, but not stand-in keys such as "EMPTY" or "test", which code may well contain."""
        for secret in self._secrets:
            if not _is_stand_in(secret):
                text = text.replace(secret, HIDDEN)
        return text

    def clean_message(self, text: str) -> str:
        """Hide every secret, and what is left of one that the server masked."""
        text = self.clean_reply(text)
        for secret in filter(_is_stand_in, self._secrets):
            text = re.sub(rf"(?<![\w.]){re.escape(secret)}(?!\w|\.\w)", HIDDEN, text)
        return _PARTLY_MASKED.sub(HIDDEN, text)


def _is_stand_in(secret: str) -> bool:
    return len(secret) < 6 or (len(secret) < 12 and secret.isalnum() and not re.search(r"\D\d|\d\D", secret))


def _split(url: str) -> SplitResult:
    url = url.strip()
    with suppress(ValueError):
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna")
        if parts.scheme in ("http", "https") and host and parts.port != 0 and not re.search(r"[\0- ]", url):
            return parts
    # The text is not repeated: it may hold a password, or be a key pasted in the wrong place.
    raise InputError(
        "The base URL (--base-url or OPENAI_BASE_URL) is not an http:// or https:// address. "
        "Write it like http://localhost:8080/v1."
    )


def _key() -> str:
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError(
            "OPENAI_API_KEY holds a line break or a character outside ASCII. Copy the key again."
        )
    return key
