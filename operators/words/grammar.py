"""Finds the words of a text that may be replaced, with their part of speech and inflection.

Statistical taggers read imperatives such as "Return" as nouns, and need a download. These rules look at a
word's neighbours instead, and pass over any word that they cannot place.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import lemminflect

from epic.operators.words.guards import mask
from epic.operators.words.vocabulary import KEPT, KEPT_NOUNS, PHRASES, WORD_CLASS

_POS = {"VB": "VERB", "VBZ": "VERB", "VBG": "VERB", "VBN": "VERB", "NN": "NOUN", "NNS": "NOUN"}
_POS |= {"JJ": "ADJ", "RB": "ADV"}
_CHUNK = re.compile(r"\S+")
_WORD = re.compile(r"(\(?)([A-Za-z][a-z]*(?:'[a-z]+)?)(\)?[.,;:!?]?\)?)")
_BULLET = re.compile(r"[-*\u2022#]+|\(?\d+[.)]|\"{3}|'{3}")
_OPERATOR = re.compile(r"[-+*/%^&|=<>!]+")
_PHRASE = re.compile("|".join(r"\b" + r"\s+".join(p.split()) + r"\b" for p in PHRASES), re.IGNORECASE)
_VOWEL_SOUND = re.compile(r"(?!uni(?![mn])|us[aeu]|ut[ei]|eu|on[ec]e?$)[aeiou]|hour|hono|honest|heir")
_OBJECT_STARTS = frozenset({"if", "whether", "it", "them", "true", "false", "none", "how", "only"})
_SINGULAR_SUBJECTS = frozenset({"that", "which", "it", "who", "function", "routine", "procedure", "method"})


@dataclass(frozen=True, slots=True)
class WordSite:
    """A word that may be replaced."""

    start: int
    word: str
    lemma: str
    tag: str
    """Of the Penn Treebank."""
    article: int | None
    """Where the "a" or "an" just before it starts."""

    @property
    def pos(self) -> str:
        return _POS[self.tag]


@dataclass(slots=True)
class _Token:
    start: int
    text: str
    """Empty for anything that is not a plain word."""
    opens: bool = False
    """It is the first of a sentence."""
    closer: str = ""
    """The punctuation that follows it."""
    operator: bool = False

    @property
    def word(self) -> str:
        return self.text.lower()

    @property
    def kind(self) -> str:
        return WORD_CLASS.get(self.word, "")


_EDGE = _Token(0, "", closer=".")


@lru_cache(maxsize=20_000)
def readings(word: str) -> dict[str, str]:
    """Return the lemma for each part-of-speech tag that a lower-case word can have."""
    found: dict[str, str] = {}
    for pos, lemmas in lemminflect.getAllLemmas(word).items():
        for lemma in lemmas:
            forms = lemminflect.getAllInflections(lemma, pos)
            forms.setdefault("VBN", forms.get("VBD", ()))
            for tag in forms:
                if word in forms[tag] and not (tag == "NNS" and word == lemma):
                    found.setdefault(tag, lemma)
    return found


def inflect(lemma: str, tag: str) -> str | None:
    """Return the lemma's form for a Penn Treebank tag, if it has one."""
    forms = lemminflect.getInflection(lemma, tag, inflect_oov=False)
    return str(forms[0]) if forms else None


def is_kept(word: str, tag: str) -> bool:
    """Whether a word carries meaning that a synonym could lose."""
    found = readings(word)
    if word in KEPT or found.get(tag) in KEPT or not found.keys().isdisjoint(("JJR", "JJS", "RBR", "RBS")):
        return True
    return _POS[tag] == "NOUN" and found.get(tag) in KEPT_NOUNS


def article_for(word: str) -> str:
    """Return "a" or "an", whichever goes before the word."""
    return "an" if _VOWEL_SOUND.match(word) else "a"


def sites(text: str) -> Iterator[WordSite]:
    """Yield the words of the text that may be replaced, each with its lemma and tag."""
    masked = mask(text)
    in_phrase = {i for match in _PHRASE.finditer(masked) for i in range(*match.span())}
    tokens = [_EDGE, *_tokens(masked), _EDGE]
    for i, token in enumerate(tokens[1:-1], start=1):
        before, after = tokens[i - 1], tokens[i + 1]
        if token.start in in_phrase or not _is_plain(token, before, after):
            continue
        tag = _tag(token, _governor(tokens, i), _EDGE if token.closer else after)
        if tag and not is_kept(token.word, tag):
            has_article = before.word in ("a", "an") and not before.closer
            article = before.start if has_article else None
            yield WordSite(token.start, token.text, readings(token.word)[tag], tag, article)


