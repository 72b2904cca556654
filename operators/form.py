"""The operators on a whole prompt. Each takes a parent, a random generator and a `Breeding`.

An operator that has nothing to change returns the parent.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from random import Random

from epic.core.prompt import Demonstration, Prompt, Section
from epic.engine.individual import Child
from epic.operators import lists, ownership, structure
from epic.operators.examples import EXAMPLE_GENES, redraw_examples, vary_examples, without_examples
from epic.operators.genes import changes
from epic.operators.genome import HINTS, RULES, Genome
from epic.operators.passages import sentences
from epic.operators.reflecting import MOST_RULES, Failure, one_group
from epic.operators.rewording import Reword, keeps_placeholders, keeps_words
from epic.operators.structure import base_name
from epic.operators.words.data import keeps_data

_WORD_TRIES = 8
_HINT_WORDS = 6
_CAPTION = re.compile(r"[A-Z][a-z]+(?=:(?:\s*\{|$))")


@dataclass(frozen=True)
class Breeding:
    """What an operator may know besides the parent."""

    genome: Genome
    reword: Reword
    """Replaces words with similar ones."""
    examples: Sequence[Demonstration] = ()
    """The worked examples to draw from."""
    failures: Mapping[str, Failure] = field(default_factory=dict)
    """What went wrong on each training item that the parent failed."""
    partner: Prompt | None = None
    """A second parent."""
    neighbours: Callable[[str], Sequence[str]] = lambda word: ()
    """Returns the words whose embeddings are nearest to a word's."""
    typical_words: Callable[[Sequence[str]], Sequence[str]] = lambda items: ()
    """Returns the words whose embeddings best tell these training items from the rest, the best first."""
    reflect: Callable[[Prompt, Random], Child] = lambda prompt, rng: Child(prompt)
    """Has a model address a group of the failures."""
    cross: Callable[[Prompt, Prompt, Random], Prompt] = structure.cross


def words(parent: Prompt, rng: Random, breeding: Breeding) -> Prompt:
    """Mutates words by their embeddings: those that describe the labels, or else those of one section."""
    if breeding.genome.protected and rng.random() < 3 / 4:
        child = label_words(parent, rng, breeding)
        if child != parent:
            return child
    return _similar_words(parent, rng, breeding)


