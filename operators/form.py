"""The operators on a whole prompt. Each takes a parent, a random generator and a `Breeding`."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from random import Random

from epic.core.prompt import Demonstration, Prompt, Section
from epic.operators import structure
from epic.operators.examples import EXAMPLE_GENES, redraw_examples, vary_examples, without_examples
from epic.operators.genome import Genome
from epic.operators.rewording import Reword, keeps_placeholders, keeps_words
from epic.operators.structure import base_name
from epic.operators.words.data import keeps_data

_WORD_TRIES = 8
_CAPTION = re.compile(r"[A-Z][a-z]+(?=:(?:\s*\{|$))")


@dataclass(frozen=True)
class Breeding:
    """What an operator may know besides the parent."""

    genome: Genome
    reword: Reword
    """Changes words for similar ones."""
    examples: Sequence[Demonstration] = ()
    """The worked examples to draw from."""
    failures: Mapping[str, str] = field(default_factory=dict)
    """What went wrong on each training item that the parent failed."""
    partner: Prompt | None = None
    """A second parent."""
    neighbours: Callable[[str], Sequence[str]] = lambda word: ()
    """The words whose embeddings are nearest to a word's."""
    reflect: Callable[[Prompt, Random], Prompt] = lambda prompt, rng: prompt
    """Has a model read a few of the failures, and rewrite an instruction."""
    cross: Callable[[Prompt, Prompt, Random], Prompt] = structure.cross


def words(parent: Prompt, rng: Random, breeding: Breeding) -> Prompt:
    """Changes words for similar ones in one section, and most often where they matter: near the reply.

    The word of a caption, such as "Topic:", may become any of its neighbours, and not only a synonym.
    """
    prose = [section for section in parent.sections if section.prose]
    prose.sort(key=lambda section: section.place == "reply")
    for section in rng.choices(prose, range(1, len(prose) + 1), k=_WORD_TRIES) if prose else ():
        if (caption := _CAPTION.match(section.text)) and (near := breeding.neighbours(caption[0])):
            text = rng.choice(near).capitalize() + section.text[caption.end() :]
        else:
            text = breeding.reword(section.text, rng.getrandbits(31))
        if text != section.text and keeps_meaning(section.text, text, breeding.genome):
            return structure.reworded(parent, section, text)
    return parent


def shorten(parent: Prompt, rng: Random, breeding: Breeding) -> Prompt:
    """Drops a section, a clause or filler words."""
    if rng.random() < 1 / 2:
        return structure.drop(parent, rng)
    child = structure.shorten(parent, rng)
    return child if keeps_meaning(parent.text, child.text, breeding.genome) else parent


def layout(parent: Prompt, rng: Random, breeding: Breeding) -> Prompt:
    """Moves a section to another position or another place, or adds one."""
    genome, move = breeding.genome, rng.choice(["place", "place", "order", "add", "add"])
    if move == "order":
        return structure.reorder(parent, rng)
    if move == "place":
        name, place = base_name(rng.choice(parent.sections).name), rng.choice(genome.places)
        moved = (replace(s, place=place) if base_name(s.name) == name else s for s in parent.sections)
        return replace(parent, sections=tuple(moved))
    if not genome.spare or rng.random() < 1 / 4:
        return structure.restore(genome.default, parent, rng)
    return _with_spare(parent, rng.choice(genome.spare))


def examples(parent: Prompt, rng: Random, breeding: Breeding) -> Prompt:
    """Changes how many worked examples are shown, which ones, or how."""
    if "shots" not in breeding.genome.choices:
        return parent
    return vary_examples(parent, breeding.genome, breeding.examples, list(breeding.failures), rng)


def settings(parent: Prompt, rng: Random, breeding: Breeding) -> Prompt:
    """Moves a setting of evidence or decoding to a nearby value, or redraws several."""
    choices = {n: v for n, v in breeding.genome.choices.items() if n not in EXAMPLE_GENES and len(v) > 1}
    if not choices:
        return parent
    absent = [name for name in choices if name not in {base_name(name) for name, _ in parent.settings}]
    if (name := rng.choice(list(choices))) in absent:
        return parent.with_settings(**{name: rng.choice(choices[name])})
    return rng.choice([structure.change_setting, structure.redraw_settings])(choices, parent, rng)


def reflect(parent: Prompt, rng: Random, breeding: Breeding) -> Prompt:
    """Has a model read a few failures, and rewrite an instruction so as to avoid them."""
    return breeding.reflect(parent, rng)


def crossover(parent: Prompt, rng: Random, breeding: Breeding) -> Prompt:
    """Takes each section, each setting and the worked examples from either parent (uniform crossover)."""
    if (partner := breeding.partner) is None:
        return parent
    child = breeding.cross(without_examples(parent), without_examples(partner), rng)
    donor = rng.choice([parent, partner])
    genes = {name: value for name, value in donor.settings if name in EXAMPLE_GENES}
    return replace(child.with_settings(**genes), demonstrations=donor.demonstrations)


def leap(parent: Prompt, rng: Random, breeding: Breeding) -> Prompt:
    """Redraws many genes at once, since some changes only pay together."""
    genome = breeding.genome
    choices = {name: values for name, values in genome.choices.items() if name not in EXAMPLE_GENES}
    child = structure.redraw_settings(choices, parent, rng)
    if "shots" in genome.choices and rng.random() < 2 / 3:
        child = redraw_examples(child, genome, breeding.examples, rng)
    for operator in rng.choices([layout, shorten], k=rng.randint(1, 3)):
        child = operator(child, rng, breeding) if child.sections else child
    return child


def keeps_meaning(before: str, after: str, genome: Genome) -> bool:
    """Whether a new wording has the old one's placeholders, data and protected words."""
    kept = keeps_placeholders(before, after) and keeps_words(before, after, genome.protected)
    return kept and keeps_data(before, after)


def _with_spare(prompt: Prompt, spare: Section) -> Prompt:
    if any(section.name == spare.name for section in prompt.sections):
        return replace(prompt, sections=tuple(spare if s.name == spare.name else s for s in prompt.sections))
    return replace(prompt, sections=(*prompt.sections, spare))
