"""The model as an operator: it reads failures of one kind, and writes a rule or mends an instruction.

Reading failures follows GEPA (Agrawal et al. 2025). Here the result is one short rule, which is a gene of its
own: children inherit it, and the search can measure and drop it.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from random import Random
from typing import NamedTuple, Self

from epic.core.calls import Message, ModelClient, Request
from epic.core.errors import TaskError
from epic.core.prompt import Prompt
from epic.engine.individual import Child
from epic.operators import lists, ownership
from epic.operators.genome import RULES, Genome
from epic.operators.passages import sentences
from epic.operators.rewording import keeps_placeholders, keeps_words
from epic.operators.structure import part, reworded
from epic.operators.words.data import keeps_data
from epic.source.replies import clean

MOST_RULES = 8
_LONGEST_RULE, _LONGEST_REWRITE = 320, 1500
"""In characters. With MOST_RULES, the first caps how much a prompt can grow."""
_SHOWN = 4
"""The number of failures that the model reads."""
_CASES, _CASE_LENGTH = 8, 200
"""For a label, further rows fill up to this many cases, each cut to this many characters."""
_REWRITING = 0.2
"""The share of reflections that rewrite an instruction instead of writing a rule."""
_TRUST = 3
"""The odds at first that the part which the model blames is the one to change."""
_CONTEXT = """A language model was given this prompt:
<prompt>
{prompt}
</prompt>

It failed in these cases:
<failures>
{failures}
</failures>

"""
_MORE_CASES = "The correct reply is {label} in these cases too:\n<cases>\n{cases}\n</cases>\n\n"
_FORMAT = " Copy nothing from the cases. Reply with it alone, between <instruction> and </instruction>."
_WRITE = (
    "Work out what these cases have in common. Write one short, general rule to add to the prompt, so that "
    "the model gets new cases of this kind right. Use one sentence of at most 30 words."
)
_MEND = (
    'The prompt\'s rule "{text}" does not cover these cases. Write a better version of that rule, so that '
    "the model gets new cases of this kind right. Use one sentence of at most 30 words."
)
_REWRITE = (
    "Rewrite this part of the prompt, so that the model gets new cases of this kind right:\n"
    "<instruction>\n{text}\n</instruction>\nChange as little as you can."
)
_REWORD = (
    "Say this instruction for a language model in other words:\n<instruction>\n{text}\n</instruction>\n"
    "Keep anything in braces. Reply with the new wording alone, between <instruction> and </instruction>."
)
_BLAME = "Which part of the prompt is most to blame: {parts}? Reply with its name alone."
_FOR_A_PART = " The rule is for the part [{part}] alone, so it must say how to do that part's own task."
_OPENING = "<instruction>"
_TAGGED = re.compile(r"<(instruction|rule)>(.*?)(?:</\1>|\Z)", re.DOTALL | re.IGNORECASE)


class Failure(NamedTuple):
    """What went wrong on one item."""

    report: str
    """For the model to read: the input, the reply, and the right answer or other feedback."""
    cause: str
    """Failures with the same cause are shown together. For a classification, it is the missed label."""


def one_group(failures: Mapping[str, Failure], rng: Random) -> list[str]:
    """Draw up to four failed items that share a cause. Common causes are strongly favoured."""
    groups: dict[str, list[str]] = {}
    for item, failure in failures.items():
        groups.setdefault(failure.cause, []).append(item)
    [group] = rng.choices(list(groups.values()), [len(items) ** 2 for items in groups.values()])
    return rng.sample(group, min(_SHOWN, len(group)))


@dataclass
class Reflector:
    """Asks a model for changes to a prompt. A reply that is empty, cut off or code changes nothing."""

    client: ModelClient
    max_tokens: int
    asked: int = 0
    usable: int = 0
    turns: Counter[str] = field(default_factory=Counter)
    """How often each of several parts has been chosen for a change."""

    @classmethod
    def of(cls, client: ModelClient) -> Self:
        """Return a reflector with a reply limit that suits the model. A slow, local one gets little room."""
        return cls(client, 96 if client.in_process else 512)

    def improve(
        self,
        prompt: Prompt,
        failures: Mapping[str, Failure],
        genome: Genome,
        rng: Random,
        *,
        rewrite: bool = False,
    ) -> Child:
        """Have the model address one group of the prompt's failures.

        Args:
            prompt: The parent.
            failures: The parent's failures, by item.
            genome: What may change.
            rng: The only source of chance.
            rewrite: Whether to rewrite an instruction if one may change. Otherwise that is left to chance.

        Returns:
            The child, whose targets are the items that the model read. It is the parent if nothing changed.
        """
        if not failures:
            return Child(prompt, "reflect")
        items = one_group(failures, rng)
        reports = "\n\n".join(failures[item].report for item in items)
        context = _CONTEXT.format(prompt=_shown(prompt, genome.rule_parts), failures=reports)
        blamed = self._blame(context, genome.rule_parts, rng)
        passages = _rewritable(prompt, genome, blamed)
        if passages and (rewrite or rng.random() < _REWRITING):
            child = self._rewrite(prompt, context, rng.choice(passages), genome, rng)
        else:
            cause = failures[items[0]].cause
            label = cause if cause in genome.protected else ""
            context += _more_cases(label, items, genome, rng)
            aim = _FOR_A_PART.format(part=blamed) if len(genome.rule_parts) > 1 else ""
            child = self._write_rule(prompt, context, f"{blamed}.{RULES}".lstrip("."), label, aim, rng)
        return Child(child, "reflect", tuple(items))

    def reword(self, text: str, rng: Random) -> str:
        """Return the text in the model's other words, or as it is if the reply cannot be used."""
        new = _instruction(self._ask(_REWORD.format(text=text), _OPENING, rng))
        self.usable += bool(new)
        return new or text

    def _blame(self, context: str, parts: Sequence[str], rng: Random) -> str:
        if len(parts) == 1:
            return parts[0]
        reply = self._ask(context + _BLAME.format(parts=", ".join(parts)), "", rng).casefold()
        named = [name for name in parts if name.casefold() in reply]
        # A model may blame the same part whatever went wrong, so each turn lowers that part's chance.
        trust = _TRUST * (len(parts) - 1)
        weights = [(trust if name in named else 1) / (1 + self.turns[name]) for name in parts]
        [chosen] = rng.choices(parts, weights)
        self.turns[chosen] += 1
        return chosen

    def _write_rule(
        self, prompt: Prompt, context: str, name: str, label: str, aim: str, rng: Random
    ) -> Prompt:
        """Add a rule, or mend one: the label's own rule, or any rule once the list is full.

        `aim` tells the model which of several parts will get the rule.
        """
        rules = lists.entries(prompt, name)
        start = f"Use {label} when" if label else ""
        related = [rule for rule in rules if start and rule.startswith(start)]
        old = ""
        if len(rules) >= MOST_RULES or (related and rng.random() < 0.5):
            old = rng.choice(related or rules)
        request = _MEND.format(text=old) if old else _WRITE
        reply = self._ask(context + request + aim + _FORMAT, _OPENING + start, rng)
        rule = " ".join(_instruction(reply).split()).removeprefix("- ")
        if not rule or rule == start or len(rule) > _LONGEST_RULE:
            return prompt
        self.usable += 1
        if rule in prompt.text:
            return prompt
        return lists.with_entries(
            prompt, name, [rule if r == old else r for r in rules] if old else [*rules, rule]
        )

    def _rewrite(self, prompt: Prompt, context: str, name: str, genome: Genome, rng: Random) -> Prompt:
        """Rewrite a section. Of a user's text, only one replaceable sentence changes."""
        section = prompt.section(name)
        request = context + _REWRITE.format(text=section.text) + _FORMAT
        text = _instruction(self._ask(request, _OPENING, rng))
        if not text or len(text) > _LONGEST_REWRITE + len(section.text):
            return prompt
        self.usable += 1
        before = section.text
        if genome.owned:
            old = [one for one in _replaceable(before, genome) if one not in text]
            new = [one for one in sentences(text) if one not in before]
            before, text = ownership.closest(old, new) or (before, before)
        if not (keeps_placeholders(before, text) and keeps_words(before, text, genome.protected)):
            return prompt
        return (
            reworded(prompt, section, section.text.replace(before, text, 1))
            if keeps_data(before, text)
            else prompt
        )

    def _ask(self, message: str, start: str, rng: Random) -> str:
        """Return the whole reply, or "" if there is none. `start` is for a model that can continue it."""
        start = start if self.client.can_prefill else ""
        stop = ("</instruction>",) if start else ()
        request = Request(
            (Message("user", message),), self.max_tokens, 0.8, 1, rng.getrandbits(31), start, stop
        )
        self.asked += 1
        try:
            [sample] = self.client.ask(request, "rewrite").samples
        except TaskError:
            return ""
        return "" if sample.truncated else clean(start + sample.text).strip()


