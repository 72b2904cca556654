"""Keeps a user's text theirs.

The data never tests every rule in a prompt, so a prompt that scores no worse without a sentence may still
need it. A search may add to the text and move it. It may replace an ordinary sentence, which then has to
raise the score. Prohibitions, conditions, quoted text and samples of data stay word for word.
"""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from epic.core.prompt import Prompt
from epic.operators.genome import Genome
from epic.operators.lists import without_learnt
from epic.operators.words.data import data_spans

_SENTENCE_END = re.compile(r"(?<=[.?!:\u3002])\s+|\n")
_BINDING = re.compile(
    r"""\b(?: never|not?|nor|none|nothing|cannot|avoid|refuse|decline|ignore|forbid\w*|prohibit\w*|without
      | must|shall|always|only|exactly|if|unless|when|whenever|except|until|otherwise|provided|in\ case
      | at\ (?:most|least)|keep )\b | n['\u2019]t\b
      | [{}\[\]<>`"\u201c\u00ab|=\d] | (?<!\w)['\u2018]""",
    re.IGNORECASE | re.VERBOSE,
)
_BLOCK = re.compile(r"```.*?```|~~~.*?~~~|^[{\[][ \t]*\n.*?^[}\]]", re.DOTALL | re.MULTILINE)
_ENGLISH = re.compile(r"\b(?:the|an?|to|of|and|or|with|as|is|you|this|it|for|briefly)\b", re.IGNORECASE)
_LEAST_SIMILARITY = 0.4


def sentences(text: str) -> list[str]:
    """Split a text at the ends of its sentences and lines."""
    return [piece.strip() for piece in _SENTENCE_END.split(text) if piece.strip()]


def is_replaceable(sentence: str, default: Prompt) -> bool:
    """Return whether a sentence of the user's prompt may give way to a better one.

    Prohibitions are recognised by their English words, so no sentence in another language is replaceable.
    """
    if not _ENGLISH.search(sentence) or _BINDING.search(sentence):
        return False
    return not any(sentence in block or block in sentence for block in _verbatim(default))


def keeps_fixed(prompt: Prompt, default: Prompt) -> bool:
    """Return whether the prompt has each passage that the default's owner marked as fixed."""
    text = _squeezed(_text(prompt))
    return all(_squeezed(passage) in text for passage in default.fixed)


def respects(prompt: Prompt, genome: Genome) -> bool:
    """Return whether the prompt has all of the user's text, once and in order, but for allowed changes."""
    if not genome.owned:
        return True
    default, text = genome.default, _text(without_learnt(prompt))
    replaced = replacements(prompt, genome)
    position, squeezed, original = 0, _squeezed(text), _squeezed(_text(default))
    for sentence in _required(default):
        if sentence in replaced and not is_replaceable(sentence, default):
            return False
        wanted = _squeezed(replaced.get(sentence, sentence))
        if "{" in sentence or sentence.endswith(":"):  # Inputs and their captions may move.
            found = wanted in squeezed
        else:
            position = squeezed.find(wanted, position)
            found = position >= 0 and squeezed.count(wanted) <= max(1, original.count(wanted))
        if not found:
            return False
    return all(block in text for block in _verbatim(default))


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
    """Return the sentences outside the passages that are free to cut."""
    return tuple(sentence for piece in _kept_pieces(default) for sentence in sentences(piece))


@lru_cache(maxsize=16)
def _verbatim(default: Prompt) -> tuple[str, ...]:
    """Return the passages that must stay in one piece: fixed text, code and samples of data."""
    blocks = list(default.fixed)
    for text in _kept_pieces(default):
        blocks += _BLOCK.findall(text)
        spans = (text[start:end].strip() for start, end in data_spans(text))
        # A line with a placeholder is an input, which may get a caption or move, unless tags enclose it.
        blocks += [span for span in spans if span and ("{" not in span or span.startswith(("<", '"""')))]
    return tuple(blocks)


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
