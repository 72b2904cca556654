"""The model as an operator: it writes the first population, and can mutate (EPiC, section 3.2)."""

import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, replace

from epic.core.calls import ModelClient, Request, Sample
from epic.core.errors import TaskError
from epic.core.seeds import derive_seed
from epic.operators.words.guards import placeholders, split_examples
from epic.source.fences import code_blocks, without_code_blocks
from epic.source.replies import clean


@dataclass(frozen=True)
class Rewriter:
    """Rewrites a description's prose. Its examples are carried over untouched."""

    client: ModelClient
    request: Callable[[str], Request]
    """The request that asks for a new version of this prose."""
    purpose: str
    tries: int = 3

    def versions(self, description: str, count: int, seed: int) -> list[str]:
        """Return between one and `count` new descriptions. Raises TaskError if the model gives none."""
        prose, examples = split_examples(description)
        for attempt in range(self.tries):
            request = replace(self.request(" ".join(prose.split())), n=count, seed=derive_seed(seed, attempt))
            texts = [
                _prose(request.prefill, sample) for sample in self.client.ask(request, self.purpose).samples
            ]
            needed = set(placeholders(prose))
            if usable := [text for text in texts if text and needed <= set(placeholders(text))]:
                return [_laid_out(text, examples, description) for text in usable]
        raise TaskError(
            f"The model gave no usable rewrite of the prompt in {self.tries} calls: each was empty, "
            "cut off or lost a placeholder. Raise --max-tokens, or choose another model."
        )

    def reword(self, description: str, seed: int) -> str:
        """Return one new description. Raises TaskError if the model gives none."""
        return self.versions(description, 1, seed)[0]


def _prose(start: str, sample: Sample) -> str:
    """Return the reply without its wrapping or any code, or "" if it was cut off."""
    if sample.truncated or not sample.text.strip():
        return ""
    text = clean(start + sample.text).strip()
    if docstring := re.search(r'"""(.+?)"""', text, re.DOTALL):
        return textwrap.dedent(docstring[1]).strip()
    blocks = list(code_blocks(text))
    text = without_code_blocks(text).strip()
    if not text and len(blocks) == 1 and blocks[0].info in ("", "text", "markdown"):
        return blocks[0].code.strip()
    # A last sentence that ends in a colon led up to code or a list, which is gone.
    return text[: max(text.rfind(". "), text.rfind(".\n")) + 1] if text.endswith(":") else text


def _laid_out(prose: str, examples: str, original: str) -> str:
    """Indent the new prose as the original's closing line is."""
    last_line = original.rpartition("\n")[2]
    indent = last_line if "\n" in original and not last_line.strip() else "    "
    lines = [textwrap.indent(prose, indent).lstrip(), examples.strip("\n").rstrip()]
    return "\n".join(filter(None, lines)) + f"\n{indent}"