def label_words(parent: Prompt, rng: Random, breeding: Breeding) -> Prompt:
    """Describe each label by its rows' typical words. Later, bring in words from a label's missed rows."""
    rows: dict[str, list[str]] = {label: [] for label in breeding.genome.protected}
    for example in breeding.examples:
        rows.get(example.answer, []).append(example.item)
    hints = dict(entry.rpartition(": ")[::2] for entry in lists.entries(parent, HINTS))
    if not hints:
        typical = {label: breeding.typical_words(items) for label, items in rows.items() if items}
        hints = {label: ", ".join(found[:_HINT_WORDS]) for label, found in typical.items() if found}
    elif missed := {item: one for item, one in breeding.failures.items() if one.cause in hints}:
        label = missed[one_group(missed, rng)[0]].cause
        old = hints[label].split(", ")
        found = breeding.typical_words([item for item in missed if missed[item].cause == label])
        new = [word for word in found if word not in old][: _HINT_WORDS // 2]
        hints[label] = ", ".join([*rng.sample(old, min(len(old), _HINT_WORDS - len(new))), *new])
    return lists.with_entries(parent, HINTS, [f"{label}: {text}" for label, text in hints.items()])


def _similar_words(parent: Prompt, rng: Random, breeding: Breeding) -> Prompt:
    """Reword one section, most often one near the reply. A user's own sentences are left alone.

    The word of a caption, such as "Topic:", may become any of its neighbours, and not only a synonym.
    """
    prose = [section for section in _changeable(parent, breeding.genome) if section.prose]
    prose.sort(key=lambda section: section.place == "reply")
    for section in rng.choices(prose, range(1, len(prose) + 1), k=_WORD_TRIES) if prose else ():
        caption = _CAPTION.match(section.text)
        near = breeding.neighbours(caption[0]) if caption else ()
        if caption and near:
            text = rng.choice(near).capitalize() + section.text[caption.end() :]
        else:
            text = breeding.reword(section.text, rng.getrandbits(31))
        if text != section.text and keeps_meaning(section.text, text, breeding.genome):
            return structure.reworded(parent, section, text)
    return parent


def shorten(parent: Prompt, rng: Random, breeding: Breeding) -> Prompt:
    """Drops a section, a clause or filler words. Of a user's text, it cuts only what is marked optional."""
    if breeding.genome.owned:
        pieces = [s for passage in breeding.genome.default.optional for s in _optional_pieces(passage)]
        present = [piece for piece in pieces if piece in parent.text]
        if not present:
            return parent
        child = ownership.substituted(parent, rng.choice(present), "")
        return replace(child, sections=tuple(section for section in child.sections if section.text))
    plain = lists.without_learnt(parent)
    if rng.random() < 1 / 2:
        return lists.with_learnt(structure.drop(plain, rng), parent)
    child = structure.shorten(plain, rng)
    return (
        lists.with_learnt(child, parent) if keeps_meaning(plain.text, child.text, breeding.genome) else parent
    )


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
    return with_spare(parent, rng.choice(genome.spare))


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
    name = rng.choice(list(choices))
    if name not in {base_name(name) for name, _ in parent.settings}:
        return parent.with_settings(**{name: rng.choice(choices[name])})
    return rng.choice([structure.change_setting, structure.redraw_settings])(choices, parent, rng)


def reflect(parent: Prompt, rng: Random, breeding: Breeding) -> Child:
    """Has a model read failures of one kind, and write a rule or mend an instruction so as to avoid them."""
    return breeding.reflect(parent, rng)


def undo(parent: Prompt, rng: Random, breeding: Breeding) -> Prompt:
    """Takes back one change, such as a rule, which shows whether that change still pays."""
    found = [change.undone for change in changes(parent, breeding.genome)]
    for name, inherited in lists.learnt(breeding.genome.default).items():  # An earlier tuning learnt these.
        own = lists.entries(parent, name)
        found += [
            lists.with_entries(parent, name, [e for e in own if e != old]) for old in inherited if old in own
        ]
    return rng.choice(found) if found else parent


def crossover(parent: Prompt, rng: Random, breeding: Breeding) -> Prompt:
    """Joins both parents' rules, and takes each other gene from either parent (uniform crossover)."""
    partner = breeding.partner
    if partner is None:
        return parent
    one, other = (lists.without_learnt(without_examples(prompt)) for prompt in (parent, partner))
    donor = rng.choice([parent, partner])
    shown = {name: value for name, value in donor.settings if name in EXAMPLE_GENES}
    child = breeding.cross(one, other, rng).with_settings(**shown)
    child = replace(child, demonstrations=donor.demonstrations)
    for name in lists.learnt(parent) | lists.learnt(partner):
        ours, theirs = lists.entries(parent, name), lists.entries(partner, name)
        joined = list(dict.fromkeys(ours + theirs))[:MOST_RULES]
        child = lists.with_entries(child, name, joined if lists.kind_of(name) == RULES else ours or theirs)
    return child


def leap(parent: Prompt, rng: Random, breeding: Breeding) -> Prompt:
    """Redraws many genes at once, since some changes only pay together."""
    genome = breeding.genome
    choices = {name: values for name, values in genome.choices.items() if name not in EXAMPLE_GENES}
    child = structure.redraw_settings(choices, parent, rng)
    if "shots" in genome.choices and rng.random() < 2 / 3:
        child = redraw_examples(child, genome, breeding.examples, rng)
    for operator in rng.choices([layout, shorten], k=rng.randint(1, 3)) if genome.places else ():
        child = operator(child, rng, breeding) if lists.without_learnt(child).sections else child
    return child


def keeps_meaning(before: str, after: str, genome: Genome) -> bool:
    """Return whether a new wording has the old one's placeholders, data and protected words."""
    kept = keeps_placeholders(before, after) and keeps_words(before, after, genome.protected)
    return kept and keeps_data(before, after)


def with_spare(prompt: Prompt, spare: Section) -> Prompt:
    """Return the prompt with this section at its end, or in place of the one with the same name."""
    if any(section.name == spare.name for section in prompt.sections):
        return replace(prompt, sections=tuple(spare if s.name == spare.name else s for s in prompt.sections))
    return replace(prompt, sections=(*prompt.sections, spare))


def _changeable(prompt: Prompt, genome: Genome) -> list[Section]:
    """Return the sections whose wording is EPiC's own."""
    sections = lists.without_learnt(prompt).sections
    spare = {section.name for section in genome.spare}
    return [
        s for s in sections if not genome.owned or (s.name in spare and s.text not in genome.default.text)
    ]


def _optional_pieces(passage: str) -> list[str]:
    """Return what may be cut at once: a paragraph, or a whole sentence of prose."""
    paragraphs = passage.strip().split("\n\n")
    prose = (one for one in paragraphs if "\n" not in one)
    return [*paragraphs, *(sentence for one in prose for sentence in sentences(one))]
