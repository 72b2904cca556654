"""The gensim vectors that rank synonyms: MiniLM's input embeddings, a gensim download, or a file."""

import contextlib
import io
import pickle
import shutil
import socket
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from epic.core.errors import InputError
from epic.core.home import expanded, home
from epic.core.notices import log
from epic.core.seeds import digest

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TIMEOUT = 10.0
MAX_WORDS = 100_000
"""Read from a word2vec or GloVe file. They list the commonest words first, and the rest only costs memory."""

_FILE = "vectors.kv"


def minilm_folder(words: Collection[str]) -> Path:
    """Return the cache folder of MiniLM's vectors for this vocabulary."""
    return home("words") / f"minilm-{digest(sorted(words))[:12]}"


def minilm(words: Collection[str]) -> "KeyedVectors | None":
    """Return vectors for `words` and MiniLM's own whole words, or None if it cannot be downloaded."""
    folder = minilm_folder(words)
    if (cached := _cached(folder)) is not None:
        return cached
    try:
        weights, tokenizer = _fetch("model.safetensors"), _fetch("tokenizer.json")
    except Exception as error:  # The hub's client raises its transport's errors, which share no base.
        log.debug("Cannot download %s: %s", MINILM, error)
        return None
    return _store(_embed(words, weights, tokenizer), folder)


def named(name: str) -> "KeyedVectors":
    """Return the vectors in a file, or those that gensim's downloader knows by this name."""
    path = expanded(name)
    if path.is_file():
        return _read(path)
    if not name or path.name != name or path.suffix:
        raise InputError(f"There is no file of word vectors at {name!r}. Check the path, or use 'minilm'.")
    folder = home("words") / f"gensim-{name}"
    if (cached := _cached(folder)) is not None:
        return cached
    return _store(_read(_download(name)), folder)


def _cached(folder: Path) -> "KeyedVectors | None":
    if not folder.exists():
        return None
    try:
        return _load(folder)
    except (OSError, ValueError, EOFError, pickle.UnpicklingError, AttributeError, ImportError):
        shutil.rmtree(folder, ignore_errors=True)  # Damaged, or from another gensim: build it again.
        return None


def _store(vectors: "KeyedVectors", folder: Path) -> "KeyedVectors":
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        vectors.save(str(draft / _FILE), separately=["vectors"])
        try:
            draft.rename(folder)
        except OSError:
            if not folder.exists():  # Otherwise another process was first, with the same vectors.
                raise
    return _load(folder)


def _load(folder: Path) -> "KeyedVectors":
    from gensim.models import KeyedVectors

    return KeyedVectors.load(str(folder / _FILE), mmap="r")


def _fetch(file: str) -> str:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

    cached = try_to_load_from_cache(MINILM, file)
    if isinstance(cached, str):
        return cached
    # One try first: with no network, the download alone retries aloud for half a minute.
    get_hf_file_metadata(hf_hub_url(MINILM, file), timeout=TIMEOUT)
    return hf_hub_download(MINILM, file)


def _embed(words: Collection[str], weights: str, tokenizer_file: str) -> "KeyedVectors":
    """Each word's vector is the mean of its word pieces' embeddings."""
    from gensim.models import KeyedVectors
    from safetensors import safe_open
    from tokenizers import Tokenizer

    with safe_open(weights, framework="numpy") as tensors:
        table = tensors.get_tensor("embeddings.word_embeddings.weight")
    tokenizer: Any = Tokenizer.from_file(tokenizer_file)
    if hasattr(tokenizer, "compile"):  # From tokenizers 1.0, only a compiled tokenizer encodes.
        tokenizer = tokenizer.compile()
    pieces = {w: [i] for w, i in tokenizer.get_vocab().items() if w.isascii() and w.isalpha() and len(w) > 2}
    for word in set(words) - pieces.keys():
        encoding = tokenizer.encode(word, add_special_tokens=False)
        pieces[word] = [i for i, real in zip(encoding.ids, encoding.attention_mask, strict=True) if real]
    vectors = KeyedVectors(table.shape[1], count=len(pieces), dtype=np.float32)
    for word in sorted(pieces):
        vectors.add_vector(word, table[pieces[word]].mean(axis=0))
    return vectors


def _download(name: str) -> Path:
    import gensim.downloader

    kept = Path(gensim.downloader.BASE_DIR, name, f"{name}.gz")
    if kept.is_file():
        return kept
    previous = socket.getdefaulttimeout()
    socket.setdefaulttimeout(TIMEOUT)  # gensim's downloader takes no timeout.
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # Its progress bar would mix with our results.
            return Path(gensim.downloader.load(name, return_path=True))
    except Exception as error:  # It raises plain Exception for a bad checksum.
        raise InputError(
            f"Cannot get the word vectors {name!r} through gensim's downloader: {error}\n"
            "Give 'minilm', the path of a file, or a name that `python -m gensim.downloader --info` lists."
        ) from error
    finally:
        socket.setdefaulttimeout(previous)


def _read(path: Path) -> "KeyedVectors":
    from gensim.models import KeyedVectors
    from gensim.utils import open as open_compressed

    try:
        with open_compressed(str(path), "rb") as file:
            first, second = file.readline(100_000), file.readline(100_000)
        if first.startswith(b"\x80"):  # A pickle, as gensim's own `save` writes.
            model = KeyedVectors.load(str(path), mmap=None if path.suffix in (".gz", ".bz2") else "r")
            vectors = getattr(model, "wv", model)
        else:
            has_header = len(first.split()) == 2
            binary = has_header and not second.partition(b" ")[2].strip().decode("latin-1").isprintable()
            binary |= has_header and len(second.split()) != int(first.split()[1]) + 1
            vectors = KeyedVectors.load_word2vec_format(
                str(path), binary=binary, no_header=not has_header, limit=MAX_WORDS if has_header else None
            )
        if not len(vectors.index_to_key) or not vectors.vector_size:
            raise ValueError("it holds no vectors")
    except Exception as error:  # gensim's parsers fail in many ways on a file of another kind.
        raise InputError(
            f"Cannot read word vectors from {path}: {error}. Give a word2vec, GloVe or gensim file."
        ) from error
    return vectors
