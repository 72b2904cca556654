"""The word lists of `vocabulary.toml`."""

import tomllib
from importlib.resources import files

Senses = dict[tuple[str, str], tuple[str, ...]]
"""From a lemma and its part of speech to the lemmas that may replace it."""

_DATA = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text(encoding="utf-8"))

WORD_CLASS: dict[str, str] = {
    word: name for name, words in _DATA["grammar"].items() for word in words.split()
}
KEPT = frozenset(_DATA["keep"]["words"].split()) | frozenset(WORD_CLASS)
KEPT_NOUNS = frozenset(_DATA["keep"]["nouns"].split())
PHRASES: tuple[str, ...] = tuple(_DATA["keep"]["phrases"])
NEVER_INTRODUCED = KEPT | frozenset(_DATA["keep"]["unwelcome"].split())


def _senses() -> Senses:
    listed = {
        (lemma, pos): tuple(words.split())
        for pos, entries in _DATA["senses"].items()
        for lemma, words in entries.items()
    }
    dead_ends: Senses = {(word, pos): () for (_, pos), words in listed.items() for word in words}
    return dead_ends | listed


SENSES = _senses()
