"""Tuning a user's own prompt. A trial is one call, whose reply a metric scores against the row's label."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from epic.core.calls import ModelClient, Request, TokenCounter
from epic.core.errors import TaskError
from epic.core.notices import warn_once
from epic.core.prompt import Demonstration, Prompt
from epic.core.seeds import derive_seed, digest
from epic.datasets.fields import folded
from epic.fitness.metrics.classes import named_class
from epic.fitness.metrics.macro import credit_for_mistake
from epic.fitness.metrics.text import accepted_answers, plain
from epic.operators.genome import Genome
from epic.runs.rendering import COLUMN, place_of, request_for, slots
from epic.source.replies import clean
from epic.tune.labelled import saved
from epic.tune.labelled.genome import cuts_reasoning_short
from epic.tune.labelled.prompts import Frame, UserPrompt
from epic.tune.labelled.rows import LabelledRow
from epic.tune.labelled.scoring import Scorer
from epic.tune.splits import Splits
from epic.tune.workload import Trial

_SHOWN = 300
"""The characters of an input or a reply that reflection reads."""
_COPIED = 30
"""A prompt that holds this many characters from the start of an input has copied it."""


class LabelledWorkload:
    def __init__(
        self,
        genome: Genome,
        frame: Frame,
        rows: Sequence[LabelledRow],
        splits: Splits,
        example_groups: Mapping[Demonstration, str],
        scorer: Scorer,
        seed: int,
    ) -> None:
        """`example_groups` has the cluster of near-duplicates of each example that the default came with."""
        self.genome, self.default = genome, genome.default
        self.rows, self.scorer = {row.id: row for row in rows}, scorer
        self._frame, self._seed = frame, seed
        self._groups, self._example_groups, self._tested = splits.groups, example_groups, set(splits.test)
        training = [self.rows[item] for item in splits.training]
        # The genome's own spelling of a class comes last, since the operators look it up by that.
        names = scorer.classes and (*scorer.classes, *genome.protected)
        self._classes = {plain(name): name for name in names}
        self._class_sizes = Counter(map(self.class_of, splits.training))
        inputs = {folded(text)[:_COPIED] for row in training for text in row.values.values()}
        answers = {folded(one) for row in training if row.label for one in accepted_answers(row.label)}
        labels = answers - set(map(folded, genome.protected))
        own = folded(" ".join([self.default.text, *(section.text for section in genome.spare)]))
        self._data = [text for text in labels | {i for i in inputs if " " in i} if not _holds(own, text)]

    def requests(self, template: Prompt, item: str, counter: TokenCounter) -> list[Request]:
        related = [one for one in template.demonstrations if self._group_of(one) == self._groups[item]]
        values = self.rows[item].values
        sent = self._frame.rendered(template, values, prefill=counter.can_prefill, hidden=related)
        return [request_for(template, sent, self._limit, derive_seed(self._seed, item))]

    def attempt(self, template: Prompt, item: str, client: ModelClient) -> Trial:
        if not self.scorer.metric.traits.get("by_class"):
            return self._graded(template, item, client)
        try:
            trial = self._graded(template, item, client)
        except TaskError as error:  # Under macro-F1 a row with no reply is still a miss for its class.
            trial = Trial(error=str(error))
        label, named = self.class_of(item), named_class(trial.answer, list(self._classes.values()))
        progress = (
            1.0 if trial.solved else credit_for_mistake(label, named, self._class_sizes) if named else 0.0
        )
        return replace(trial, progress=progress, label=label, named=named or "")

    def _graded(self, template: Prompt, item: str, client: ModelClient) -> Trial:
        row, [request] = self.rows[item], self.requests(template, item, client)
        sample = client.ask(request, "answer").samples[0]
        reply = clean(sample.text).strip()
        score, feedback = self.scorer.grade(reply, row, f"{digest(template)[:16]} {item}")
        if score == 1:
            return Trial(solved=True, progress=1.0, answer=reply, graded=True)
        cut_off = self._cut_off(reply, row, request) if sample.truncated else ""
        lines = [f"{name}: {_shortened(text)}" for name, text in row.values.items()]
        lines.append(f"Reply: {_shortened(reply)}")
        if row.label:
            lines.append(f"Correct reply: {_shortened(row.label)}")
        wrong = "\n".join(filter(None, [*lines, cut_off, feedback]))
        # In the search a cut is one more way to fail. In the test it would skew the result unseen.
        error = f"{cut_off} Raise --max-tokens." if cut_off and item in self._tested else ""
        return Trial(
            progress=score, wrong=wrong, error=error, cause=self.class_of(item), answer=reply, graded=True
        )

    def accepts(self, template: Prompt) -> bool:
        """It must show every column, ask something as the user, and hold no training row in its wording."""
        if _placeholders(template) != _placeholders(self.default):
            return False
        if cuts_reasoning_short(template) and not cuts_reasoning_short(self.default):
            return False
        if self._frame.system_only:  # A cue such as "Answer:" belongs at the end of the user's message.
            if any(section.name == "cue" for section in template.sections):
                return False
        elif all(place_of(section) != "user" for section in template.sections):
            return False
        # Worked examples repeat no system text, so they would lack an input that is sent there.
        if template.demonstrations and any(
            place_of(section) == "system" and slots(section, COLUMN) for section in template.sections
        ):
            return False
        wording = folded(" ".join(section.text for section in template.sections))
        return not any(_holds(wording, text) for text in self._data)

    def class_of(self, item: str) -> str:
        """Return the row's class in a classification, or else ""."""
        return self._classes.get(plain(accepted_answers(self.rows[item].label)[0]), "")

    def to_toml(self, template: Prompt) -> str:
        marked = replace(template, fixed=self.default.fixed, optional=self.default.optional)
        return saved.templates_toml(UserPrompt(marked, self._frame))

    @property
    def _limit(self) -> int:
        return int(dict(self.default.settings)["max_tokens"])

    def _group_of(self, example: Demonstration) -> str | None:
        """An example from an earlier tuning may have the id of another row of today's data."""
        return self._example_groups.get(example) or self._groups.get(example.item)

    def _cut_off(self, reply: str, row: LabelledRow, request: Request) -> str:
        """Say that a wrong reply was cut off, unless no ending could have made it right."""
        answers = (row.label, *accepted_answers(row.label))
        is_hopeless = reply[:1] not in "{[" and not any(
            plain(one).startswith(plain(reply)) for one in answers
        )
        if self.scorer.metric.name == "exact" and is_hopeless:
            return ""
        said = f"The reply was cut off at {request.max_tokens:,} tokens."
        if request.max_tokens >= self._limit:
            warn_once(
                f"A reply to {row.place} was cut off at {request.max_tokens:,} tokens, and may be wrong only "
                "for that reason. Raise --max-tokens to let replies finish.",
                topic=f"cut off at {request.max_tokens}",
            )
        return said


def _shortened(text: str) -> str:
    """A long text's start and end, since a reply's answer and a conversation's question come last."""
    return text if len(text) <= _SHOWN else f"{text[: _SHOWN // 2]} [...] {text[-_SHOWN // 2 :]}"


def _placeholders(prompt: Prompt) -> Counter[str]:
    return Counter(name for section in prompt.sections for name in slots(section, COLUMN))


def _holds(wording: str, text: str) -> bool:
    return text in wording and (
        len(text) >= _COPIED or bool(re.search(rf"(?<!\w){re.escape(text)}(?!\w)", wording))
    )
