"""The parts of a prompt that no operator may reword: placeholders, examples, code and quotations."""

import re
from collections.abc import Iterator

_PLACEHOLDER = re.compile(
    r"""\{\{[^{}]*\}\} | \{%[^%]*%\} | \$\{\w+\} | \$[A-Za-z_]\w* | %\(\w+\)[sdrf]
      | \{(?:[A-Za-z_][\w.\[\]]*|\d+)(?:![rsa])?(?::[<>^+\-\#,.\d]*[a-z%]?)?\}
      | \[[A-Z][A-Z0-9_]{2,}\] | <[A-Z][A-Z0-9_]{2,}> | <\|\w+\|>""",
    re.VERBOSE,
)
# Every pattern is bounded, so that an opening mark with no partner cannot make the search quadratic.
_VERBATIM = re.compile(
    r"""``[^`]{1,400}`` | `[^`]{1,400}` | \u201c[^\u201d]{0,400}\u201d | \u2018[^\u2019]{0,400}\u2019
      | (?<!["\w])[rbf]?"(?=\S|[^"\n]{0,400}")[^"]{0,400}"
      | (?<!['\w])[rbf]?'(?:[^'\n]|(?<=\w)'(?=\w)|\n(?![ \t]*\n)){0,400}'(?!\w)
      | \{\{[^{}]{0,400}\}\} | \{(?:[^{}]|\{[^{}]{0,400}\}){0,400}\}
      | \[(?:[^\[\]]|\[[^\[\]]{0,400}\]){0,400}\]
      | (?<=\w)\((?:[^()]|\([^()]{0,400}\)){0,400}\) | <[A-Za-z/][^<>\n]{0,80}>""",
    re.VERBOSE,
)

_FENCE = re.compile(r"`{3,}(?!.*`)|~{3,}")
_HEADING = re.compile(
    r"\[?(?:(?:for|some|an?|more) )?(?:examp?b?les?|samples?|usage|tests?|test cases?|e\.g\.)"
    r"(?: ?#?\d+| usage)?\]? ?[:,.]*$",
    re.IGNORECASE,
)
_SECTION = re.compile(
    r"\[?(?:notes?|constraints?|args|arguments|parameters|variables|returns?|raises|hint)\]? ?:|:\w+",
    re.IGNORECASE,
)
_CODE = re.compile(
    r"""(?:[*-]\s+|(?i:for\ example|examples?)[\s\d]{0,4}[:,]?\s*)?
    (?: assert\b.*[(=<>]
      | [A-Za-z_][\w.]*\(.*(?:[)\]},(\[{]$|==|=>|->|\u279e|\u2192|\)\s*(?:[=\#]|(?:should\ )?returns?\b))
      | [A-Za-z_][\w.\[\]]*\s*[-+*/]?=(?!.*\b[a-z]{2,}\ [a-z]{2,}\ [a-z]{2,}\ [a-z]{2,}\b)
      | (?i:for)\ \w+\ ?=.*(?:should|==|=>|->)
      | (?i:(?:sample\ |expected\ )?(?:input|output))\ ?:\s*(?:$|[-\d\[({"']|\w+\ ?=|True|False|None)
      | [-\d\[({"'](?!.*[a-z]{2}\ [a-z]{2}).*(?:==|=>|->|\u279e)
      | (?:async\ )?def\ \w+\( | class\ \w+(?:\(.*\))?:$ | @[\w.]+(?:\(|$)
      | import\ [\w.]+(?:\ as\ \w+|,\ [\w.]+)*$ | from\ [\w.]+\ import\b
      | for\ \w+(?:,\ \w+)*\ in\ \S+(?:,\ \S+)*:$ | (?:if|elif|while)\ (?:not\ )?\S+(?:\ [=<>!%]+\ \S+)*:$
      | Traceback\ \(
    )""",
    re.VERBOSE,
)
_SENTENCE = re.compile(r"[A-Za-z][a-z]*,?(?: [A-Za-z]+,?){3}")
_LONG_SENTENCE = re.compile(r"[A-Z][a-z]*(?: [A-Za-z-]+,?){6}")
_CODE_WIDTH = 400


def placeholders(text: str) -> tuple[str, ...]:
    """Return the text's placeholders in order, such as `{code}`, `{{ x }}`, `${x}` and `[INFILL]`."""
    return tuple(_PLACEHOLDER.findall(text))


def split_examples(description: str) -> tuple[str, str]:
    """Return a description's prose, and its examples and code. Each line is in one of them, unchanged."""
    lines = list(_classify(description))
    prose = "".join(line for line, is_example in lines if not is_example)
    return prose, "".join(line for line, is_example in lines if is_example)


def mask(text: str) -> str:
    """Return a text of the same length, with NUL for every character that must stay verbatim."""
    prose = "".join(_blank(line) if is_example else line for line, is_example in _classify(text))
    for pattern in (_PLACEHOLDER, _VERBATIM):
        prose = pattern.sub(lambda match: _blank(match[0]), prose)
    return prose


def _blank(text: str) -> str:
    return "\n".join("\0" * len(line) for line in text.split("\n"))


def _classify(text: str) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it belongs to an example or to code."""
    fence = ""
    block = _Block()
    for line in text.splitlines(keepends=True):
        stripped = line.strip()
        if fence:
            if stripped.startswith(fence):
                fence = ""
            yield line, True
        elif opening := _FENCE.match(stripped):
            fence = opening[0]
            yield line, True
        else:
            yield line, block.takes(stripped[:_CODE_WIDTH], len(line) - len(line.lstrip()))


class _Block:
    """Follows a run of example lines, whose later lines may look like prose."""

    def __init__(self) -> None:
        self.indent: int | None = None
        """That of the run's first line; None outside a run."""
        self.opener = ""
        """The last doctest or heading since a blank line. What follows one need not look like code."""
        self.open_brackets = 0

    def takes(self, line: str, indent: int) -> bool:
        if not line:
            self.opener, self.open_brackets = "", 0
            return False
        opens = line.startswith(">>>") or bool(_HEADING.match(line))
        if not (opens or _CODE.match(line) or self._continues(line, indent)):
            self.indent, self.opener = None, ""
            return False
        self.indent = indent if self.indent is None else min(indent, self.indent)
        self.opener = line if opens else self.opener
        change = sum(map(line.count, "([{")) - sum(map(line.count, ")]}"))
        self.open_brackets = max(0, self.open_brackets + change)
        return True

    def _continues(self, line: str, indent: int) -> bool:
        if self.indent is None or _SECTION.match(line):
            return False
        if self.opener.startswith(">>>") or indent > self.indent:
            return True
        if self.opener:
            return not _LONG_SENTENCE.match(line)
        return not _SENTENCE.match(line) and (self.open_brackets > 0 or not line[0].isalpha())
