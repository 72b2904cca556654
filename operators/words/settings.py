"""The settings of word mutation."""

from functools import partial
from typing import Annotated

from pydantic import Field

from epic.core.settings import Count, Settings, Share, option
from epic.operators.words.mutator import Choice, WordMutator

_words = partial(option, group="Word mutation")


class WordSettings(Settings):
    mutation_probability: Share = _words(0.4, "The chance that a word with a synonym is replaced.", "P")
    word_choice: Choice = _words("top", "Which of a word's synonyms may be drawn.")
    top_n: Count = _words(10, "For top: how many of the most similar.")
    similarity_threshold: Annotated[float, Field(ge=-1, le=1)] = _words(
        0.7, "For threshold: the cosine similarity to exceed.", "S"
    )
    vectors: str = _words(
        "minilm", "minilm, a gensim download's name, or a file.", "NAME", file=True, grant=True
    )

    def words(self) -> WordMutator:
        """Return the word mutator that these settings describe."""
        return WordMutator(
            self.mutation_probability, self.word_choice, self.top_n, self.similarity_threshold, self.vectors
        )
