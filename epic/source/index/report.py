"""What a bug report mentions: names, paths, traceback frames and exceptions."""

import builtins
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from epic.source.index.terms import WORD

_DOTTED = re.compile(r"(?<!\w)[^\W\d]\w*(?:\.[^\W\d]\w*)*")
_PATH = re.compile(r"(?<![\w./\\-])[\w./\\-]+\.[A-Za-z]{1,6}\b(?:#L(\d{1,7})|:(\d{1,7}))?")
_SOURCE = r"(?P<path>[^\s\"'(]{1,300}\.[a-z]{1,6})"
_FRAMES = (
    re.compile(r'File "(?P<path>[^"\n]{1,300})", line (?P<line>\d{1,7})(?:, in (?P<name>\S+))?'),
    re.compile(rf"^\W{{0,20}}?{_SOURCE}:(?P<line>\d{{1,7}}):(?: in (?P<name>\S+)| \w*$|$)"),  # pytest
    re.compile(
        rf"^\s{{0,20}}(?:File )?{_SOURCE}(?::(?P<line>\d{{1,7}}),?)? in (?P<name>[\w.<>]+)"
    ),  # IPython
)
# Java and JavaScript print the innermost frame first.
_CALLER = re.compile(rf"^\s{{0,20}}at (?:(?P<name>[\w.$<>]+) ?\()?{_SOURCE}:(?P<line>\d{{1,7}})")
_PASTED = re.compile(r"    |\t|>>>|\.\.\.|\$ |E  |[=_-]{4}")
_LEAD_IN = re.compile(
    r"[^\W_]+(?: [a-z]+){0,3}:|[`~]{3}.*|"
    r"\W{0,20}(?:(?:the|describe|bug|report|description|summary|issue|problem)\b\W{0,20}){0,4}",
    re.IGNORECASE,
)
"""No title: a few plain words that lead to what follows, a fence, or a form's heading."""
_CODE = re.compile(r"`([^`\n]+)`")
_PACKAGE = re.compile(
    r"[\s|*-]{0,8}[\w.-]{1,60}(?:\s{0,40}[=:|]{1,2}\s{0,40}|\s{1,40})(?:v?\d+\.\d|None$).{0,60}"
)
_EXCEPTION = re.compile(r"[A-Z]\w*(?:Error|Exception|Warning)")
_RAISED = re.compile(r"(?:E\s{1,20})?(?:\w+\.)*([A-Z]\w*[a-z]\w*)(?::|$)")
_BUILT_IN = frozenset(
    name
    for name, value in vars(builtins).items()
    if isinstance(value, type) and issubclass(value, BaseException)
) - {"Exception", "Warning"}


@dataclass(frozen=True, slots=True)
class ReportedFrame:
    path: str
    """As written, with forward slashes."""
    line: int
    """0 if it is not given."""
    name: str
    """The function, undotted, or empty."""


@dataclass(frozen=True, slots=True)
class Report:
    title: str
    text: str
    """With the title, and without a form's comments or lists of versions."""
    prose: str
    """What the reporter wrote, without the code and output that they pasted."""
    names: dict[str, bool]
    """Every word and dotted name, and whether it was written as code."""
    paths: tuple[ReportedFrame, ...]
    """Those outside tracebacks."""
    frames: tuple[ReportedFrame, ...]
    """Innermost first."""

    @classmethod
    def of(cls, text: str) -> Self:
        lines = [line for line in _uncommented(text).split("\n") if line.strip()]
        lines[1:] = [line for line in lines[1:] if not _PACKAGE.fullmatch(line)]
        outward, inward, others = [], [], []
        for line in lines:
            if found := _CALLER.match(line):
                outward.append(_frame(found))
            elif found := next(filter(None, (pattern.search(line) for pattern in _FRAMES)), None):
                inward.append(_frame(found))
            else:
                others.append(line)
        paths = tuple(
            ReportedFrame(
                re.split("[#:]", found[0])[0].replace("\\", "/"), int(found[1] or found[2] or 0), ""
            )
            for found in _PATH.finditer("\n".join(others))
        )
        prose = "\n".join(line for line, fenced in _fences(others) if not fenced and not _PASTED.match(line))
        title = next((line for line in lines if not _LEAD_IN.fullmatch(line.strip())), "")
        return cls(title, "\n".join(lines), prose, _names(others), paths, (*outward, *reversed(inward)))


def exceptions(text: str) -> tuple[str, ...]:
    """The undotted names of the exceptions and warnings that a report mentions, in order."""
    found: list[str] = []
    in_traceback = False
    for line in _uncommented(text).split("\n"):
        found += [word for word in WORD.findall(line) if word in _BUILT_IN or _EXCEPTION.fullmatch(word)]
        # What ends a traceback is an exception, whatever its name.
        margin = len(line) - len(line.lstrip())
        if (in_traceback or line.startswith("E  ")) and not margin and (raised := _RAISED.match(line)):
            found += [raised[1]] if raised[1] not in ("Expected", "Actual", "Obtained") else []
        in_traceback = bool(_FRAMES[0].search(line)) or (in_traceback and margin > 0)
    return tuple(dict.fromkeys(found))


def _uncommented(text: str) -> str:
    first, *rest = text.split("<!--")
    kept = first + "".join(piece.split("-->", 1)[-1] for piece in rest)
    return kept if kept.strip() else text


def _frame(found: re.Match[str]) -> ReportedFrame:
    name = (found["name"] or "").rpartition(".")[2]
    return ReportedFrame(found["path"].replace("\\", "/"), int(found["line"] or 0), name)


def _names(lines: list[str]) -> dict[str, bool]:
    names: dict[str, bool] = {}
    for line, fenced in _fences(lines):
        quoted = set(_DOTTED.findall(" ".join(_CODE.findall(line))))
        for found in _DOTTED.finditer(line):
            name = found[0]
            shaped = "." in name or "_" in name or not (name[1:].islower() or name.isupper())
            as_code = fenced or shaped or name in quoted or line.startswith("(", found.end())
            names[name] = names.get(name, False) or as_code
    return names


def _fences(lines: list[str]) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is in a fenced block."""
    fenced = False
    for line in lines:
        is_fence = line.lstrip().startswith(("```", "~~~")) and line.count("```") < 2
        fenced ^= is_fence
        yield line, fenced or is_fence
