"""The built-in mutators, and what every mutator is given."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from epic.core.prompt import Prompt
from epic.core.registry import register
from epic.operators.rewording import mutate_prose
from epic.operators.words.settings import WordSettings


@dataclass(frozen=True)
class MutationContext:
    """What a run offers a mutator. Its results are recorded, and its calls count against the allowance."""

    seed: int
    """The one that the mutator's `rng` was made from."""
    similar_words: Callable[[str, int], str]
    """Takes a text and a seed, and replaces words with similar ones."""
    rewrite: Callable[[str, int], str]
    """Takes a text and a seed, and has the model say it in other words."""


@register("mutator", "words", uses=WordSettings.OPTIONS)
def similar_words(prompt: Prompt, rng: Random, context: MutationContext) -> Prompt:
    """Replace words with synonyms whose embeddings are near (EPiC, section 3.2). It costs no tokens."""
    return mutate_prose(context.similar_words, prompt, context.seed)


@register("mutator", "model", uses=["rewriter"])
def rewrite(prompt: Prompt, rng: Random, context: MutationContext) -> Prompt:
    """Have a model reword each prose section (EPiC, section 3.2)."""
    return mutate_prose(context.rewrite, prompt, context.seed)
