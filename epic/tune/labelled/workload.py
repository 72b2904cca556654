"""Tuning a user's own prompt. A trial is one call, whose reply a metric scores against the row's label."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from epic.core.calls import ModelClient, Request, TokenCounter
from epic.core.prompt import Prompt
from epic.core.seeds import derive_seed
from epic.datasets.tables import folded
from epic.operators.genome import Genome
from epic.runs.rendering import COLUMN, place_of, request_for, slots
from epic.source.replies import clean
from epic.tune.labelled import prompts
from epic.tune.labelled.rows import LabelledRow
from epic.tune.workload import Trial

_SHOWN = 300
"""The characters of an input or a reply that reflection reads."""
_COPIED = 30
"""A prompt that holds this many characters from the start of an input has copied it."""


class LabelledWorkload:
    """`judge` gives a reply's score against a label, and any feedback."""

    def __init__(
        self,
        genome: Genome,
        rows: Sequence[LabelledRow],
        judge: Callable[[str, str], tuple[float, str]],
        seed: int,
    ) -> None:
        self.genome, self.default, self.choices = genome, genome.default, genome.choices
        self.rows, self.judge, self._seed = {row.id: row for row in rows}, judge, seed
        inputs = {folded(text)[:_COPIED] for one in genome.examples for _, text in one.values}
        labels = {folded(one.answer) for one in genome.examples} - set(map(folded, genome.protected))
        own = folded(" ".join([self.default.text, *(section.text for section in genome.spare)]))
        self._data = [text for text in labels | {i for i in inputs if " " in i} if not _holds(own, text)]

    def requests(self, template: Prompt, item: str, counter: TokenCounter) -> list[Request]:
        sent = prompts.rendered(template, self.rows[item].values, prefill=counter.can_prefill)
        limit = int(dict(self.default.settings)["max_tokens"])
        return [request_for(template, sent, limit, derive_seed(self._seed, item))]

    def attempt(self, template: Prompt, item: str, client: ModelClient) -> Trial:
        row, [request] = self.rows[item], self.requests(template, item, client)
        reply = clean(client.ask(request, "answer").samples[0].text).strip()
        score, feedback = self.judge(reply, row.label)
        if score == 1:
            return Trial(solved=True, progress=1.0, answer=reply, graded=True)
        lines = [f"{name}: {text[:_SHOWN]}" for name, text in row.values.items()]
        lines += [f"Reply: {reply[:_SHOWN]}", f"Correct reply: {row.label[:_SHOWN]}", feedback]
        return Trial(progress=score, wrong="\n".join(lines).strip(), answer=reply, graded=True)

    def accepts(self, template: Prompt) -> bool:
        """It must show every column, ask something as the user, and hold no training row in its wording."""
        if _placeholders(template) != _placeholders(self.default):
            return False
        if all(place_of(section) != "user" for section in template.sections):
            return False
        # Worked examples repeat no system text, so they would lack an input that is sent there.
        if template.demonstrations and any(
            place_of(section) == "system" and slots(section, COLUMN) for section in template.sections
        ):
            return False
        wording = folded(" ".join(section.text for section in template.sections))
        return not any(_holds(wording, text) for text in self._data)

    def to_toml(self, template: Prompt) -> str:
        return prompts.to_toml(template)


def _placeholders(prompt: Prompt) -> Counter[str]:
    return Counter(name for section in prompt.sections for name in slots(section, COLUMN))


def _holds(wording: str, text: str) -> bool:
    return text in wording and (
        len(text) >= _COPIED or bool(re.search(rf"(?<!\w){re.escape(text)}(?!\w)", wording))
    )
