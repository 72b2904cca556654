"""Token estimates for a model whose tokenizer we do not have. Bills come from the server, not from here."""

import json
import os
import re
import threading
import time
import unicodedata
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import tiktoken
from tiktoken_ext.openai_public import r50k_pat_str  # type: ignore[import-untyped]

from epic.core.errors import InputError
from epic.core.home import home
from epic.core.notices import log

DOWNLOAD_SECONDS = 5.0
RETRY_SECONDS = 24 * 3600
_CHUNK = 20_000  # tiktoken's pattern overflows its stack on a very long run of one character.
_PIECE = re.compile(r"[^\r\n\w]?[^\W\d]+|\d{1,3}| ?[^\s\w]+[\r\n]*|\s+")
_loading = threading.Lock()


@dataclass(frozen=True, slots=True)
class Estimator:
    """Counts with a vocabulary or, without one, takes four bytes for a token."""

    encoding: tiktoken.Encoding | None = None

    @property
    def name(self) -> str:
        return self.encoding.name if self.encoding else "bytes"

    def count(self, text: str) -> int:
        """Markers such as `<|endoftext|>` are plain text."""
        if self.encoding is None:
            return -(-_size(text) // 4)
        encode = self.encoding.encode_ordinary
        return sum(len(encode(text[start : start + _CHUNK])) for start in range(0, len(text), _CHUNK))


def first_source() -> str:
    """Where to start looking for a vocabulary."""
    source = os.environ.get("EPIC_VOCABULARY") or "tiktoken"
    if source not in ("tiktoken", "gpt2", "bytes"):
        raise InputError(f"EPIC_VOCABULARY is {source!r}. Set it to tiktoken, gpt2 or bytes.")
    return source


def estimator(model: str) -> Estimator:
    """The best estimator within reach."""
    source = first_source()
    if source == "bytes":
        return Estimator()
    with _loading:
        own = _load(_vocabulary_of(model)) if source == "tiktoken" else None
        return Estimator(own or _load("gpt2"))


def most(text: str) -> int:
    """No tokenizer makes more tokens than bytes, though some first expand characters such as ligatures."""
    if text.isascii():
        return len(text)
    return max(_size(text), _size(unicodedata.normalize("NFKD", text)))


def fewest(text: str) -> int:
    """A cautious floor that needs no vocabulary: words, numbers and runs of punctuation or space."""
    return min(len(_PIECE.findall(text)), len(text) // 4)


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _vocabulary_of(model: str) -> str:
    try:
        return tiktoken.encoding_name_for_model(model.rpartition("/")[2])
    except KeyError:
        return "cl100k_base"


@cache
def _load(name: str) -> tiktoken.Encoding | None:
    if name != "gpt2":
        return _download(name, lambda: tiktoken.get_encoding(name))
    with suppress(OSError, ValueError, KeyError):
        return _gpt2(cached=True)
    return _download(name, lambda: _gpt2(cached=False))


def _download(name: str, fetch: Callable[[], tiktoken.Encoding]) -> tiktoken.Encoding | None:
    """Wait briefly for a vocabulary, unless it failed within a day. tiktoken has no timeout of its own."""
    failure = home("vocabularies") / f"{name}.failed"
    with suppress(OSError):
        if time.time() - failure.stat().st_mtime < RETRY_SECONDS:
            return None
    outcome: Future[tiktoken.Encoding] = Future()

    def work() -> None:
        try:
            outcome.set_result(fetch())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=work, name=f"download {name}", daemon=True).start()
    try:
        return outcome.result(DOWNLOAD_SECONDS)
    except Exception as error:  # Each library and proxy fails in its own way, and an estimate can do without.
        log.info("The %s vocabulary is out of reach (%s); estimates are rougher.", name, type(error).__name__)
        with suppress(OSError):
            failure.touch()
        return None


def _gpt2(*, cached: bool) -> tiktoken.Encoding:
    from huggingface_hub import hf_hub_download

    path = hf_hub_download("openai-community/gpt2", "vocab.json", local_files_only=cached)
    vocabulary = json.loads(Path(path).read_bytes())
    del vocabulary["<|endoftext|>"]
    # The file spells each unprintable byte as a character from U+0100 on.
    unprintable = [byte for byte in range(256) if byte == 32 or not chr(byte).isprintable()]
    to_byte = dict(enumerate(unprintable, 256))
    ranks = {token.translate(to_byte).encode("latin-1"): rank for token, rank in vocabulary.items()}
    return tiktoken.Encoding("gpt2", pat_str=r50k_pat_str, mergeable_ranks=ranks, special_tokens={})
