"""Reads numbers as models write them, for the `number` metric.

Math-Verify does this for competition mathematics, but it brings SymPy, times its parser with a signal that
only the main thread can receive, and misreads everyday forms such as "-$5", "1 1/2" and "1e3".
"""

import re
import unicodedata
from fractions import Fraction
from typing import NamedTuple

from epic.core.registry import register
from epic.fitness.metrics.text import Grade, accepted_answers, stated_answers, without_emphasis

_SUPERSCRIPTS = re.compile(r"[\u207b\u2070\u00b9\u00b2\u00b3\u2074-\u2079]+")
_VULGAR_FRACTIONS = re.compile(r"[\u00bc-\u00be\u2150-\u215e]")
_RESPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"[\u2212\u2010-\u2013]|\b(?:[Mm]inus|[Nn]egative) (?=[\d$])", "-"),
        (r"\u2044", "/"),
        (r"\{,\}|,\\!", ","),
        (r"(?<=\d)\\[,;! ](?=\d{3})", ","),
        (r"\\[dt]?frac\s*\{\s*(-?[\d.,]+)\s*\}\s*\{\s*([\d.,]+)\s*\}", r" \1/\2"),
        (r"- (?=[\d.]+/)(?<!\d- )(?<!\d - )", "-"),
        (r"\^\s*\{\s*(-?\d+)\s*\}", r"^\1"),
        (r"\\(?:times|cdot)|\u00d7|\u00b7", "x"),
        (r"\\?[$\u20ac\u00a3\u00a5\u20b9]|\\(?=%)", ""),
        # The power of a unit, as in m^2, is no number of its own.
        (r"(?<=[^\W\d]|\})\^-?\d+", ""),
    )
]
_DECIMAL = r"(?:\d{1,3}(?:,\d{3}(?!\d))+(?:\.\d+)?|\d{1,400}(?:\.\d{1,400})?|(?<![\w.])\.\d{1,400})"
_SCALES = {"%": -2, "percent": -2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_NUMBER = re.compile(
    r"(?P<minus>(?<![\w)])-)?(?:(?P<whole>\d{1,9}) +(?=\d{1,9}/\d))?"
    rf"(?P<digits>{_DECIMAL})"
    rf"(?: ?/ ?(?P<divisor>(?=[0.]*[1-9]){_DECIMAL})|(?:e|\s*[x*]\s*10\^)(?P<exponent>[-+]?\d{{1,3}})(?!\d)"
    r"|\^(?P<power>-?\d{1,2})(?!\d))?"
    rf"(?: ?(?P<scale>{'|'.join(_SCALES)})(?![a-z]))?",
    re.IGNORECASE,
)
_THIN_SPACE = re.compile(r"(?<=\d)[\u00a0\u2009\u202f](?=\d{3}(?!\d))")
_SENTENCE_END = re.compile(r"[.!?;](?:\s|\Z)|, |\s\(|\b(?:because|since)\b")


class Number(NamedTuple):
    text: str
    values: tuple[Fraction, ...]
    """What it may stand for: "50%" is 50 or 0.5, as the label's unit may be either."""


@register("metric", "number", accepts_lists=True)
def number(reply: str, label: str) -> Grade:
    """Whether the number that the reply states as its answer, or else its last number, is the label's."""
    found = final_number(reply)
    if found is None:
        return Grade(0.0, "The reply has no number.")
    wanted = [one for answer in accepted_answers(label) for one in numbers(answer)[-1:]]
    if any(_equal(found, one) for one in wanted):
        return Grade(1.0)
    return Grade(0.0, f"The reply's answer was read as {found.text}.")


def final_number(reply: str) -> Number | None:
    """Return the number that a reply gives as its answer, or None if it has no number."""
    for line in stated_answers(without_emphasis(reply)):
        statement = _SENTENCE_END.split(line)[0]
        if found := numbers(statement.rpartition("=")[2]):
            return found[0]
    found = numbers(reply) or numbers(_in_digits(reply))
    return found[-1] if found else None


def numbers(text: str) -> list[Number]:
    """Return a text's numbers, in order. They have a decimal point, and perhaps commas between thousands.

    Digits that end a name, as in CO2, count only if the text has no others.
    """
    text = _THIN_SPACE.sub(",", text)
    text = _VULGAR_FRACTIONS.sub(r" \g<0>", _SUPERSCRIPTS.sub(r"^\g<0>", text))
    text = unicodedata.normalize("NFKC", text)
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    matches = list(_NUMBER.finditer(text))
    apart = [one for one in matches if not re.match("[A-Za-z]", text[max(0, one.start() - 1) : one.start()])]
    return [_number(match) for match in apart or matches]


def _in_digits(text: str) -> str:
    """The text with its English number words, such as "twenty-one", as digits."""
    from text_to_num import alpha2digit  # type: ignore[import-untyped]

    return str(alpha2digit(text, "en", 0))


def _number(match: re.Match[str]) -> Number:
    value = Fraction(match["digits"].replace(",", ""))
    value /= Fraction((match["divisor"] or "1").replace(",", ""))
    value *= Fraction(10) ** int(match["exponent"] or 0)
    if value:
        value **= int(match["power"] or 1)
    value += int(match["whole"] or 0)
    if match["minus"]:
        value = -value
    if not match["scale"]:
        return Number(match[0], (value,))
    return Number(match[0], (value, value * Fraction(10) ** _SCALES[match["scale"].lower()]))


def _equal(found: Number, wanted: Number) -> bool:
    if len(found.values) == len(wanted.values):  # Both have a scale, so 2 million is not 2 billion.
        return _close(found.values[-1], wanted.values[-1])
    return any(_close(one, other) for one in found.values for other in wanted.values)


def _close(one: Fraction, other: Fraction) -> bool:
    """Whole numbers must be equal. Others may differ by the rounding of a float."""
    if one.denominator == other.denominator == 1:
        return one == other
    return abs(one - other) * 10**9 <= max(abs(one), abs(other))
