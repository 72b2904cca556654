"""Reads the short answers of a model: code, steps, numbers, and yes or no."""

import ast
import re
from collections.abc import Container
from textwrap import dedent

from epic.source.fences import code_blocks
from epic.source.syntax import parse

_STEP = re.compile(r"^( {0,8})(?:[#*]{1,6} ?){0,2}(?:step\s*)?(\d{1,2})\s*[.):]\**", re.M | re.I)
_QUERY = re.compile(r"^[-*\d.\s]*(function|method|class|string)\**\s*:\**[ \t]*(\S.*)", re.M | re.I)
_NUMBER = re.compile(r"(?<![\w.])\d{1,7}(?!\w|\.\d)")


def blocks(reply: str) -> list[str]:
    return [block.code.rstrip() for block in code_blocks(reply)]


def code(reply: str) -> str:
    """The longest code block, or else the whole reply."""
    return dedent(max(blocks(reply), key=len, default=reply)).strip() + "\n"


def script(reply: str, truncated: bool) -> str:
    """The code, with a call of each test that it only defines. If cut off, the lines that are whole."""
    text = code(reply)
    lines = text.split("\n")[:-2]
    while truncated and lines:
        text = "\n".join(lines).rstrip() + "\n"
        if parse(text):
            break
        lines.pop()
    if not (tree := parse(text)):
        return text
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    tests = (node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name.startswith("test"))
    idle = dict.fromkeys(test.name for test in tests if not test.args.args and test.name not in used)
    return text + "".join(f"\n{name}()\n" for name in idle)


def steps(reply: str, most: int) -> list[str]:
    """A plan with no numbers is one step."""
    marks: list[re.Match[str]] = []
    every = list(_STEP.finditer(reply))
    outer = [mark for mark in every if len(mark[1]) < 2]
    for mark in outer if len(outer) > 1 else every:
        if int(mark[2]) == len(marks) + 1:  # Any other number belongs to a list within a step.
            marks.append(mark)
    ends = [*(mark.start() for mark in marks[1:]), len(reply)]
    found = [reply[mark.end() : end] for mark, end in zip(marks, ends, strict=False)] or [reply]
    return list(dict.fromkeys(step.strip() for step in found if step.strip()))[:most]


def queries(reply: str) -> list[tuple[str, str]]:
    found = (
        (kind.lower().replace("method", "function"), text.strip(" \t`'\""))
        for kind, text in _QUERY.findall(reply)
    )
    return list(dict.fromkeys(found))


def numbers(reply: str, allowed: Container[int]) -> list[int]:
    return list(dict.fromkeys(number for number in map(int, _NUMBER.findall(reply)) if number in allowed))


def conclusion(reply: str, word: str, most: int) -> int | None:
    """The number that ends some reasoning, as in "the score is 7", or that is the whole reply."""
    found = re.findall(rf"{word}\**(?: is|:)[\s:*#]*(?:(?:choice|number)\s*)?(\d{{1,3}})\b", reply, re.I)
    found = found or re.findall(r"\A\W*(\d{1,3})\W*\Z", reply)
    return int(found[-1]) if found and 1 <= int(found[-1]) <= most else None


def agrees(reply: str) -> bool:
    """Anything but a yes, at the start of a line or a sentence, is a no."""
    said = re.sub(r"\byes or no\b", "", reply, flags=re.I)
    found = re.search(r"(?:^|[.:]|\banswer is)\W*(yes|no)\b", said, re.I | re.M)
    return bool(found and found[1].lower() == "yes")
