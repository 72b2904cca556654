"""Word mutation within a run."""

from collections.abc import Sequence
from functools import partial
from random import Random

from epic.core.seeds import digest
from epic.operators.rewording import Reword
from epic.operators.words.mutator import WordMutator
from epic.store.run import RunStore


def recorded_rewording(mutator: WordMutator, store: RunStore, identifiers: Sequence[str] = ()) -> Reword:
    """Each result is recorded, so that a replay needs no word data."""

    def reword(text: str, seed: int) -> str:
        compute = partial(mutator.mutate, text, Random(seed), identifiers)
        return store.memo("mutation", digest(text, seed), compute)

    return reword
