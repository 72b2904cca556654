"""Finds rows whose inputs are near-duplicates, also of rows that are known only by a fingerprint.

A text's features are its words and its pairs of adjacent words. A feature that many rows share is part of
their template, or a common word, and is ignored. So rows that fill one template differently stay apart.
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

import numpy as np

from epic.datasets.fields import folded

_ALIKE = 0.6
"""Near-duplicates share this much: of their distinctive features, or of the longer one's words in a run."""
_COMMON_SHARE, _COMMON_ROWS = 0.05, 5
"""A feature is common if more than this share of the rows, and more than this many rows, have it."""
_LARGEST_SHARE = 0.2
"""A chain of similar rows is not followed beyond this share of all rows, or no split could be made."""
_PROBES, _MOST_CANDIDATES = 8, 100
"""A row is compared with those that share one of its 8 rarest features, if at most 100 rows have that."""
_EXACT_DIGITS, _HASHES, _AGREEING = 12, 64, 37
"""A fingerprint is a hash of the words, then one hex digit for each of 64 MinHashes. Texts that share 55% of
their distinctive features agree in 37 of these on average, chance included."""
# Chinese, Japanese and Thai put no spaces between words, so each of their characters counts as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+|\S")
_PUNCTUATION = re.compile(r"""[.,;:!?'"_\u2013-\u201f\u2026\u3001\u3002]|(?<=[a-z])-(?=[a-z])""")


def exact_hash(text: str) -> str:
    """Return the start of a text's fingerprint, which only its words decide."""
    return hashlib.sha256(" ".join(_words(text)).encode()).hexdigest()[:_EXACT_DIGITS]


def exact_hashes(fingerprints: Collection[str]) -> set[str]:
    return {one[:_EXACT_DIGITS] for one in fingerprints}


class Inputs:
    """The inputs of a set of rows, which are referred to by their positions."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts
        self._words = [_words(text) for text in texts]
        self._features = [{*words, *map(" ".join, pairwise(words))} for words in self._words]
        self._rows_with: defaultdict[str, list[int]] = defaultdict(list)
        for row, features in enumerate(self._features):
            for feature in features:
                self._rows_with[feature].append(row)
        self._common = max(_COMMON_ROWS, _COMMON_SHARE * len(texts))
        self._distinctive = [
            {one for one in features if len(self._rows_with[one]) <= self._common}
            for features in self._features
        ]

    def clusters(self) -> list[int]:
        """Return, for each row, the first row of its cluster of near-duplicates."""
        first_with: dict[tuple[str, ...], int] = {}
        leader = [first_with.setdefault(tuple(words), row) for row, words in enumerate(self._words)]
        sizes, largest = Counter(leader), max(self._common, _LARGEST_SHARE * len(leader))

        def root(row: int) -> int:
            while leader[row] != row:
                row = leader[row]
            return row

        for _, *pair in sorted(self._alike_pairs(), reverse=True):
            first, second = sorted(map(root, pair))
            if first != second and sizes[first] + sizes[second] <= largest:
                leader[second] = first
                sizes[first] += sizes[second]
        return [root(row) for row in range(len(leader))]

    def fingerprint(self, row: int) -> str:
        """Return hashes by which the row and its near-duplicates can be known again. They hold no text."""
        exact = exact_hash(self._texts[row])
        digests = (
            hashlib.shake_128(one.encode()).digest(4 * _HASHES) for one in self._distinctive[row] or [exact]
        )
        lowest = np.frombuffer(b"".join(digests), "<u4").reshape(-1, _HASHES).min(axis=0)
        return exact + "".join(f"{value & 15:x}" for value in lowest.tolist())

    def matching(self, fingerprints: Collection[str]) -> set[int]:
        """Return the rows that one of these fingerprints was taken from, or that resemble such a row.

        A row that is present is matched exactly, since `clusters` finds its near-duplicates more surely.
        """
        if not fingerprints:
            return set()
        own, known = [exact_hash(text) for text in self._texts], exact_hashes(fingerprints)
        found, present = {row for row, exact in enumerate(own) if exact in known}, set(own)
        absent = [one[_EXACT_DIGITS:] for one in fingerprints if one[:_EXACT_DIGITS] not in present]
        sketches = np.array([list(one.encode()) for one in absent if len(one.encode()) == _HASHES], np.uint8)
        for row in range(len(own)) if len(sketches) else ():
            sketch = np.frombuffer(self.fingerprint(row)[_EXACT_DIGITS:].encode(), np.uint8)
            if (sketches == sketch).sum(axis=1).max() >= _AGREEING:
                found.add(row)
        return found

    def _alike_pairs(self) -> Iterator[tuple[float, int, int]]:
        """Each pair of near-duplicates, after its similarity."""
        compared: set[tuple[int, int]] = set()
        for row, features in enumerate(self._features):
            counts = ((len(self._rows_with[one]), one) for one in features)
            shared = sorted(pair for pair in counts if 1 < pair[0] <= _MOST_CANDIDATES)
            for other in {other for _, one in shared[:_PROBES] for other in self._rows_with[one]} - {row}:
                pair = (min(row, other), max(row, other))
                if pair not in compared:
                    compared.add(pair)
                    if (similarity := self._similarity(*pair)) >= _ALIKE:
                        yield similarity, *pair

    def _similarity(self, first: int, second: int) -> float:
        ours, theirs = self._distinctive[first], self._distinctive[second]
        shared = len(ours & theirs)
        jaccard = shared / (len(ours) + len(theirs) - shared) if shared else 0.0
        # A text that was copied many times has no distinctive feature left, but each copy holds it whole.
        shorter, longer = sorted((first, second), key=lambda row: len(self._words[row]))
        if self._features[shorter] <= self._features[longer]:
            inner, outer = (f" {' '.join(self._words[row])} " for row in (shorter, longer))
            if inner in outer:
                return max(jaccard, len(self._words[shorter]) / len(self._words[longer]))
        return jaccard


def _words(text: str) -> list[str]:
    """Symbols count as words, since two formulas may differ in nothing else. Prose's punctuation does not."""
    text = folded(text)
    return _WORD.findall(_PUNCTUATION.sub(" ", text)) or list(text)
