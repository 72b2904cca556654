"""Describes a prompt by its genes, and lists the changes that lead to it from the default."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import sqrt

from epic.core.prompt import Prompt, Value
from epic.operators import lists, ownership
from epic.operators.examples import EXAMPLE_GENES, describe_examples, without_examples
from epic.operators.genome import RULES, Genome
from epic.operators.structure import base_name, differences, part, with_section

_HALF = sqrt(0.5)
"""The weight of a gene that always changes together with another, so that the two count as one change."""
_MINOR = 0.3
"""The weight of a gene that seldom matters alone, such as one worked example of several."""


def genes(prompt: Prompt, genome: Genome) -> dict[str, float]:
    """Return the prompt's genes as features for a regression.

    Each has a weight, which is the expected size of its effect relative to that of one ordinary change.
    """
    found: dict[str, float] = {}
    for section in prompt.sections:
        name, kind = base_name(section.name), lists.kind_of(section.name)
        if kind:
            weight = 1.0 if kind == RULES else _MINOR
            found |= {f"{section.name}: {entry}": weight for entry in lists.entries(prompt, section.name)}
            found[f"has {name}"] = _MINOR if kind == RULES else _HALF
        else:
            found |= {f"has {name}": _HALF, f"{name}: {section.text}": _HALF}
        if section.place in ("system", "reply"):
            found[f"{name} in {section.place}"] = _HALF
    found[f"order {[section.name for section in lists.without_learnt(prompt).sections]}"] = _MINOR
    for name, value in prompt.settings:
        found |= _setting_genes(base_name(name), value, genome)
    if ("example_choice", "nearest") not in prompt.settings:
        found |= {f"example {example.item}": _MINOR for example in prompt.demonstrations}
    return found


def _setting_genes(name: str, value: Value, genome: Genome) -> dict[str, float]:
    """A number has a gene for each choice that it reaches, so that near values share most of their effect."""
    if isinstance(value, str | bool):
        return {f"{name} = {value}": _HALF}
    steps = [step for step in genome.choices.get(name, ()) if not isinstance(step, str)] or [value]
    return {f"{name} >= {step}": sqrt(min(1, 2 / len(steps))) for step in steps if value >= step}


@dataclass(frozen=True)
class Change:
    """One way in which a prompt differs from the default."""

    description: str
    undone: Prompt
    """The prompt without this change."""
    replaces: bool = False
    """Whether it takes a sentence of the user's away."""


def changes(prompt: Prompt, genome: Genome) -> list[Change]:
    """Return the changes that can be undone one at a time, leaving the user's text intact."""
    found = [*_learnt(prompt, genome), *_sections(prompt, genome), *_settings(prompt, genome.default)]
    return [one for one in found if one.undone != prompt and ownership.respects(one.undone, genome)]


def _learnt(prompt: Prompt, genome: Genome) -> Iterator[Change]:
    for name, entries in lists.learnt(prompt).items():
        given = lists.entries(genome.default, name)
        if lists.kind_of(name) != RULES:
            yield Change("typical words for each label", lists.with_entries(prompt, name, given))
            continue
        where = f" in {part(name)}" if len(genome.rule_parts) > 1 else ""
        for rule in (entry for entry in entries if entry not in given):
            rest = [entry for entry in entries if entry != rule]
            yield Change(f'the rule "{rule}"{where}', lists.with_entries(prompt, name, rest))
    for old, new in ownership.replacements(prompt, genome).items():
        yield Change(f'"{new}" in place of "{old}"', ownership.substituted(prompt, new, old), replaces=True)


def _sections(prompt: Prompt, genome: Genome) -> Iterator[Change]:
    default, plain = lists.without_learnt(genome.default), lists.without_learnt(prompt)
    old, new = ({s.name: s for s in one.sections} for one in (default, plain))
    for name in dict.fromkeys(map(base_name, [*old, *new])):
        before = [s for s in old.values() if base_name(s.name) == name]
        after = [s for s in new.values() if base_name(s.name) == name]
        if not before:
            rest = tuple(s for s in prompt.sections if s not in after)
            where = "the reply starts with" if after[0].place == "reply" else "the added text"
            text = " ".join(after[0].text.split())
            yield Change(f'{where} "{text}"', replace(prompt, sections=rest))
        elif not genome.owned and [s.text for s in before] != [s.text for s in after]:
            undone = prompt
            for section in before:
                undone = with_section(undone, section, default)
            yield Change(f"{'reworded' if after else 'dropped'} {name}", undone)
    yield from _layout(prompt, genome)


def _layout(prompt: Prompt, genome: Genome) -> Iterator[Change]:
    """The order and places of the default's sections count as one change."""
    default = lists.without_learnt(genome.default)
    if genome.owned:  # Forms split a user's paragraphs, so these are restored whole.
        spare = {section.name for section in genome.spare}
        added = (s for s in prompt.sections if s.name in spare and s.text not in default.text)
        undone = replace(prompt, sections=(*default.sections, *added))
        for old, new in ownership.replacements(prompt, genome).items():
            undone = ownership.substituted(undone, old, new)
        undone = lists.with_learnt(undone, prompt)
    else:
        places = {section.name: section.place for section in default.sections}
        rank = {name: index for index, name in enumerate(places)}
        ordered = iter(sorted((s for s in prompt.sections if s.name in rank), key=lambda s: rank[s.name]))
        sections = (next(ordered) if s.name in rank else s for s in prompt.sections)
        undone = replace(
            prompt, sections=tuple(replace(s, place=places.get(s.name, s.place)) for s in sections)
        )
    if described := differences(undone, prompt):
        yield Change(f"the layout ({', '.join(described)})", undone)


def _settings(prompt: Prompt, default: Prompt) -> Iterator[Change]:
    given = dict(default.settings)
    for name in dict.fromkeys(base_name(name) for name, _ in prompt.settings if name not in EXAMPLE_GENES):
        kept = (one for one in prompt.settings if one[0] in given or base_name(one[0]) != name)
        settings = tuple((n, given[n] if base_name(n) == name else value) for n, value in kept)
        undone = replace(prompt, settings=settings)
        if described := differences(undone, prompt):
            yield Change(", ".join(described), undone)
    shown = {name: value for name, value in given.items() if name in EXAMPLE_GENES}
    undone = replace(without_examples(prompt).with_settings(**shown), demonstrations=default.demonstrations)
    if differences(undone, prompt):
        yield Change(describe_examples(prompt), undone)
