"""The model as an operator on templates: it reads failed attempts, and rewrites an instruction."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from epic.core.calls import Message, ModelClient, Request
from epic.core.errors import TaskError
from epic.core.prompt import Prompt, Section
from epic.operators.rewording import keeps_words
from epic.operators.structure import reworded
from epic.operators.words.data import keeps_data
from epic.source.replies import clean

_ASK = """A programmer was given this instruction:
{instruction}

These attempts were wrong:
{failures}

Write a short, general instruction that would avoid such mistakes. Reply with one sentence and no code."""
_START = "Write"
_IMPROVE = """A language model was given this prompt:
<prompt>
{prompt}
</prompt>

It failed in these cases:
<failures>
{failures}
</failures>

Work out what the failures have in common. Then rewrite this part of the prompt, so that the model also \
gets new cases of that kind right:
<instruction>
{instruction}
</instruction>

Be brief and general, and copy nothing from the cases. Reply with the new instruction alone."""
_LONGEST, _LONGEST_IMPROVEMENT = 400, 1500


@dataclass
class Reflector:
    """A reply that is empty, cut off or code leaves the prompt as it is."""

    client: ModelClient
    max_tokens: int
    asked: int = 0
    usable: int = 0

    def improve(self, prompt: Prompt, failures: Sequence[str], keep: Sequence[str], rng: Random) -> Prompt:
        """Shows the whole prompt and three failures, as GEPA does.

        A new instruction that lacks the old one's examples, or words of it to `keep`, is added to the old.
        """
        if (
            not (instructions := [s for s in _instructions(prompt) if len(s.text.split()) > 2])
            or not failures
        ):
            return prompt
        section, whole = rng.choice(instructions), "\n".join(s.text for s in prompt.sections)
        asked = _IMPROVE.format(prompt=whole, failures=_some(failures, 3, rng), instruction=section.text)
        if not (text := self._ask(asked, section.text.split()[0], _LONGEST_IMPROVEMENT, rng)):
            return prompt
        text = re.sub(r"</?instruction>", "", text).strip()
        complete = keeps_words(section.text, text, keep) and keeps_data(section.text, text)
        return reworded(prompt, section, text if complete else f"{section.text} {text}")

    def rewrite(self, prompt: Prompt, failures: Sequence[str], rng: Random) -> Prompt:
        """Shows one instruction for writing code, and two failures."""
        if not (instructions := _instructions(prompt)) or not failures:
            return prompt
        section = rng.choice(instructions)
        asked = _ASK.format(instruction=section.text, failures=_some(failures, 2, rng))
        text = self._ask(asked, _START, _LONGEST, rng)
        return reworded(prompt, section, text) if text else prompt

    def _ask(self, asked: str, first_word: str, longest: int, rng: Random) -> str:
        start, stop = (first_word, ("\n",)) if self.client.can_prefill else ("", ())
        request = Request(
            (Message("user", asked),), self.max_tokens, 0.8, 1, rng.getrandbits(31), start, stop
        )
        self.asked += 1
        try:
            [sample] = self.client.ask(request, "rewrite").samples
        except TaskError:
            return ""
        text = clean(start + sample.text).strip().strip('"')
        if sample.truncated or text in ("", start) or "```" in text or len(text) > longest:
            return ""
        self.usable += 1
        return text


def _instructions(prompt: Prompt) -> list[Section]:
    return [s for s in prompt.sections if "{" not in s.text and "role" not in s.name]


def _some(failures: Sequence[str], count: int, rng: Random) -> str:
    return "\n\n".join(rng.sample(failures, min(count, len(failures))))
