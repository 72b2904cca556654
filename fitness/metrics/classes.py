"""Finds the class that a reply names, and the metrics that go by it: `contains` and `f1`."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

from epic.core.registry import register
from epic.fitness.metrics.text import Grade, accepted_answers, plain, stated_answers, without_emphasis

# Chinese, Japanese and Thai put no spaces between words.
_WORD = r"[^\W\u0e00-\u0e7f\u3040-\u9fff]"
_SEPARATOR = re.compile(r"(?<=\w)[\s_-]+(?=\w)")
_NEGATION = re.compile(
    r"(?:\b(?:not|non|no|never|neither|nor|cannot|rather than|instead of)|n['\u2019]t)[ -]"
    r"(?:(?:an?|the|be|to|as|at all|really|very|actually|considered|classified|look|seem|like|option) )*"
    r"[\"'(\u201c]?\Z",
    re.IGNORECASE,
)
_REJECTION = re.compile(r"[\"')\u201d]?(?: is (?:incorrect|wrong|not (?:correct|right))|-free)\b")
_INSIDE_A_NUMBER_BEFORE = re.compile(r"(?:\d[.,/]|(?<![\w)])[-\u2212\u2013][$\u20ac\u00a3]?)\Z")
_INSIDE_A_NUMBER_AFTER = re.compile(r"\.\d*[1-9]|[,/]\d")
_NEXT_WORD = re.compile(r" +(?!(?:is|and|or|because|since|as|seems|fits)\b)[a-z]")
_NOUNS = ("verdict", "label", "class", "category", "classification", "(?:correct|best) (?:option|choice)")
_CONTEXT = 60
"""The characters before a class's name that are searched for a negation."""


def named_class(reply: str, classes: Sequence[str]) -> str | None:
    """Return the class that a reply gives as its answer, spelt as in `classes`, or None.

    A stated answer, such as "Answer: B", counts first. Otherwise it is the first class that the reply
    names and does not deny, so that listing every class is right no more often than a guess.
    """
    for name in classes:
        if plain(name) == plain(reply):
            return name
    if not classes:
        return None
    text = without_emphasis(unicodedata.normalize("NFKC", reply))
    for part in [*stated_answers(text, *_NOUNS), text]:
        for name in _mentions(part, tuple(classes)):
            return name
    return None


@register("metric", "contains", accepts_lists=True)
def contains(reply: str, label: str, *, classes: Sequence[str] = ()) -> Grade:
    """Whether the reply names the label, and not another of the `classes` instead."""
    accepted = accepted_answers(label)
    named = named_class(reply, [*accepted, *classes])
    if named in accepted or plain(reply) == plain(label):
        return Grade(1.0)
    return Grade(0.0, f'The reply answers "{named}".' if named else "The reply does not name the answer.")


@register("metric", "f1", by_class=True)
def f1(reply: str, label: str, *, classes: Sequence[str] = ()) -> Grade:
    """Whether the reply names the row's class. `epic.fitness.metrics.macro` combines the rows' results."""
    return contains(reply, label, classes=classes)


def _mentions(text: str, classes: tuple[str, ...]) -> Iterator[str]:
    """The classes that the text affirms, in order."""
    pattern, by_key = _pattern(classes)
    for match in pattern.finditer(text):
        before, after = text[max(0, match.start() - _CONTEXT) : match.start()], text[match.end() :]
        name = by_key.get(plain(match[0])) or by_key.get(_key(match[0]))
        if name is None or _is_another_word(match[0], before, after) or _REJECTION.match(after):
            continue
        if not _NEGATION.search(before):
            yield name
            continue
        opposites = (f"{word} {_key(name)}" for word in ("not", "non", "no"))
        yield from (by_key[opposite] for opposite in opposites if opposite in by_key)


def _is_another_word(found: str, before: str, after: str) -> bool:
    """Whether the match is part of a number or an abbreviation, or is a word such as the article "a"."""
    if found[0].isdigit() and _INSIDE_A_NUMBER_BEFORE.search(before):
        return True
    if found[-1].isdigit() and _INSIDE_A_NUMBER_AFTER.match(after):
        return True
    if found.lower() == "no":
        return bool(_NEXT_WORD.match(after))
    if len(found) > 1 or not (found.isascii() and found.isalpha()):
        return False
    if re.search(r"\w[.'\u2019-]\Z", before) or re.match(r"[.'\u2019-]\w", after):
        return True
    if found.islower():
        return not (after.startswith(")") or re.match(r"[.:]?[ \t]*(?:\n|\Z)", after))
    if found == "I":
        return bool(_NEXT_WORD.match(after))
    starts_a_sentence = re.search(r"(?:\A|[.!?:\n])\W*\Z", before)
    return found == "A" and bool(starts_a_sentence and _NEXT_WORD.match(after))


def _key(name: str) -> str:
    """The same for "not spam", "not-spam" and "NOT_SPAM"."""
    return _SEPARATOR.sub(" ", plain(name))


@lru_cache(maxsize=64)
def _pattern(classes: tuple[str, ...]) -> tuple[re.Pattern[str], dict[str, str]]:
    """A pattern for any of the classes as whole words, the longest first, and the class for each key."""
    by_key: dict[str, str] = {}
    for key in (plain, _key):
        for name in classes:
            by_key.setdefault(key(name), name)
    # Case folding respells some letters, such as the German sharp s, which the reply may still have.
    as_written = {unicodedata.normalize("NFKC", name).lower().strip().removesuffix(".") for name in classes}
    spellings = sorted(filter(None, {*by_key, *as_written}), key=lambda one: (-len(one), one))
    options = (r"[\s_-]+".join(map(re.escape, _SEPARATOR.split(one))) for one in spellings)
    return re.compile(rf"(?<!{_WORD})(?:{'|'.join(options)})(?!{_WORD})", re.IGNORECASE), by_key
