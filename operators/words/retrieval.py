"""Finds the worked examples that are nearest to an item, and the words nearest to a word, by embedding."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epic.core.errors import InputError
from epic.core.prompt import Demonstration
from epic.core.seeds import derive_seed

Vector = NDArray[np.float64]
_WORD = re.compile(r"[^\W_]+")
_NEIGHBOURS = 6
_DIGITS = 6
"""Similarities are rounded, so that two machines rank alike."""


def by_similarity(pool: tuple[Demonstration, ...], values: Mapping[str, str]) -> list[Demonstration]:
    """Return the pool's examples in order of their similarity to these values, the nearest first."""
    index = _index(pool)
    query = index.embed(" ".join(values.get(name, "") for name, _ in pool[0].values))
    return [pool[n] for n in np.argsort(-(index.vectors @ query).round(_DIGITS), kind="stable")]


def typical_words(own: Sequence[str], everything: Sequence[str]) -> list[str]:
    """Return the words of some texts whose embeddings best tell those texts from all the others.

    Args:
        own: The texts to describe, such as the training rows of one label.
        everything: All training texts, these included.

    Returns:
        Up to twelve words, the most typical first. A word of only one text comes after those of several.
    """
    table = _table()
    if table is None:
        return []
    counts = Counter(word for text in own for word in set(_words(text)) if word.isalpha() and word in table)
    overall = Counter(word for text in everything for word in set(_words(text)))
    index = _Index(everything)
    direction = _unit(np.mean([index.embed(text) for text in own], axis=0) - index.vectors.mean(axis=0))

    def rank(word: str) -> tuple[bool, float, str]:
        return counts[word] == 1, -round(float(_vector(word) @ direction), _DIGITS), word

    # A word that is no commoner in these texts than elsewhere cannot tell them apart.
    telling = [w for w in counts if len(w) > 2 and counts[w] / len(own) > 1.5 * overall[w] / len(everything)]
    return sorted(telling, key=rank)[: 2 * _NEIGHBOURS]


def has_vectors() -> bool:
    """Return whether MiniLM's vectors are at hand or could be downloaded."""
    return _table() is not None


def neighbours(word: str) -> list[str]:
    """Return the words whose embeddings are nearest to this one's, apart from its own inflections."""
    table, word = _table(), word.lower()
    if table is None or word not in table:
        return []
    nearest = (other for other, _ in table.most_similar(word, topn=4 * _NEIGHBOURS))
    return [other for other in nearest if other.isascii() and other[:4] != word[:4]][:_NEIGHBOURS]


class _Index:
    """A word weighs more the rarer it is in the pool."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._size = len(texts)
        self._counts = Counter(word for text in texts for word in set(_words(text)))
        self.vectors = np.array([self.embed(text) for text in texts])

    def embed(self, text: str) -> Vector:
        """Return the text's unit vector: the sum of its words' vectors, weighted by their rarity."""
        words = _words(text) or [""]
        weights = np.log((self._size + 2) / (np.array([self._counts[word] for word in words]) + 1))
        return _unit(weights @ np.array([_vector(word) for word in words]))


@lru_cache(maxsize=8)
def _index(pool: tuple[Demonstration, ...]) -> _Index:
    return _Index([" ".join(text for _, text in example.values) for example in pool])


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


@lru_cache(maxsize=20_000)
def _vector(word: str) -> Vector:
    """A word that MiniLM lacks, such as a name in code, gets a random vector and so matches only itself."""
    if (table := _table()) is None:
        raise InputError(
            "Choosing examples by similarity needs MiniLM's vectors, which cannot be downloaded."
        )
    if word in table:
        return _unit(np.array(table[word], float))
    return _unit(np.random.RandomState(derive_seed(word)).standard_normal(table.vector_size))


def _unit(vector: Vector) -> Vector:
    return vector / (float(np.linalg.norm(vector)) or 1.0)


@cache
def _table() -> Any:
    from epic.operators.words import vectors

    return vectors.minilm(())
