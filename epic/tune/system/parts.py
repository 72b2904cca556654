"""A system's named texts and choices, and the prompt that stands for them in a search."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from epic.core.errors import InputError
from epic.core.prompt import Prompt, Section, Value
from epic.operators.examples import EXAMPLE_GENES
from epic.operators.genome import RULES, Genome
from epic.operators.structure import part
from epic.tune.system.items import describe

_TEMPLATE_MARKS = ("{}", "$", "%")
"""The characters that `str.format`, `string.Template` and the % operator read."""
_LONGEST_LABEL = 80


class Choice:
    """A part of a system that takes one of these values. The search starts from the first."""

    def __init__(self, *values: Any) -> None:
        if not values:
            raise InputError("epic.Choice needs at least one value, as in epic.Choice(1, 2, 4).")
        self.values = values

    def __repr__(self) -> str:
        return f"Choice({', '.join(map(repr, self.values))})"


class Parts:
    """Converts between the user's dict of parts and a `Prompt`.

    A text is the section `NAME.text`, and its learnt rules are `NAME.rules`. A choice is a setting.
    """

    def __init__(self, given: Mapping[str, Any]) -> None:
        """Raises InputError unless each value is a text or a `Choice`, and something can vary."""
        self._genes = _gene_names(given)
        self.texts = {name: one for name, one in given.items() if isinstance(one, str)}
        self._options = {
            name: _labelled(one.values) for name, one in given.items() if isinstance(one, Choice)
        }
        for name, value in given.items():
            if name not in self.texts and name not in self._options:
                raise InputError(
                    f"The part {name!r} must be a text or an epic.Choice, not {type(value).__name__}. "
                    "Write its values as epic.Choice(1, 2, 4)."
                )
        choices = {self._genes[name]: list(own) for name, own in self._options.items()}
        varying = {gene: _ascending(labels) for gene, labels in choices.items() if len(labels) > 1}
        if not self.texts and not varying:
            raise InputError("There is nothing to tune. Give a text, or an epic.Choice of several values.")
        default = Prompt(
            tuple(Section(f"{self._genes[name]}.text", text) for name, text in self.texts.items()),
            tuple((gene, labels[0]) for gene, labels in choices.items()),
        )
        rule_parts = [self._genes[name] for name in self.texts]
        self.genome = Genome(default, varying, places=(), owned=True, rule_parts=rule_parts)

    def described(self, prompt: Prompt) -> dict[str, Value]:
        """Return the parts as JSON values: each text with its rules at the end, and each choice's label."""
        settings = dict(prompt.settings)
        return {
            name: _text(prompt, gene) if name in self.texts else settings[gene]
            for name, gene in self._genes.items()
        }

    def values(self, described: Mapping[str, Value]) -> dict[str, Any]:
        """Return the parts as the user's function takes them, with each choice's own value."""
        return {
            name: self._options[name][value] if name in self._options else value
            for name, value in described.items()
        }

    def accepts(self, prompt: Prompt) -> bool:
        """Return whether each choice has one of its values, and each template can still be filled in."""
        settings = dict(prompt.settings)
        if any(settings.get(self._genes[name]) not in own for name, own in self._options.items()):
            return False
        for name, before in self.texts.items():
            after = _text(prompt, self._genes[name])
            marks = "".join(kind for kind in _TEMPLATE_MARKS if kind[0] in before)
            if any(after.count(mark) != before.count(mark) for mark in marks):
                return False
        return True


def _text(prompt: Prompt, gene: str) -> str:
    own = {one.name: one.text for one in prompt.sections if part(one.name) == gene}
    rules = own.pop(f"{gene}.{RULES}", "")
    text = "\n\n".join(own.values())
    if not text or not rules:
        return text + rules
    heading, _, entries = rules.partition("\n")
    last = text.rpartition("\n\n")[2].splitlines()
    if last[:1] == [heading] and all(line.startswith("- ") for line in last[1:]):  # An earlier tuning's list.
        return f"{text.rstrip()}\n{entries}"
    return text + ("\n" if text.endswith("\n") else "\n\n") + rules


def _gene_names(given: Mapping[str, Any]) -> dict[str, str]:
    """The operators read a dot as the end of a part's name, and give some settings a special meaning."""
    genes: dict[str, str] = {}
    for name in given:
        if not isinstance(name, str) or not name:
            raise InputError(f"Each part needs a name in text, not {name!r}.")
        gene = name.replace(".", "_")
        while gene in EXAMPLE_GENES or gene in genes.values():
            gene += "_"
        genes[name] = gene
    return genes


def _labelled(values: Sequence[Any]) -> dict[Value, Any]:
    """Return the values by the labels that a search knows them by. Numbers keep their order that way."""
    if all(type(one) in (int, float) and math.isfinite(one) for one in values):
        return {one: one for one in dict.fromkeys(values)}
    if all(type(one) is str for one in values):
        return {one: one for one in values}
    found: dict[Value, Any] = {}
    for number, value in enumerate(values, 1):
        label = describe(value)
        is_unfit = label in found or len(label) > _LONGEST_LABEL
        found[f"value {number}: {label[:_LONGEST_LABEL]}" if is_unfit else label] = value
    return found


def _ascending(labels: list[Value]) -> list[Value]:
    return labels if isinstance(labels[0], str) else sorted(labels)
