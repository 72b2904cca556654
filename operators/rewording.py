"""Applies a change of wording to a prompt, within what may change."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from epic.core.prompt import Prompt
from epic.core.seeds import derive_seed
from epic.operators.words.guards import placeholders

Reword = Callable[[str, int], str]
"""Takes a text and a seed, and returns the text in other words."""


def keeps_placeholders(before: str, after: str) -> bool:
    """Return whether both texts have the same placeholders, equally often."""
    return Counter(placeholders(before)) == Counter(placeholders(after))


def keeps_words(before: str, after: str, words: Sequence[str]) -> bool:
    """Whether the new text still has each of these words that the old one had."""
    patterns = (re.compile(rf"(?<!\w){re.escape(word)}(?!\w)", re.IGNORECASE) for word in words)
    return all(pattern.search(after) for pattern in patterns if pattern.search(before))


def mutate_prose(reword: Reword, prompt: Prompt, seed: int) -> Prompt:
    """Reword each prose section. A version that drops or alters a placeholder is rejected."""
    for section in prompt.sections:
        if section.prose:
            text = reword(section.text, derive_seed(seed, section.name))
            if keeps_placeholders(section.text, text):
                prompt = prompt.with_text(section.name, text)
    return prompt
