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
    def __init__(self, base_url: str | None, key_variable: str | None = None) -> None:
        """`key_variable` is None for OpenAI's own variables, and "" to send no key."""
        parts = _split(base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI)
        self.takes_openai_variables = key_variable is None
        self.key_variable = "OPENAI_API_KEY" if key_variable is None else key_variable
        self.key = _key(self.key_variable, required=bool(key_variable))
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
        return _is_openai(self.host) and not self.key

    @property
    def how_to_give_a_key(self) -> str:
        if self.key_variable:
            return f"Set {self.key_variable}."
        return (
            "None was sent, since a key goes only to the address that it was given for. Name the key's "
            "variable with --api-key-env, or with api_key_env in the model's [[models]] table."
        )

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


def shares_key(base_url: str, main_url: str | None, *, own_variable: bool) -> bool:
    """Whether the main model's key may go here too: to the same server, or OpenAI's variable to OpenAI."""
    other = Address(base_url, "")
    return other.origin == Address(main_url, "").origin or (_is_openai(other.host) and not own_variable)


def _is_openai(host: str) -> bool:
    return f".{host}".endswith(".api.openai.com")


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


def _key(variable: str, *, required: bool) -> str:
    key = os.environ.get(variable, "").strip()
    if required and not key:
        raise InputError(f"api_key_env names {variable}, which is not set. Put the key in that variable.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds a line break or a character outside ASCII. Copy the key again.")
    return key
