"""Okapi BM25 over the index's columns."""

import numpy as np

from epic.source.index.project import Hits, Numbers, Scores
from epic.source.index.terms import Codes, terms_in

_K1, _B = 1.2, 0.75


def bm25(hits: Hits, weights: Scores, lengths: Scores) -> Scores:
    documents = max(1, int(np.count_nonzero(lengths)))
    holders = np.bincount(hits.which, minlength=len(weights))
    rarity = np.log(1 + (documents - holders + 0.5) / (holders + 0.5))
    damping = _K1 * (1 - _B + _B * lengths[hits.part] * documents / max(1, lengths.sum()))
    each = (weights * rarity)[hits.which] * hits.count / (hits.count + damping)
    return np.bincount(hits.part, each, len(lengths)).astype(float)


def query(text: str) -> tuple[Codes, Scores]:
    codes, counts = np.unique(np.array(terms_in(text), np.uint32), return_counts=True)
    return codes, 1 + np.log(counts)


def grouped(hits: Hits, groups: Numbers) -> Hits:
    """One row for each code in each group."""
    pairs, rows = np.unique(hits.which.astype(np.int64) << 32 | groups, return_inverse=True)
    return Hits(pairs >> 32, pairs & 0xFFFFFFFF, np.bincount(rows, hits.count).astype(float))


def scaled(scores: Scores) -> Scores:
    return scores / float(scores.max(initial=0) or 1)
