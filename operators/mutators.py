"""The built-in mutators, and what every mutator is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

from epic.core.errors import InputError
from epic.core.prompt import Prompt
from epic.core.registry import register
from epic.operators import form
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
    breeding: form.Breeding | None = None
    """When tuning: what may vary in the template, and how it failed."""


@register("mutator", "words", uses=WordSettings.OPTIONS, prior=1)
def similar_words(prompt: Prompt, rng: Random, context: MutationContext) -> Prompt:
    """Replace words with synonyms whose embeddings are near (EPiC, section 3.2). It costs no tokens."""
    if context.breeding:
        return form.words(prompt, rng, context.breeding)
    return mutate_prose(context.similar_words, prompt, context.seed)


@register("mutator", "model", uses=["rewriter"])
def rewrite(prompt: Prompt, rng: Random, context: MutationContext) -> Prompt:
    """Have a model reword each prose section (EPiC, section 3.2)."""
    return mutate_prose(context.rewrite, prompt, context.seed)


def _register_for_tuning(
    operator: Callable[[Prompt, Random, form.Breeding], Prompt], prior: int, uses: Sequence[str] = ()
) -> None:
    """`prior` is its weight in the mix of `epic tune`, until its children have shown what it is worth."""

    @register("mutator", operator.__name__, uses=uses, prior=prior)
    def mutator(prompt: Prompt, rng: Random, context: MutationContext) -> Prompt:
        if context.breeding is None:
            raise InputError(f"The mutator {operator.__name__} is for the default method of `epic tune`.")
        return operator(prompt, rng, context.breeding)

    mutator.__doc__ = operator.__doc__


_register_for_tuning(form.examples, 5)
_register_for_tuning(form.layout, 2)
_register_for_tuning(form.leap, 2)
_register_for_tuning(form.reflect, 1, ["rewriter"])
_register_for_tuning(form.settings, 2)
_register_for_tuning(form.shorten, 2)