def _tokens(masked: str) -> Iterator[_Token]:
    opens, end = True, 0
    for chunk in _CHUNK.finditer(masked):
        breaks = masked.count("\n", end, chunk.start())
        starts_line = breaks > 0 or end == 0
        end = chunk.end()
        if starts_line and _BULLET.fullmatch(chunk[0]):
            opens = True
            continue
        opens = opens or breaks > 1 or (starts_line and chunk[0][0].isupper())
        if word := _WORD.fullmatch(chunk[0]):
            yield _Token(chunk.start() + len(word[1]), word[2], opens, word[3])
        else:
            closer = chunk[0][-1] if chunk[0][-1] in ".,;:!?" else ""
            yield _Token(chunk.start(), "", opens, closer, bool(_OPERATOR.fullmatch(chunk[0])))
        opens = chunk[0].rstrip(")").endswith((".", "!", "?", ":", ";"))


def _is_plain(token: _Token, before: _Token, after: _Token) -> bool:
    """False for stop words, proper nouns, labels such as "Returns:", and the terms of a formula."""
    if len(token.text) < 3 or token.word in KEPT or before.operator or after.operator:
        return False
    if token.opens:
        return not token.closer.startswith((":", ","))
    return token.text.islower()


def _governor(tokens: list[_Token], i: int) -> _Token:
    """The token before the i-th, looking past adverbs."""
    while not tokens[i].opens:
        i -= 1
        if tokens[i].kind != "adverbs" or tokens[i].closer:
            return tokens[i]
    return _EDGE


def _tag(token: _Token, before: _Token, after: _Token) -> str | None:
    tags = readings(token.word).keys() & _POS.keys()
    if verb := _verb_tag(tags, before, after):
        # A verb chooses its preposition: "consists of" cannot become "comprises of".
        bound = after.kind == "prepositions" and not (verb == "VBN" and after.word in ("by", "in"))
        return None if bound else verb
    if tags == {"RB"}:
        return "RB"
    if _is_nominal(after) and tags & {"JJ", "VBN"} and (before.kind or tags == {"JJ"}):
        return "VBN" if "VBN" in tags and "VB" not in tags else "JJ" if "JJ" in tags else None
    if tags == {"JJ"}:
        return "JJ"
    return _noun_tag(tags, before, after)


def _verb_tag(tags: set[str], before: _Token, after: _Token) -> str | None:
    if before.kind == "copulas" and not before.closer:
        is_adjective = "JJ" in tags and after.kind != "determiners"
        return None if is_adjective else next((tag for tag in ("VBN", "VBG") if tag in tags), None)
    if after is _EDGE or after.kind in ("copulas", "auxiliaries") or after.word == "of":
        return None
    if before.kind == "determiners" and not before.closer:
        return None
    has_object = after.kind == "determiners" or after.word in _OBJECT_STARTS or not after.text
    starts_clause = bool(before.closer) or before.kind == "connectives"
    surely_verb = has_object or before is _EDGE or not tags & {"NN", "NNS", "JJ"}
    if "VB" in tags and (before.kind in ("auxiliaries", "subjects") or before.word == "to"):
        return "VB"
    if "VBZ" in tags and (before.word in _SINGULAR_SUBJECTS or surely_verb):
        return "VBZ"
    if "VB" in tags and surely_verb and (starts_clause or has_object):
        return "VB"
    return "VBG" if "VBG" in tags and surely_verb else None


def _noun_tag(tags: set[str], before: _Token, after: _Token) -> str | None:
    """Only the head of a noun phrase: the first word of a compound is part of a term."""
    if tags & {"VBG", "JJ"} or (_is_nominal(after) and "VBZ" not in readings(after.word)):
        return None
    introduced = before.kind in ("determiners", "prepositions") or (
        not before.kind and not readings(before.word).keys().isdisjoint(("JJ", "JJS", "VBN"))
    )
    if (introduced and not before.closer) or tags <= {"NN", "NNS"}:
        return next((tag for tag in ("NN", "NNS") if tag in tags), None)
    return None


def _is_nominal(token: _Token) -> bool:
    if token.kind or token.opens or not token.text:
        return False
    found = readings(token.word)
    return not found or "JJ" in found or ("VBG" not in found and bool(found.keys() & {"NN", "NNS"}))
