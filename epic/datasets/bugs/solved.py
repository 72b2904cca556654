"""A bug with its true fix. Search code gets the bug alone."""

import ast
import io
import tokenize
from dataclasses import dataclass, replace
from typing import Self

from epic.core.bug import Bug
from epic.core.errors import InputError
from epic.datasets.syntax import parse
from epic.source.diffs import shared_ends
from epic.source.regions import functions


@dataclass(frozen=True, slots=True)
class SolvedBug:
    bug: Bug
    fix: str
    """The whole program, corrected."""

    @classmethod
    def of(cls, bug: Bug, corrected: str, place: str) -> Self:
        """Locate the bug where the two programs differ. Comments, spacing and loose strings do not count."""
        old, new = _code_lines(bug.program, place), _code_lines(corrected, place)
        before, after = list(old.values()), list(new.values())
        if before == after:
            raise InputError(f"{place}: the buggy program and its fix are the same. Correct or remove it.")
        head, tail = shared_ends(before, after)
        faulty, right = list(old)[head : len(old) - tail], list(new)[head : len(new) - tail]
        last = faulty[-1] if faulty else list(old)[head - 1] if head else 0
        first = faulty[0] if faulty else last + 1
        lines = bug.program.split("\n")
        lines[first - 1 : last] = corrected.split("\n")[right[0] - 1 : right[-1]] if right else []
        around = (r.name for r in functions(bug.path, bug.program) if r.first <= last <= r.last)
        function = next(around, bug.suite.entry_point)
        return cls(replace(bug, location=(first, last), function=function), "\n".join(lines))


def _code_lines(program: str, place: str) -> dict[int, list[str]]:
    """The margin and tokens of each line that has code."""
    loose = {
        number
        for node in parse(program, place).body
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        for number in range(node.lineno, (node.end_lineno or 0) + 1)
    }
    lines: dict[int, list[str]] = {}
    for token in tokenize.generate_tokens(io.StringIO(program).readline):
        if token.string.strip() and token.type != tokenize.COMMENT and token.start[0] not in loose:
            for number in range(token.start[0], token.end[0] + 1):
                lines.setdefault(number, [" " * token.start[1]]).append(token.string)
    return lines
