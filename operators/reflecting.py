"""The model as an operator on templates: it reads failed attempts, and rewrites an instruction."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from epic.core.calls import Message, ModelClient, Request
from epic.core.errors import TaskError
from epic.core.prompt import Prompt
from epic.operators.structure import reworded
from epic.source.replies import clean

_ASK = """A programmer was given this instruction:
{instruction}

These attempts were wrong:
{failures}

Write a short, general instruction that would avoid such mistakes. Reply with one sentence and no code."""
_START = "Write"
_SHOWN = 2
_LONGEST = 400


@dataclass
class Reflector:
    client: ModelClient
    max_tokens: int
    asked: int = 0
    usable: int = 0

    def rewrite(self, prompt: Prompt, failures: Sequence[str], rng: Random) -> Prompt:
        """A reply that is empty, cut off or code leaves the prompt as it is."""
        instructions = [s for s in prompt.sections if "{" not in s.text and "role" not in s.name]
        if not instructions or not failures:
            return prompt
        section = rng.choice(instructions)
        shown = "\n\n".join(rng.sample(failures, min(_SHOWN, len(failures))))
        asked = (Message("user", _ASK.format(instruction=section.text, failures=shown)),)
        start, stop = (_START, ("\n",)) if self.client.can_prefill else ("", ())
        request = Request(asked, self.max_tokens, 0.8, 1, rng.getrandbits(31), start, stop)
        self.asked += 1
        try:
            [sample] = self.client.ask(request, "rewrite").samples
        except TaskError:
            return prompt
        text = clean(start + sample.text).strip().strip('"')
        if sample.truncated or text in ("", start) or "```" in text or len(text) > _LONGEST:
            return prompt
        self.usable += 1
        return reworded(prompt, section, text)