def _instruction(reply: str) -> str:
    """Return the instruction in a reply without the model's remarks, or "" if it cannot be told from them."""
    if tagged := [text for _, text in _TAGGED.findall(reply) if text.strip()]:
        text = tagged[-1].strip()
    else:
        paragraphs = re.split(r"\n\s*\n|(?<=:)[ \t]*\n", reply)
        introduced = [after for before, after in pairwise(paragraphs) if before.endswith(":")]
        text = reply if len(paragraphs) == 1 else introduced[-1].strip() if introduced else ""
    quoted = text.startswith('"') and text.endswith('"') and text.count('"') == 2
    return "" if "```" in text else text.strip('"') if quoted else text


def _more_cases(label: str, shown: Sequence[str], genome: Genome, rng: Random) -> str:
    """Return further training rows with this label. From a failure or two, a model overfits its rule."""
    rows = [one for one in genome.examples if label and one.answer == label and one.item not in shown]
    drawn = rng.sample(rows, min(len(rows), _CASES - len(shown)))
    texts = (" ".join(" ".join(text for _, text in one.values).split())[:_CASE_LENGTH] for one in drawn)
    return _MORE_CASES.format(label=label, cases="\n".join(texts)) if drawn else ""


def _shown(prompt: Prompt, parts: Sequence[str]) -> str:
    """Return the prompt's text. Where several parts may be to blame, each is named."""
    texts = {name: "\n".join(s.text for s in prompt.sections if part(s.name) == name) for name in parts}
    return "\n\n".join(f"[{name}]\n{text}" if len(parts) > 1 else text for name, text in texts.items())


def _replaceable(text: str, genome: Genome) -> list[str]:
    own = (one for one in sentences(text) if one in genome.default.text)
    return [one for one in own if ownership.is_replaceable(one, genome.default)]


def _rewritable(prompt: Prompt, genome: Genome, blamed: str) -> list[str]:
    """Return the names of the sections that hold an instruction which may change."""
    own = [s for s in lists.without_learnt(prompt).sections if s.prose and part(s.name) == blamed]
    if genome.owned:
        return [section.name for section in own if _replaceable(section.text, genome)]
    return [s.name for s in own if len(s.text.split()) > 4 and s.place != "reply" and "role" not in s.name]
