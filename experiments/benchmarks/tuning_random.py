"""Random search as a rival tuner: the same genome, races and validation, with no inheritance."""

from dataclasses import replace
from random import Random

from epic.core.prompt import Prompt
from epic.operators import form
from epic.operators.mutators import MutationContext

_EDITS = (form.examples, form.layout, form.settings, form.shorten, form.words, form.leap)
_MOST_EDITS = 3


def draw(parent: Prompt, rng: Random, context: MutationContext) -> Prompt:
    """The default or any of the genome's forms, with up to three changes. The parent plays no part."""
    assert context.breeding
    breeding = replace(context.breeding, failures={})
    prompt = rng.choice([breeding.genome.default, *breeding.genome.forms])
    for edit in rng.choices(_EDITS, k=rng.randint(0, _MOST_EDITS)):
        prompt = edit(prompt, rng, breeding) if prompt.sections else prompt
    return prompt
