"""How a site's code is shown to a model, and how its reply is started and stopped."""

import re
from itertools import takewhile
from textwrap import dedent

from epic.repair.attempts import Patch
from epic.repair.reading import INFILL, head_of
from epic.repair.sites import Mode, Site
from epic.repair.templates import Example
from epic.source.edits import split_lines
from epic.source.languages import is_python
from epic.source.syntax import indentation

_AFTER_THE_CODE = ("\n```", "\n\n\n", "\nif __name__", "\nprint(", "\nassert ", "\n# ")


class View:
    def __init__(self, site: Site, text: str) -> None:
        self._site, lines = site, split_lines(text)
        self._before = lines[site.top - 1 : site.first - 1]
        self._hole = lines[site.first - 1 : site.last]
        self._after = lines[site.last : site.bottom]
        neighbours = (line for line in (*self._hole, *reversed(self._before)) if line.strip())
        self._margin = indentation(next(neighbours, ""))

    @property
    def faulty(self) -> str:
        return dedent("\n".join(self._hole))

    @property
    def expected_tokens(self) -> int:
        """Of an answer, roughly."""
        skipped = self._head(self._hole)[1] if self._site.mode == "function" else 0
        return 8 + sum(len(line.strip()) + 3 for line in self._hole[skipped:]) // 3

    def reply_limit(self, *, started: bool) -> int:
        """A reply that is not started may explain itself, and repeat the function."""
        if started:
            return 32 + 3 * self.expected_tokens // 2
        near = self._before[-30:] + self._hole + self._after[:30]
        return 192 + sum(len(line.strip()) + 3 for line in near) // 2

    def code(self, context_lines: int) -> str:
        if self._site.mode == "function":
            return "\n".join(self._before + self._hole)
        after = self._after[:context_lines] + ([self._margin + "..."] if self._after[context_lines:] else [])
        return "\n".join([*self._ending(self._before, context_lines), self._margin + INFILL, *after])

    def start(self, lead_lines: int) -> str:
        """The code that leads up to the answer."""
        if self._site.mode == "function":
            return "\n".join(self._brief(self._hole[: self._head(self._hole)[1]]))
        lead = "\n".join(self._ending(self._brief(self._before), lead_lines))
        if not self._hole:
            return lead
        # Tokenizers join a margin's last space to the next word, so the model must write that one.
        return (lead and lead + "\n") + self._margin.removesuffix(" ")

    def stops(self) -> tuple[str, ...]:
        if self._site.mode == "line":
            return ("\n",)
        following = [line for line in self._after if line.strip()][:1]
        shown = "\n" + "\n".join(self._hole)
        return tuple(
            s for s in (*_AFTER_THE_CODE, *(f"\n{line}\n" for line in following)) if s not in shown + "\n"
        )

    def continued(self, sample: str) -> str:
        """The code of a reply that began with `start`."""
        for stop in self.stops():
            sample = (sample + "\n").partition(stop)[0]
        sample = sample.rstrip()
        if self._site.mode == "function":
            return self.start(0) + sample
        if not self._hole:
            return sample.partition("\n")[2]
        first, *rest = (self._margin + sample.lstrip(" \t")).split("\n")
        # What the model writes further out than the hole reaches belongs to the code after it.
        least = min((len(indentation(line)) for line in self._hole if line.strip()), default=0)
        inside = takewhile(lambda line: not line.strip() or len(indentation(line)) >= least, rest)
        return "\n".join([first, *inside])

    def _head(self, lines: list[str]) -> tuple[int, int]:
        if not is_python(self._site.path):
            opening = next((number for number, line in enumerate(lines, 1) if "{" in line), 1)
            return opening, opening
        start = next(
            (n for n, line in enumerate(lines) if re.match(r"\s*(async\s+)?def\b", line)), len(lines)
        )
        header, doc = head_of("\n".join(lines[start:]))
        return start + header, start + doc

    def _brief(self, lines: list[str]) -> list[str]:
        """Without the docstring. If nothing follows, its first line stays, or the model would write one."""
        header, doc = self._head(lines)
        if doc == header or doc < len(lines):
            return lines[:header] + lines[doc:]
        texts = (re.sub(r"""^\s*[rRuU]?["']|["'\\]""", "", line).strip() for line in lines[header:doc])
        margin = indentation(next(line for line in lines[header:doc] if line.strip()))
        return [*lines[:header], f'{margin}"""{next(filter(None, texts), "")}"""']

    def _ending(self, lines: list[str], count: int) -> list[str]:
        """The last few lines, under the function's first."""
        if len(lines) <= count + 2:
            return lines
        return [lines[0], self._margin + "...", *lines[len(lines) - count :]]


def fenced(code: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", code))])
    return f"{fence}{language}\n{code.rstrip()}\n{fence}" if code else ""


def example_values(example: Example, mode: Mode) -> dict[str, str]:
    code, fix = example.buggy, example.fixed
    if mode != "function":
        patch, lines = Patch.between("", code, fix), split_lines(code)
        margin = indentation([*patch.lines, *lines[patch.first - 1 :], ""][0])
        code = "\n".join([*lines[: patch.first - 1], margin + INFILL, *lines[patch.last :]])
        fix = dedent("\n".join(patch.lines))
    return {"example_code": fenced(code, "python"), "example_fix": fenced(fix, "python")}
