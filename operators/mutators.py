"""The built-in mutators, and what every mutator is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

from epic.core.errors import InputError
from epic.core.prompt import Prompt
from epic.core.registry import register
from epic.engine.individual import Child
from epic.operators import form
from epic.operators.examples import EXAMPLE_GENES
from epic.operators.genome import Genome
from epic.operators.rewording import mutate_prose
from epic.operators.words.settings import WordSettings


@dataclass(frozen=True)
class MutationContext:
    """What a run offers a mutator. Its results are recorded, and its calls count against the allowance."""

    seed: int
    """The seed that the mutator's `rng` was made from."""
    similar_words: Callable[[str, int], str]
    """Takes a text and a seed, and replaces words with similar ones."""
    rewrite: Callable[[str, int], str]
    """Takes a text and a seed, and has the model say it in other words."""
    breeding: form.Breeding | None = None
    """When tuning: what may vary in the template, and how it failed."""


def _has_text(genome: Genome) -> bool:
    return bool(genome.default.sections)


@register("mutator", "words", uses=WordSettings.OPTIONS, prior=2, applies=_has_text)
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
    operator: Callable[[Prompt, Random, form.Breeding], Prompt | Child],
    prior: int,
    applies: Callable[[Genome], object],
    uses: Sequence[str] = (),
) -> None:
    """Add an operator to the mix of `epic tune`.

    Args:
        operator: The operator, whose name and docstring the mutator takes.
        prior: Its weight in the mix, until its children have shown what it is worth.
        applies: Tells whether a genome has anything for it to change.
        uses: The settings that it reads.
    """

    @register("mutator", operator.__name__, uses=uses, prior=prior, applies=applies)
    def mutator(prompt: Prompt, rng: Random, context: MutationContext) -> Prompt | Child:
        if context.breeding is None:
            raise InputError(f"The mutator {operator.__name__} is for `epic tune`.")
        return operator(prompt, rng, context.breeding)

    mutator.__doc__ = operator.__doc__


_register_for_tuning(form.reflect, 6, _has_text, ["rewriter"])
_register_for_tuning(form.examples, 4, lambda genome: "shots" in genome.choices)
_register_for_tuning(form.layout, 2, lambda genome: genome.places)
_register_for_tuning(form.leap, 1, lambda genome: genome.places or genome.choices)
_register_for_tuning(form.settings, 2, lambda genome: genome.choices.keys() - set(EXAMPLE_GENES))
_register_for_tuning(
    form.shorten, 2, lambda genome: genome.default.optional if genome.owned else _has_text(genome)
)
_register_for_tuning(form.undo, 1, lambda genome: True)
