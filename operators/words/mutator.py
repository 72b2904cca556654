"""Word mutation: Algorithm 2 of the EPiC paper. It calls no model."""

import random
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

from epic.core.errors import InputError
from epic.core.notices import warn_once

if TYPE_CHECKING:
    from epic.operators.words.grammar import WordSite
    from epic.operators.words.lexicon import Lexicon

Choice = Literal["top", "threshold", "best"]
_MINILM_CEILING = 0.6


class Change(NamedTuple):
    start: int
    """In the original text."""
    old: str
    new: str


@dataclass(frozen=True)
class WordMutator:
    """Replaces words of prose with synonyms of the same part of speech, inflection and case."""

    probability: float = 0.4
    """That a word with a usable synonym is replaced."""
    choice: str = "top"
    """Draw from the `top_n` most similar synonyms, from those above `threshold`, or take the best."""
    top_n: int = 10
    threshold: float = 0.7
    vectors: str = "minilm"
    """"minilm", a name that gensim's downloader knows, or a file."""

    def __post_init__(self) -> None:
        if not 0 <= self.probability <= 1:
            raise InputError(f"The mutation probability must be from 0 to 1, not {self.probability}.")
        if self.choice not in get_args(Choice):
            raise InputError(f"The word choice must be top, threshold or best, not {self.choice!r}.")
        if self.top_n < 1:
            raise InputError(
                f"The number of synonyms to draw from (top n) must be 1 or more, not {self.top_n}."
            )
        if not -1 <= self.threshold <= 1:
            raise InputError(f"The similarity threshold must be from -1 to 1, not {self.threshold}.")

    def load(self) -> None:
        """Load the word data now. Raises InputError if it cannot be had."""
        ranked_by_minilm = self._lexicon.has_vectors and self.vectors == "minilm"
        if ranked_by_minilm and self.choice == "threshold" and self.threshold >= _MINILM_CEILING:
            warn_once(
                f"With the minilm vectors, hardly any synonym has a similarity above {self.threshold}, so "
                "words will seldom change. Try --similarity-threshold 0.3, or other --vectors."
            )

    def sources(self) -> dict[str, str]:
        """Return the names of the thesaurus and the vectors in use."""
        from epic.operators.words import lexicon

        return lexicon.sources(self.vectors)

    def mutate(self, text: str, rng: random.Random, protected: Collection[str] = ()) -> str:
        """Return the text with some words replaced. `protected` words are never replaced or introduced."""
        return apply(text, self.changes(text, rng, protected))

    def changes(self, text: str, rng: random.Random, protected: Collection[str] = ()) -> list[Change]:
        """Return the replacements that `mutate` would make, in the order of the text."""
        self.load()
        names = {name.lower() for name in protected}
        changes: list[Change] = []
        for site in _sites(text):
            if site.word.lower() in names or site.lemma in names:
                continue
            options = self._options(text, site, names)
            if options and rng.random() < self.probability:
                changes += rng.choice(options)
        return changes

    @property
    def _lexicon(self) -> "Lexicon":
        from epic.operators.words import lexicon

        return lexicon.load(self.vectors)

    def _options(self, text: str, site: "WordSite", names: set[str]) -> list[list[Change]]:
        lexicon = self._lexicon
        related = lexicon.related(site.lemma, site.pos, site.tag)
        if self.choice == "threshold" and lexicon.has_vectors:
            related = tuple(r for r in related if r.similarity is not None and r.similarity > self.threshold)
        options = [_replace(text, site, r.word) for r in related if names.isdisjoint((r.word, r.lemma))]
        # An "a" that is also a parameter's name must not turn into "an".
        options = [o for o in options if len(o) == 1 or names.isdisjoint(("a", "an"))]
        return options[: {"top": self.top_n, "best": 1}.get(self.choice)]


def apply(text: str, changes: list[Change]) -> str:
    """Return the text with the changes made. They must be in the order of the text."""
    parts, end = [], 0
    for start, old, new in changes:
        parts += [text[end:start], new]
        end = start + len(old)
    return "".join(parts) + text[end:]


@lru_cache(maxsize=512)
def _sites(text: str) -> tuple["WordSite", ...]:
    from epic.operators.words.grammar import sites

    return tuple(sites(text))


def _replace(text: str, site: "WordSite", word: str) -> list[Change]:
    from epic.operators.words.grammar import article_for

    changes = [Change(site.start, site.word, _cased(word, like=site.word))]
    if site.article is not None:
        old = text[site.article : site.start].rstrip()
        if (new := _cased(article_for(word), like=old)) != old:
            changes.insert(0, Change(site.article, old, new))
    return changes


def _cased(word: str, like: str) -> str:
    return word.capitalize() if like[0].isupper() else word
