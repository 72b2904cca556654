"""Applies a change of wording to a prompt, within what may change."""

from collections import Counter
from collections.abc import Callable

from epic.core.prompt import Prompt
from epic.core.seeds import derive_seed
from epic.operators.words.guards import placeholders

Reword = Callable[[str, int], str]
"""(text, seed) to new text."""


def keeps_placeholders(before: str, after: str) -> bool:
    return Counter(placeholders(before)) == Counter(placeholders(after))


def mutate_prose(reword: Reword, prompt: Prompt, seed: int) -> Prompt:
    """Reword each prose section. A version that drops or alters a placeholder is rejected."""
    for section in prompt.sections:
        if section.prose:
            text = reword(section.text, derive_seed(seed, section.name))
            if keeps_placeholders(section.text, text):
                prompt = prompt.with_text(section.name, text)
    return prompt


def mutants(mutate: Callable[[Prompt, int], Prompt], original: Prompt, size: int, seed: int) -> list[Prompt]:
    """A first population that costs no tokens."""
    return [mutate(original, derive_seed(seed, number)) for number in range(size)]
