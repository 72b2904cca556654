"""Keeps a user's text theirs.

The data never tests every rule in a prompt, so a prompt that scores no worse without a sentence may still
need it. A search may add to the text and move it. It may replace an ordinary sentence, which then has to
raise the score. Prohibitions, conditions, quoted text and samples of data stay word for word.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from epic.core.prompt import Prompt
from epic.operators.genome import Genome
from epic.operators.lists import without_learnt
from epic.operators.passages import INPUT, blocks, passages, sentences

_BINDING = re.compile(
    r"""\b(?: never|not?|nor|none|nothing|cannot|avoid|refrain|refuse|decline|ignore|omit|exclude|withhold
      | forbid\w*|prohibit\w*|without|must|shall|should|required?|always|only|exactly|if|unless|when|whenever
      | where|except|until|otherwise|provided|in\ case|at\ (?:most|least)|keep|instead|rather )\b
      | n['\u2019]t\b | [{}\[\]<>`"\u201c\u00ab|=:\d] | (?<!\w)['\u2018] | ^\W""",
    re.IGNORECASE | re.VERBOSE,
)
_ENGLISH = re.compile(r"\b(?:the|and|with|you|your|this|that|from|each|what|which|briefly)\b", re.IGNORECASE)
"""Words that other languages seldom have."""
_POSITIONAL = re.compile(r"\b(?:above|below|follow\w*|preced\w*|previous|next|after|before)\b", re.IGNORECASE)
_LEAST_SIMILARITY = 0.4


def is_replaceable(sentence: str, default: Prompt) -> bool:
    """Return whether a sentence of the user's prompt may give way to a better one.

    Prohibitions are recognised by their English words, so no sentence in another language is replaceable.
    Nor is an item of a list, or a sentence after a lead-in, since a heading may make it a prohibition.
    """
    if not _ENGLISH.search(sentence) or _BINDING.search(sentence) or _required(default).count(sentence) != 1:
        return False
    return not any(sentence in block or block in sentence for block in _verbatim(default))


def keeps_fixed(prompt: Prompt, default: Prompt) -> bool:
    """Return whether the prompt has each passage that the default's owner marked as fixed."""
    text = _squeezed(_text(prompt))
    return all(_squeezed(passage) in text for passage in default.fixed)


def respects(prompt: Prompt, genome: Genome) -> bool:
    """Return whether the prompt has the user's text, in order and as often, but for allowed changes."""
    if not genome.owned:
        return True
    default, replaced = genome.default, replacements(prompt, genome)
    if not all(is_replaceable(sentence, default) for sentence in replaced):
        return False
    wanted = [replaced.get(passage, passage) for passage in _required(default)]
    whole, own, original = (_squeezed(_text(one)) for one in (prompt, without_learnt(prompt), default))
    # An input may move, unless the text says where it is, or may do so in another language.
    inputs_move = bool(_ENGLISH.search(original)) and not _POSITIONAL.search(original)
    position = 0
    for passage in wanted:
        if not wanted.count(passage) <= own.count(passage) <= max(1, original.count(passage)):
            return False
        moves = inputs_move and INPUT.fullmatch(passage)
        found = whole.find(passage, 0 if moves else position)
        if found < 0:
            return False
        position = position if moves else found + len(passage)
    return all(block in _text(prompt) for block in _verbatim(default)) and _keeps_roles(
        prompt, default, replaced
    )


def _keeps_roles(prompt: Prompt, default: Prompt, replaced: Mapping[str, str]) -> bool:
    """Return whether the user's system text is still system text, and their started reply still ends it."""

    def sent_as(place: str, one: Prompt) -> str:
        return _squeezed(" ".join(section.text for section in one.sections if section.place == place))

    was, now = sent_as("system", default), sent_as("system", prompt)
    system = (replaced.get(one, one) for one in _required(default) if one in was)
    return all(one in now for one in system) and sent_as("reply", prompt).endswith(sent_as("reply", default))


def replacements(prompt: Prompt, genome: Genome) -> dict[str, str]:
    """Return each sentence of the user's that the prompt has replaced, with the one that replaces it."""
    if not genome.owned:
        return {}
    text = _text(without_learnt(prompt))
    missing = [one for one in _required(genome.default) if _squeezed(one) not in _squeezed(text)]
    if not missing:
        return {}
    known = "\n".join([_text(genome.default), *(section.text for section in genome.spare)])
    new = [one for one in sentences(text) if one not in known and "{" not in one]
    found = {}
    for old in missing:
        if pair := closest([old], new):
            found[old] = pair[1]
            new.remove(pair[1])
    return found


def closest(old: Sequence[str], new: Sequence[str]) -> tuple[str, str] | None:
    """Return the old sentence and the new one that are most alike, if any two are alike at all."""
    pairs = [(SequenceMatcher(None, one, other).ratio(), one, other) for one in old for other in new]
    similarity, one, other = max(pairs, default=(0.0, "", ""))
    return (one, other) if similarity >= _LEAST_SIMILARITY else None


def substituted(prompt: Prompt, old: str, new: str) -> Prompt:
    """Return the prompt with the first occurrence of a passage replaced."""
    for section in without_learnt(prompt).sections:
        if old in section.text:
            return prompt.with_text(section.name, section.text.replace(old, new, 1).strip())
    return prompt


@lru_cache(maxsize=16)
def _required(default: Prompt) -> tuple[str, ...]:
    """Return the user's passages, apart from those that are free to cut."""
    return tuple(passage for piece in _kept_pieces(default) for passage in passages(piece))


@lru_cache(maxsize=16)
def _verbatim(default: Prompt) -> tuple[str, ...]:
    """Return the passages that must stay in one piece: fixed text, code and samples of data."""
    found = (text[start:end].strip() for text in _kept_pieces(default) for start, end in blocks(text))
    return (*default.fixed, *found)


def _kept_pieces(default: Prompt) -> Iterator[str]:
    text = _text(without_learnt(default))
    for passage in default.optional:
        text = text.replace(passage, "\0")
    yield from text.split("\0")


def _text(prompt: Prompt) -> str:
    """Return the sections in the order in which they are sent."""
    order = {"system": 0, "reply": 2}
    return "\n\n".join(s.text for s in sorted(prompt.sections, key=lambda s: order.get(s.place or "", 1)))


def _squeezed(text: str) -> str:
    return " ".join(text.split())
